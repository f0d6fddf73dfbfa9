"""Exponential weights: from log-weights to a drawn arm. And the scale of the rewards."""

import math
from typing import Any

import numpy as np

from banditarium.arrays import Array
from banditarium.tasks import Task

# Longer sums are cheaper with np.cumsum; shorter ones, row by row over a batch.
FEW_ARMS = 64


def softmax(log_weights: Array, rate: float = 1.0) -> Array:
    """Probabilities along the first axis. Weights stay in logs, so they never overflow."""
    is_single = log_weights.ndim == 1  # Then argmax is several times faster than max.
    weights: Array = log_weights - (
        log_weights[log_weights.argmax()] if is_single else log_weights.max(0)
    )
    if rate != 1:
        weights *= rate
    np.exp(weights, out=weights)
    weights /= np.add.reduce(weights)
    return weights


def draw(probabilities: Array, rng: np.random.Generator) -> Any:
    """An arm for probabilities of shape (arms,), or one for each run for (arms, runs)."""
    if probabilities.ndim == 1:
        return int(probabilities[:-1].cumsum().searchsorted(rng.random(), side="right"))
    left = rng.random(probabilities.shape[1:])
    if len(probabilities) > FEW_ARMS:
        return (probabilities[:-1].cumsum(axis=0) <= left).sum(axis=0)
    arms = np.zeros(len(left), np.uint8)
    for row in probabilities[:-1]:
        left -= row
        arms += (left >= 0).view(np.uint8)
    return arms.astype(np.int64)


class UnitScale:
    """Maps rewards to [0, 1]: by the task's range or, without one, by the range seen so far."""

    def __init__(self, reward_range: tuple[float, float] | None) -> None:
        self._is_known = reward_range is not None
        self.low: Any
        self.high: Any
        self.low, self.high = reward_range or (np.inf, -np.inf)

    def widen(self, lowest: Any, highest: Any) -> None:
        if not self._is_known:
            self.low, self.high = np.minimum(self.low, lowest), np.maximum(self.high, highest)

    @property
    def span(self) -> Any:
        """1 while all rewards are equal."""
        span = self.high - self.low
        return span + (span == 0)

    def __call__(self, rewards: Any) -> Any:
        """Noise can carry a reward past the range, so the result is clipped."""
        shares = (rewards - self.low) / self.span
        if isinstance(shares, float):
            return min(max(shares, 0.0), 1.0)
        return np.minimum(np.maximum(shares, 0.0), 1.0)


class Moments:
    """The mean and standard deviation of all rewards so far, by Welford's update.

    Attributes:
        spread: The standard deviation, or 1 while all rewards are equal.
    """

    def __init__(self) -> None:
        self.mean: Any = 0.0
        self.spread: Any = 1.0
        self._scatter: Any = 0.0
        self._count = 0

    def add(self, reward: Any) -> None:
        self._count += 1
        deviation = reward - self.mean
        self.mean += deviation / self._count
        self._scatter += deviation * (reward - self.mean)
        self.spread = (self._scatter / self._count) ** 0.5 + (self._scatter == 0)


def gaussian_noise(task: Task) -> float | None:
    """The standard deviation with which an arm's rewards can pass for Gaussian, if they can.

    Where the value under the noise moves within a range, as in a game, that adds to the spread.
    """
    if task.reward_range is None:
        return task.noise
    low, high = task.reward_range
    return math.hypot(task.noise, (high - low) / 2) if task.noise else None
