"""Agents that take rewards to be linear in a context, or in the arms' features."""

from abc import abstractmethod
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents import ties
from banditarium.agents.arms.coordinates import Coordinates
from banditarium.agents.arms.ridge import Ridge
from banditarium.agents.weights import Moments
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

MAX_MODEL_ENTRIES = 2 * 10**8
UNSHRUNK = 1e-10  # The penalty of an intercept that all arms share.


class LinearAgent(Agent):
    """Plays the highest of `scores`, in one run or a batch of them.

    With an intercept, x begins with a 1. An arm's own intercept is shrunk towards the mean of all
    rewards, and not towards 0, so a constant added to them all changes nothing.

    Attributes:
        model: With a context, a regression for each arm. With features, one for all arms.
        rewards: The mean and spread of all rewards so far.
    """

    needs = "contexts, or arms with features and no opponent"

    def __init__(self, ridge: float, intercept: bool) -> None:
        self.ridge = checks.positive("ridge", ridge)
        self.intercept = checks.flag("intercept", intercept)

    @classmethod
    def plays(cls, task: Task) -> bool:
        if task.feedback.context_dim:
            return task.shows("context") or task.shows("features")
        return task.features is not None and task.feedback.opponent is None

    @classmethod
    def cells(cls, task: Task) -> int:
        regressions = task.n_arms if task.shows("context") else 1
        return (regressions * task.dim + task.n_arms) * task.dim // 4

    @abstractmethod
    def scores(self, points: Array) -> Array:
        """Each arm's, from `model` at the columns of `points`."""

    @property
    def level(self) -> Any:
        """What the intercepts are shrunk towards."""
        return self.rewards.mean if self.intercept else 0.0

    def setup(self) -> None:
        task, runs = self.task, self.task.runs
        self._is_per_arm = task.shows("context")
        count = task.n_arms if self._is_per_arm else 1
        size = int(np.prod(runs)) * count * task.dim**2
        checks.integer("regressions * dim^2", size, high=MAX_MODEL_ENTRIES)
        penalties = np.full(1 + task.dim, self.ridge)
        penalties[0] = self.ridge if self._is_per_arm else UNSHRUNK
        self.model, self.rewards = Ridge(runs, count, penalties), Moments()
        self._coordinates: Coordinates | None = None
        self._is_fixed = not task.feedback.context_dim
        self._field = "context" if self._is_per_arm else "features"
        columns = 1 if self._is_per_arm else task.n_arms
        shape = *(() if self._is_fixed else runs), 1 + task.dim, columns
        self._points = np.full(shape, float(self.intercept))
        self._played = np.full((*runs, 1 + task.dim), float(self.intercept))
        if self._is_fixed:
            self._show(task.features)

    def act(self, obs: Observation) -> Action:
        if not self._is_fixed:
            self._show(self.task.read(obs)[self._field])
        return ties.argmax(self.scores(self._points), self.rng)

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None:
        task = self.task
        results = task.evaluations(action, reward, next_obs)
        if task.delayed:
            for arm, result in zip(task.arms_pulled(action, next_obs), results, strict=True):
                self._learn(arm, result.point, result.value)
        else:
            self._learn(action, results[0].point, reward)

    def recommend(self) -> Action | None:
        """Of fixed arms, the one with the highest estimate."""
        if not self._is_fixed:
            return None
        return self.model.predict(self._points, self.level)[0].argmax(axis=0)

    def _learn(self, arm: Any, point: Array, reward: Any) -> None:
        self._played[..., 1:] = self._moved(point)
        self.model.add(arm if self._is_per_arm else 0, self._played, reward)
        self.rewards.add(reward)

    def _show(self, shown: Any) -> None:
        if self._is_per_arm:
            self._points[..., 1:, 0] = self._moved(shown)
        else:
            rows = self._points[..., 1:, :].mT
            rows.swapaxes(0, -2)[...] = self._moved(shown.reshape(rows.shape).swapaxes(0, -2))

    def _moved(self, points: Array) -> Array:
        """Only an intercept can make up for another origin."""
        if not self.intercept:
            return points
        if self._coordinates is None:
            shape = () if self._is_fixed else self.task.runs
            self._coordinates = Coordinates(points.reshape(-1, *shape, self.task.dim))
        return self._coordinates.of(points)


class LinUCB(LinearAgent):
    """A_t = argmax theta . x + alpha * sqrt(x^T inv(A) x)  (Li et al., 2010)

    Args:
        alpha: In the rewards' units. By default 1.25 standard deviations of all rewards so far.
    """

    batched = True

    def __init__(
        self, alpha: float | None = None, *, ridge: float = 0.25, intercept: bool = True
    ) -> None:
        super().__init__(ridge, intercept)
        self.alpha = None if alpha is None else checks.number("alpha", alpha, low=0)

    def scores(self, points: Array) -> Array:
        means, widths = self.model.predict(points, self.level)
        return means + widths * (1.25 * self.rewards.spread if self.alpha is None else self.alpha)


class LinTS(LinearAgent):
    """A_t = argmax w . x, with w ~ N(theta, scale^2 inv(A))  (Agrawal and Goyal, 2013)

    Args:
        scale: In the rewards' units; the noise's standard deviation gives the exact posterior. By
            default half the standard deviation of all rewards so far.
    """

    batched = True

    def __init__(
        self, scale: float | None = None, *, ridge: float = 0.25, intercept: bool = True
    ) -> None:
        super().__init__(ridge, intercept)
        self.scale = None if scale is None else checks.number("scale", scale, low=0)

    def scores(self, points: Array) -> Array:
        scale = 0.5 * self.rewards.spread if self.scale is None else self.scale
        return self.model.sample(points, self.level, scale, self.rng)
