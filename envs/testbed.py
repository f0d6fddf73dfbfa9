"""Episodes on arms in progress: one, or a whole batch through the same code."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from banditarium.arrays import Array, Indices, Info, Observation
from banditarium.envs.problems.arms import ArmProblem

DRAWN_AHEAD = 2**21  # How many numbers, over all arms and runs, are drawn for the coming rounds.
MOST_ROUNDS_AHEAD = 256


class Testbed(ABC):
    """Pulls arms and keeps regret. Values are floats for one run, and arrays for a batch.

    A subclass takes a generator for each run's instance, so that a run is the same in any batch.

    Args:
        runs: The size of the batch, or None for a single run.

    Attributes:
        means: This round's true means, (arms, runs).
        columns: Each arm's place among the given ones, if they were shuffled; the same shape.
    """

    __test__ = False  # Not for pytest to collect.

    means: Array
    columns: Indices | None = None

    def __init__(self, runs: int | None) -> None:
        self._runs = runs
        self._stride, self._offsets = runs or 1, np.arange(runs) if runs else 0
        zero = np.zeros(runs) if runs else 0.0
        self._regret: Any = zero
        self._simple_regret: Any = zero + math.inf
        self.round = 0

    @abstractmethod
    def pull(self, action: Any) -> tuple[Observation, Any, Info]:
        """Play a round, with a checked action. Returns the observation, reward and info."""

    def first_observation(self) -> Observation:
        return np.zeros(self._runs, np.int64) if self._runs else 0

    def first_info(self) -> Info:
        return {
            "optimal": self._regret != 0,
            "true_value": self._regret + 0,
            "cumulative_regret": self._regret + 0,
            "simple_regret": self._simple_regret + 0,
        }

    def shortfall(self, action: Any) -> Any:
        """An action's regret in this round, or None if the best depends on what is shown."""
        return None

    def _score(self, mean: Any, gap: Any) -> Info:
        self.round += 1
        self._regret = self._regret + gap
        if self._runs:
            self._simple_regret = np.minimum(self._simple_regret, gap)
        elif gap < self._simple_regret:
            self._simple_regret = gap
        return {
            "optimal": gap == 0,
            "true_value": mean,
            "cumulative_regret": self._regret,
            "simple_regret": self._simple_regret,
        }

    def _rounds_ahead(self, numbers_a_round: int) -> int:
        return min(DRAWN_AHEAD // (numbers_a_round * self._stride) + 1, MOST_ROUNDS_AHEAD)

    # A single run works on Python numbers, which are several times faster than NumPy's scalars.

    def _by_cell(self, table: Any) -> Any:
        return table.ravel() if self._runs else table.ravel().tolist()

    def _by_run(self, values: Array) -> Any:
        return values if self._runs else values.item()


class ArmTestbed(Testbed):
    """Arms whose means are fixed, drift or follow a table. There is nothing to observe."""

    def __init__(
        self,
        arms: ArmProblem,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> None:
        super().__init__(runs)
        self._arms = arms
        self._walk_rngs, draws = [], []
        for rng in instance_rngs:
            draws.append(arms.draw(rng))
            if arms.drift:
                self._walk_rngs.append(rng)
        means, orders = zip(*draws, strict=True)
        self.columns = None if orders[0] is None else np.array(orders).T.copy()
        self._set_means(np.array(means).T.copy())
        self._sample = arms.rewards.sampler(noise_rng, runs)
        self._kinds = None if self.columns is None else self._by_cell(self.columns)
        self._is_stationary = arms.is_stationary
        self._walk: list[Array] = []
        self._arm_totals, self._earned = np.zeros_like(self.means), self._regret

    def first_info(self) -> Info:
        info = super().first_info()
        return info if self._is_stationary else info | {"fixed_arm_regret": self._regret + 0}

    def pull(self, action: Any) -> tuple[Observation, Any, Info]:
        cell = action * self._stride + self._offsets
        mean = self._means_by_cell[cell]
        reward = self._sample(mean, action if self._kinds is None else self._kinds[cell])
        info = self._score(mean, self._best - mean)
        if not self._is_stationary:
            self._arm_totals += self.means
            self._earned = self._earned + mean
            info["fixed_arm_regret"] = self._by_run(self._arm_totals.max(axis=0)) - self._earned
            if self.round < self._arms.horizon:
                self._set_means(self._next_means())
        return self._offsets * 0, reward, info

    def shortfall(self, action: Any) -> Any:
        return self._best - self._means_by_cell[action * self._stride + self._offsets]

    def _next_means(self) -> Array:
        arms = self._arms
        if not arms.drift:
            assert arms.table is not None
            row: Array = arms.table[self.round]
            if self.columns is None:
                return row[:, None].repeat(self._stride, axis=1)
            return row.take(self.columns)
        if not self._walk:
            shape = self._rounds_ahead(arms.n_arms), arms.n_arms
            steps = np.stack([rng.standard_normal(shape) for rng in self._walk_rngs], axis=-1)
            self._walk = list(arms.drift * steps[::-1])
        return arms.rewards.reflect(self.means + self._walk.pop())

    def _set_means(self, means: Array) -> None:
        self.means = means
        self._means_by_cell = self._by_cell(means)
        self._best = self._by_run(means.max(axis=0))
