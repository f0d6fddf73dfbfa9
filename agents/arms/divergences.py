"""The Kullback-Leibler divergence of each reward family, in the two forms that rules need."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from banditarium.agents.weights import UnitScale, gaussian_noise
from banditarium.tasks import Task

NEWTON_STEPS = 4
TINY = 1e-12
NEEDS = "arms whose rewards have a known family or range"


class Divergence(ABC):
    @abstractmethod
    def bound(self, mean: Any, level: Any) -> Any:
        """The q >= mean with KL(mean, q) = level. For bounded rewards, scaled to [0, 1]."""

    @abstractmethod
    def evidence(self, n: Any, p: Any, m: Any, q: Any) -> Any:
        """The log likelihood ratio that n rewards of mean p and m of mean q differ in truth.

        It is n KL(p, pooled) + m KL(q, pooled), where pooled is the mean of them all.
        """


class Gaussian(Divergence):
    def __init__(self, noise: float) -> None:
        self._noise = noise

    def bound(self, mean: Any, level: Any) -> Any:
        return mean + self._noise * (2 * level) ** 0.5

    def evidence(self, n: Any, p: Any, m: Any, q: Any) -> Any:
        return n / (2 * self._noise**2 + 1e-100) * m / (n + m) * (p - q) ** 2


class Poisson(Divergence):
    def bound(self, mean: Any, level: Any) -> Any:
        return poisson_bound(mean, level)

    def evidence(self, n: Any, p: Any, m: Any, q: Any) -> Any:
        return _poisson_evidence(n, p, m, q)


class Bernoulli(Divergence):
    """No rewards within a range spread more than those at its two ends, so it serves them all."""

    def __init__(self, reward_range: tuple[float, float]) -> None:
        self._scale = _as_it_is if reward_range == (0, 1) else UnitScale(reward_range)

    def bound(self, mean: Any, level: Any) -> Any:
        return bernoulli_bound(self._scale(mean), level)

    def evidence(self, n: Any, p: Any, m: Any, q: Any) -> Any:
        p, q = self._scale(p), self._scale(q)
        return _poisson_evidence(n, p, m, q) + _poisson_evidence(n, 1 - p, m, 1 - q)


def has_divergence(task: Task) -> bool:
    is_known = task.reward_family in ("bernoulli", "poisson") or task.noise is not None
    return is_known or task.reward_range is not None


def divergence_for(task: Task) -> Divergence:
    if task.reward_family == "poisson":
        return Poisson()
    noise = gaussian_noise(task)
    return Bernoulli(task.reward_range or (0, 1)) if noise is None else Gaussian(noise)


def _as_it_is(mean: Any) -> Any:
    return mean


def _poisson_evidence(n: Any, p: Any, m: Any, q: Any) -> Any:
    p, q = np.maximum(p, 1e-100), np.maximum(q, 1e-100)
    first, second = n * p, m * q
    pooled = (first + second) / (n + m)
    return first * np.log(p / pooled) + second * np.log(q / pooled)


def bernoulli_bound(p: Any, level: Any) -> Any:
    """The q >= p with KL(p, q) = level, for numbers or arrays.

    In s = -ln(1 - q) the divergence is convex and nearly straight, so Newton's method falls
    quickly from any start above the root. Three bounds on the divergence supply one.
    """
    p = p * (1 - 2 * TINY) + TINY
    rest = 1 - p
    target = level - p * np.log(p) - rest * np.log(rest)
    gap = np.minimum(level + (level * (level + 2 * p)) ** 0.5, (2 * rest * level) ** 0.5)
    s = np.minimum(target / rest, -np.log(np.maximum(rest - gap, 1e-300)))
    for _ in range(NEWTON_STEPS):
        q = -np.expm1(-s)
        s = s - (rest * s - p * np.log(q) - target) * q / (q - p + 1e-300)
    return -np.expm1(-s)


def poisson_bound(p: Any, level: Any) -> Any:
    """The q >= p with q - p + p ln(p / q) = level, by Newton's method from above."""
    p = p + TINY
    gap = level + (level * (level + 2 * p)) ** 0.5
    for _ in range(NEWTON_STEPS):
        gap = gap - (gap - p * np.log1p(gap / p) - level) * (p + gap) / gap
    return p + gap
