"""A player's Gaussian-process belief about its payoffs, in one of two forms."""

import math
from collections import deque
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dger

from banditarium.agents.gp.dataset import Dataset
from banditarium.agents.gp.learner import Learner
from banditarium.agents.gp.sparse import TOLERANCE, Forecast, SparseProcess
from banditarium.arrays import Action, Array, Observation
from banditarium.blas import one_thread
from banditarium.tasks import Arms, Opponent, Prior, Task

# A table's limits. Its products are then too small for BLAS to share among threads.
MOST_FEATURES, MOST_ENTRIES = 90, 250_000


class Payoffs(Protocol):
    def forecast(self, action: Action, next_obs: Observation) -> tuple[Array, Array]:
        """The mean and standard deviation of what each own point would have paid in this round."""

    def add(self, reward: float) -> None:
        """Take the reward of the earliest round that still lacks one."""


def belief_about(task: Task, points: Array, learner: Learner, max_points: int) -> Payoffs:
    """Both forms give the same numbers. A table is faster, where one fits."""
    opponent = task.feedback.opponent
    assert opponent is not None
    if task.arms and opponent.features is not None and not (learner.has_work or learner.mean):
        prior = learner.fit(Dataset(opponent.outcome_dim).rows())
        is_the_tasks = task.prior is not None and prior.kernel is task.prior.kernel
        find = _remembered_features if is_the_tasks else _features
        if (features := find(prior, task.arms, opponent, max_points)) is not None:
            return PayoffTable(task, prior, features)
    return PayoffFunction(task, points, SparseProcess(learner, opponent.outcome_dim, max_points))


class PayoffFunction:
    """For any game. Each round's outcomes are predicted when they are needed."""

    def __init__(self, task: Task, points: Array, process: SparseProcess) -> None:
        self._task, self._points, self._process = task, points, process
        self._unanswered: deque[Array] = deque()
        self._latest: tuple[Forecast, int] | None = None

    @one_thread
    def forecast(self, action: Action, next_obs: Observation) -> tuple[Array, Array]:
        task, points, played = self._task, self._points, action
        if not task.n_arms:  # The action need not be one of the points.
            points, played = np.vstack([points, task.query(action).point]), len(points)
        forecast = self._process.predict(task.outcomes(points, action, next_obs))
        self._latest = None if self._unanswered else (forecast, played)
        self._unanswered.append(forecast.points[played])
        return forecast.mean[: len(self._points)], forecast.std[: len(self._points)]

    @one_thread
    def add(self, reward: float) -> None:
        outcome = self._unanswered.popleft()
        self._process.add(*self._latest or (self._process.predict(outcome[None]), 0), reward)


class PayoffTable:
    """For a small matrix and a known prior of mean 0: Bayesian linear regression on fixed features.

    Against the move b the payoffs are `features[b] @ w`, with w ~ N(0, I).
    """

    def __init__(self, task: Task, prior: Prior, features: Array) -> None:
        self._task, self._features = task, features
        self._noise_variance = prior.noise**2
        self._weights = np.zeros(features.shape[2])
        self._covariance = np.eye(features.shape[2], order="F")
        self._unanswered: deque[Array] = deque()

    def forecast(self, action: Action, next_obs: Observation) -> tuple[Array, Array]:
        features = self._features[self._task.read(next_obs)["opponent"]]
        self._unanswered.append(features[action])
        variances = np.vecdot(features.dot(self._covariance.T), features)
        return features.dot(self._weights), np.sqrt(np.abs(variances))

    def add(self, reward: float) -> None:
        features = self._unanswered.popleft()
        gain = self._covariance.dot(features)
        variance = abs(ddot(gain, features)) + self._noise_variance
        surprise = reward - ddot(features, self._weights)
        self._weights = daxpy(gain, self._weights, a=surprise / variance)
        self._covariance = dger(-1 / variance, gain, gain, a=self._covariance, overwrite_a=1)


def _features(prior: Prior, arms: Arms, opponent: Opponent, max_points: int) -> Array | None:
    """A root of the outcomes' covariance by pivoted Cholesky, (moves, points, rank), if small."""
    assert arms.features is not None
    assert opponent.features is not None
    points, moves = arms.features, len(opponent.features)
    cells = moves * len(points)
    largest = MOST_ENTRIES // cells, math.isqrt(MOST_ENTRIES // len(points))
    if not (most := min(*largest, MOST_FEATURES, max_points, cells)):
        return None
    outcomes = np.vstack([opponent.outcomes(points, 0, move) for move in range(moves)])
    unexplained = np.full(cells, prior.kernel.diagonal(outcomes)[0], dtype=np.float64)
    threshold = max(TOLERANCE * prior.noise**2, 1e-9 * unexplained.max())
    covariances, features = prior.kernel.centred_on(outcomes), np.empty((most, cells))
    cell = unexplained.argmax()
    for row, feature in enumerate(features):
        explained = features[:row, cell].dot(features[:row])
        np.subtract(covariances(outcomes[cell, None])[0][0], explained, out=feature)
        feature *= 1 / (math.sqrt(unexplained[cell]) or 1.0)
        unexplained -= feature * feature
        if unexplained[cell := unexplained.argmax()] <= threshold:
            return np.ascontiguousarray(features[: row + 1].T).reshape(moves, len(points), -1)
    return None


# The runs on one environment share its prior. A user's kernel might change between them.
_remembered_features = lru_cache(maxsize=4)(_features)
