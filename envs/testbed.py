"""K-armed episodes in progress: one, or a whole batch through the same code."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from banditarium.arrays import Array, Info
from banditarium.envs.problems.arms import ArmProblem

WALK_BLOCK = 2**21  # How many steps of drift, over all arms and runs, are drawn at once.


class Testbed:
    """Pulls arms and keeps regret. Values are floats for one run, and arrays for a batch.

    Args:
        instance_rngs: One for each run, so that a run is the same instance in any batch.
        runs: The size of the batch, or None for a single run.

    Attributes:
        means: This round's true means, (arms, runs).
        columns: Each arm's place among the given ones, if they were shuffled; the same shape.
    """

    __test__ = False  # Not for pytest to collect.

    def __init__(
        self,
        arms: ArmProblem,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> None:
        self._arms, self._runs = arms, runs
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
        self._stride, self._offsets = runs or 1, np.arange(runs) if runs else 0
        self._least: Callable[[Any, Any], Any] = np.minimum if runs else min
        self._is_stationary = arms.is_stationary
        self._walk: list[Array] = []
        self._arm_totals = np.zeros_like(self.means)
        zero = np.zeros(runs) if runs else 0.0
        self._regret, self._simple_regret, self._earned = zero, zero + math.inf, zero
        self.round = 0

    def first_info(self) -> Info:
        info = {
            "optimal": self._regret != 0,
            "true_value": self._regret + 0,
            "cumulative_regret": self._regret + 0,
            "simple_regret": self._simple_regret + 0,
        }
        return info if self._is_stationary else info | {"fixed_arm_regret": self._regret + 0}

    def pull(self, arm: Any) -> tuple[Any, Info]:
        cell = arm * self._stride + self._offsets
        mean = self._means_by_cell[cell]
        reward = self._sample(mean, arm if self._kinds is None else self._kinds[cell])
        gap = self._best - mean
        self._regret = self._regret + gap
        self._simple_regret = self._least(self._simple_regret, gap)
        info = {
            "optimal": gap == 0,
            "true_value": mean,
            "cumulative_regret": self._regret,
            "simple_regret": self._simple_regret,
        }
        self.round += 1
        if not self._is_stationary:
            self._arm_totals += self.means
            self._earned = self._earned + mean
            info["fixed_arm_regret"] = self._by_run(self._arm_totals.max(axis=0)) - self._earned
            if self.round < self._arms.horizon:
                self._set_means(self._next_means())
        return reward, info

    def shortfall(self, arm: Any) -> Any:
        """How far an arm's mean now lies below the best."""
        return self._best - self._means_by_cell[arm * self._stride + self._offsets]

    def _next_means(self) -> Array:
        arms = self._arms
        if not arms.drift:
            assert arms.table is not None
            row: Array = arms.table[self.round]
            if self.columns is None:
                return row[:, None].repeat(self._stride, axis=1)
            return row.take(self.columns)
        if not self._walk:
            shape = min(WALK_BLOCK // self.means.size + 1, 256), arms.n_arms
            steps = np.stack([rng.standard_normal(shape) for rng in self._walk_rngs], axis=-1)
            self._walk = list(arms.drift * steps[::-1])
        return arms.rewards.reflect(self.means + self._walk.pop())

    def _set_means(self, means: Array) -> None:
        self.means = means
        self._means_by_cell = self._by_cell(means)
        self._best = self._by_run(means.max(axis=0))

    # A single run works on Python numbers, which are several times faster than NumPy's scalars.

    def _by_cell(self, table: Any) -> Any:
        return table.ravel() if self._runs else table.ravel().tolist()

    def _by_run(self, values: Array) -> Any:
        return values if self._runs else values.item()
