"""Posteriors of the arms' means, one for each kind of reward."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.weights import Moments, UnitScale, gaussian_noise
from banditarium.arrays import Array

LEVELS = np.linspace(0, 1, 11)
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-30, 1e30

Prior: TypeAlias = tuple[ArrayLike, ArrayLike]
Size: TypeAlias = int | tuple[int, ...] | None


class Posterior(ABC):
    """What an agent believes of every arm's mean, in each of its runs.

    Attributes:
        is_proper: Whether an arm can be drawn for before its first reward.
        is_separable: Whether a reward leaves the other arms' posteriors as they are.
    """

    is_proper = is_separable = True

    @abstractmethod
    def add(self, cell: Any, reward: Any) -> None:
        """Take a reward, after the agent has counted it."""

    @abstractmethod
    def draw(self, arms: Any = ..., size: Size = None) -> Any:
        """Means for all arms, or for those at an index. `size` is as in NumPy."""


class Beta(Posterior):
    """For Bernoulli rewards: Beta(a + successes, b + failures)."""

    def __init__(self, agent: ArmAgent, prior: Prior | None) -> None:
        self.rng = agent.rng
        self.a, self.b = _tables(agent, prior or (1, 1), "a Beta's a", "a Beta's b")

    def add(self, cell: Any, reward: Any) -> None:
        a, b = self.a, self.b
        if a.ndim == 1:  # Python's numbers are faster than NumPy's scalars.
            a[cell], b[cell] = a.item(cell) + reward, b.item(cell) + 1 - reward
        else:
            a.ravel()[cell] += reward
            b.ravel()[cell] += 1 - reward

    def draw(self, arms: Any = ..., size: Size = None) -> Any:
        return self.rng.beta(self.a[arms], self.b[arms], size)


class Gamma(Posterior):
    """For Poisson rewards: Gamma(shape + sum, rate + pulls). Jeffreys' prior is (1/2, 0)."""

    def __init__(self, agent: ArmAgent, prior: Prior | None) -> None:
        self._rng, self.is_proper = agent.rng, prior is not None
        self.shape, self.rate = agent.table(0.5), agent.table(0.0)
        if prior is not None:
            self.shape, self.rate = _tables(agent, prior, "a Gamma's shape", "a Gamma's rate")

    def add(self, cell: Any, reward: Any) -> None:
        self.shape.ravel()[cell] += reward
        self.rate.ravel()[cell] += 1

    def draw(self, arms: Any = ..., size: Size = None) -> Any:
        return self._rng.standard_gamma(self.shape[arms], size) / self.rate[arms]


class Dirichlet(Posterior):
    """For any bounded rewards: their mean under Dirichlet weights (Riou and Honda, 2020).

    A reward is scaled to [0, 1], and rounded at random to one of `LEVELS`, which keeps its mean.
    The prior is a rewards at the top and b at the bottom, so two-valued rewards get a Beta.
    """

    def __init__(self, agent: ArmAgent, prior: Prior | None) -> None:
        self._rng, self._scale = agent.rng, UnitScale(agent.task.reward_range)
        self.weights = np.zeros((*agent.counts.shape, len(LEVELS)))
        ends = _tables(agent, prior or (1, 1), "the top's weight", "the bottom's weight")
        self.weights[..., -1], self.weights[..., 0] = ends
        self._size = agent.task.runs or None

    def add(self, cell: Any, reward: Any) -> None:
        top = len(LEVELS) - 1
        level = np.minimum(top * self._scale(reward) + self._rng.random(self._size), top)
        self.weights.ravel()[cell * len(LEVELS) + level.astype(np.intp)] += 1

    def draw(self, arms: Any = ..., size: Size = None) -> Any:
        shape = None if size is None else np.append(size, len(LEVELS))
        gammas = self._rng.standard_gamma(self.weights[arms], shape)
        return gammas @ LEVELS / (gammas @ np.ones(len(LEVELS)) + 1e-300)


class Normal(Posterior):
    """Under a flat prior, Normal(mean, noise^2 / pulls).

    Where the noise is not known, the spread of all rewards so far stands in for it.
    """

    def __init__(self, agent: ArmAgent, prior: Prior | None) -> None:
        self._rng, self._counts, self._means = agent.rng, agent.counts, agent.means
        self._noise: Any = gaussian_noise(agent.task)
        self.is_separable, self.is_proper = self._noise is not None, prior is not None
        self._prior = prior and _tables(agent, prior, None, "a normal's standard deviation")
        self._noise = self._noise if self.is_separable else 1.0
        self._rewards = Moments()

    def add(self, cell: Any, reward: Any) -> None:
        if not self.is_separable:
            self._rewards.add(reward)
            self._noise = self._rewards.spread

    def draw(self, arms: Any = ..., size: Size = None) -> Any:
        count, mean = self._counts[arms], self._means[arms]
        if self._prior is None:
            spread = self._noise / np.sqrt(count)
        else:
            centre, width = (table[arms] for table in self._prior)
            worth = (self._noise / width) ** 2 + 1e-300  # The prior's, in pulls.
            share = worth / (worth + count)
            mean, spread = mean + share * (centre - mean), width * np.sqrt(share)
        draws = self._rng.standard_normal(size or count.shape)
        draws *= spread
        draws += mean
        return draws


def posterior_for(agent: ArmAgent, prior: Prior | None) -> Posterior:
    task = agent.task
    if task.reward_family == "bernoulli":
        return Beta(agent, prior)
    if task.reward_family == "poisson":
        return Gamma(agent, prior)
    is_bounded = task.reward_range is not None and gaussian_noise(task) is None
    return Dirichlet(agent, prior) if is_bounded else Normal(agent, prior)


def checked_prior(prior: Any) -> Prior | None:
    if prior is None:
        return None
    prior = prior.tolist() if isinstance(prior, np.ndarray) else prior
    if not isinstance(prior, tuple | list) or len(prior) != 2:
        raise checks.refusal("prior", prior, "a pair of parameters, such as a Beta's (2, 98)")
    first, second = (checks.array("prior", part, 0, 1).tolist() for part in prior)
    checks.number("prior", np.abs(np.append(first, second)).max(), high=LARGEST_PRIOR)
    return first, second


def _tables(agent: ArmAgent, prior: Prior, *positive: str | None) -> list[Array]:
    """A table for each parameter. Those that are named must be positive."""
    tables = [agent.table(0.0), agent.table(0.0)]
    for table, part, name in zip(tables, map(np.asarray, prior), positive, strict=True):
        if part.ndim and len(part) != len(table):
            raise checks.refusal("prior", prior, f"two numbers, or two lists of {len(table)}")
        if name is not None:
            least = checks.positive(f"prior, {name},", float(part.min()))
            checks.number(f"prior, {name},", least, low=SMALLEST_PRIOR)
        table.T[...] = part
    return tables
