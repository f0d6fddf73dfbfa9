"""How an arm's mean becomes a reward. Each family serves one pull or an array of pulls."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.envs.problems.draw_buffer import DrawBuffer

Sampler: TypeAlias = Callable[[Any, Any], Any]
"""Maps the pulled arms' means, and their places in the user's list, to rewards."""


class Rewards(ABC):
    name: str | None = None
    noise: float | None = None
    reward_range: tuple[float, float] | None = None
    mean_range = (-1e30, 1e30)

    @abstractmethod
    def sampler(self, rng: np.random.Generator, size: int | None) -> Sampler:
        """For one episode, with `size` pulls a step; None for one."""

    def random_means(self, rng: np.random.Generator, n_arms: int) -> Array:
        return rng.standard_normal(n_arms)

    def divergence(self, means: Array, best: float) -> Array | None:
        """KL(arm || best arm), if the family is known."""
        return None

    def reflect(self, means: Array) -> Array:
        """Bring drifting means back into range."""
        return means


class Parametric(Rewards):
    """A family in which the mean says everything about an arm."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: int | None, means: Any, kinds: Any) -> Any:
        """A float for one mean, or an array for `size` of them."""

    def sampler(self, rng: np.random.Generator, size: int | None) -> Sampler:
        return partial(self.sample, rng, size)


class Gaussian(Parametric):
    name = "gaussian"
    noise: float

    def __init__(self, noise: float) -> None:
        self.noise = noise

    def sample(self, rng: np.random.Generator, size: int | None, means: Any, kinds: Any) -> Any:
        return means + self.noise * rng.standard_normal(size)

    def divergence(self, means: Array, best: float) -> Array | None:
        return (best - means) ** 2 / (2 * self.noise**2) if self.noise else None


class Bernoulli(Parametric):
    name = "bernoulli"
    mean_range = reward_range = (0.0, 1.0)

    def sample(self, rng: np.random.Generator, size: int | None, means: Any, kinds: Any) -> Any:
        return (rng.random(size) < means) * 1.0

    def sampler(self, rng: np.random.Generator, size: int | None) -> Sampler:
        return super().sampler(rng, size) if size else partial(_flip, rng, [])

    def random_means(self, rng: np.random.Generator, n_arms: int) -> Array:
        return rng.random(n_arms)

    def divergence(self, means: Array, best: float) -> Array:
        from scipy.special import rel_entr

        return np.asarray(rel_entr(means, best) + rel_entr(1 - means, 1 - best))

    def reflect(self, means: Array) -> Array:
        return 1 - np.abs(means % 2 - 1)


def _flip(rng: np.random.Generator, uniforms: list[float], mean: float, kind: Any) -> float:
    """A call for each number would cost a third of a step. In bulk they are the same numbers."""
    if not uniforms:
        uniforms += rng.random(256)[::-1].tolist()
    return 1.0 if uniforms.pop() < mean else 0.0


class Poisson(Parametric):
    name = "poisson"
    mean_range = (0.0, 1e15)

    def sample(self, rng: np.random.Generator, size: int | None, means: Any, kinds: Any) -> Any:
        return rng.poisson(means, size) * 1.0

    def random_means(self, rng: np.random.Generator, n_arms: int) -> Array:
        return rng.standard_gamma(2.0, n_arms)

    def divergence(self, means: Array, best: float) -> Array:
        from scipy.special import kl_div

        return np.asarray(kl_div(means, best))

    def reflect(self, means: Array) -> Array:
        return np.abs(means)


class Distributions(Rewards):
    """One frozen SciPy distribution for each arm."""

    def __init__(self, distributions: Sequence[Any]) -> None:
        wanted = "'gaussian', 'bernoulli', 'poisson' or a list of frozen SciPy distributions"
        try:
            means = [float(entry.mean()) for entry in distributions if entry.rvs]
            ends = np.array([entry.support() for entry in distributions], dtype=np.float64)
        except (AttributeError, TypeError):
            raise checks.refusal("rewards", distributions, wanted) from None
        self.means = checks.array("the means of rewards", means, 1)
        self._distributions = list(distributions)
        low, high = float(ends.min()), float(ends.max())
        self.reward_range = (low, high) if 0 < high - low < math.inf else None

    def sampler(self, rng: np.random.Generator, size: int | None) -> Sampler:
        return _DistributionSampler(self._distributions, rng)


class _DistributionSampler:
    def __init__(self, distributions: list[Any], rng: np.random.Generator) -> None:
        self._buffers = [DrawBuffer(distribution, rng) for distribution in distributions]

    def __call__(self, means: Any, kinds: Any) -> Any:
        if isinstance(kinds, int):
            return self._buffers[kinds].one()
        rewards = np.empty(len(kinds))
        for kind in np.unique(kinds):
            pulled = kinds == kind
            rewards[pulled] = self._buffers[kind].many(int(pulled.sum()))
        return rewards


def reward_family(rewards: str | Sequence[Any], noise: float | None) -> Rewards:
    if isinstance(rewards, str):
        checks.choice("rewards", rewards, ["gaussian", "bernoulli", "poisson"])
        if rewards == "gaussian":
            return Gaussian(checks.noise(1.0 if noise is None else noise))
    checks.unused("unless rewards='gaussian'", noise=noise)
    if not isinstance(rewards, str):
        return Distributions(rewards)
    return Bernoulli() if rewards == "bernoulli" else Poisson()
