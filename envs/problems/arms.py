"""A K-armed problem: from its keywords to each episode's means."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import Array, Indices
from banditarium.envs.base import checked_horizon
from banditarium.envs.problems.rewards import Distributions, reward_family
from banditarium.errors import SettingError

MAX_ARMS = 10**7
DEFAULT_ARMS = 10
DEFAULT_HORIZON = 1_000

MeansRule: TypeAlias = Callable[[np.random.Generator, int], ArrayLike]


class ArmProblem:
    """What stays the same in every episode.

    Attributes:
        table: Given means, (rounds, arms); one row if they do not change. None if they are drawn.
    """

    def __init__(
        self,
        n_arms: int | None,
        means: ArrayLike | MeansRule | None,
        rewards: str | Sequence[Any],
        noise: float | None,
        horizon: int | None,
        drift: float,
        randomize: bool,
    ) -> None:
        if n_arms is not None:
            n_arms = checks.integer("n_arms", n_arms, high=MAX_ARMS)
        self.rewards = reward_family(rewards, noise)
        self.drift = checks.number("drift", drift, low=0, high=1e20)
        self.randomize = checks.flag("randomize", randomize)
        if isinstance(self.rewards, Distributions):
            if means is not None or drift:
                raise SettingError("a list of distributions in rewards takes no means and no drift")
            means = self.rewards.means
        self._rule = means if callable(means) else None
        self.table: Array | None = None
        self.n_arms = n_arms or DEFAULT_ARMS
        self.horizon = checked_horizon(DEFAULT_HORIZON if horizon is None else horizon)
        if means is not None and not callable(means):
            self._take_table(self._checked(means, 1, 2), n_arms, horizon)

    @property
    def is_stationary(self) -> bool:
        return not self.drift and (self.table is None or len(self.table) == 1)

    def draw(self, rng: np.random.Generator) -> tuple[Array, Indices | None]:
        """The first round's means and, if given arms were shuffled, each one's column."""
        if self.table is not None:
            order = rng.permutation(self.n_arms) if self.randomize else None
            return (self.table[0] if order is None else self.table[0, order]), order
        if self._rule is None:
            return self.rewards.random_means(rng, self.n_arms), None
        means = self._checked(self._rule(rng, self.n_arms), 1)
        if len(means) != self.n_arms:
            raise checks.refusal("means", means, f"{self.n_arms} numbers, as n_arms says")
        return (rng.permutation(means) if self.randomize else means), None

    def _checked(self, means: ArrayLike, *ndims: int) -> Array:
        array = checks.array("means", means, *ndims)
        for end in (array.min(), array.max()):
            checks.number(f"{self.rewards.name} means", float(end), *self.rewards.mean_range)
        return array

    def _take_table(self, means: Array, n_arms: int | None, horizon: int | None) -> None:
        self.table = np.atleast_2d(means)
        rounds, self.n_arms = self.table.shape
        checks.integer("the number of means", self.n_arms, high=MAX_ARMS)
        if n_arms not in (None, self.n_arms):
            raise checks.refusal("n_arms", n_arms, f"the number of means, {self.n_arms}")
        if means.ndim == 1:
            return
        if self.drift:
            raise checks.refusal("drift", self.drift, "0 with a table of means")
        if horizon is None:
            self.horizon = rounds
        elif self.horizon > rounds:
            raise checks.refusal("horizon", horizon, f"at most the {rounds} rows of means")
