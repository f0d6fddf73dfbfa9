"""Exponential weights: from log-weights to a drawn arm, and rewards scaled to [0, 1]."""

from typing import Any

import numpy as np

from banditarium.arrays import Array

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

    def __call__(self, rewards: Any) -> Any:
        """Noise can carry a reward past the range, so the result is clipped."""
        span = self.high - self.low
        shares = (rewards - self.low) / (span + (span == 0))
        if isinstance(shares, float):
            return min(max(shares, 0.0), 1.0)
        return np.minimum(np.maximum(shares, 0.0), 1.0)
