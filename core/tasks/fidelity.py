"""Cheaper approximations of an objective, and their prices."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from banditarium.arrays import Array, ReadOnlyArrays
from banditarium.errors import ObjectiveError
from banditarium.problem import as_number
from banditarium.search_space import SearchSpace

if TYPE_CHECKING:
    from banditarium.kernels import Kernel

# Within 0.02 of the top counts as the target, or a policy would never hit it. The margin keeps
# float32(0.98) inside.
NEAR_TARGET = 0.98 - 1e-7
# Costs and budgets are compared up to rounding, so that 33 buys 30 queries at 1.1.
COST_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Fidelity(ReadOnlyArrays):
    """The fidelity part of a task. The target is all ones.

    Attributes:
        natural_cost: The problem's own cost function.
        budget: The total cost, where that ends the episode.
        max_queries: With a budget, the most queries, however cheap.
        kernel: With a prior, the factor that extends its kernel to the fidelity's axes.
        levels: The only fidelities on offer, if they are few: a row for each, cheapest first.
    """

    ranges: SearchSpace
    natural_cost: Callable[..., Any]
    budget: float | None = None
    max_queries: int | None = None
    kernel: Kernel | None = None
    levels: Array | None = None

    @cached_property
    def target_cost(self) -> float:
        """The highest price."""
        return self._price(self.ranges.high)

    def cost(self, fidelity: Array) -> float:
        """The price of a fidelity that is given in [-1, 1]."""
        return self.cost_at(self.ranges.decode(self.snap(fidelity)))

    def cost_at(self, z: Array) -> float:
        """The price of a fidelity that is given in its ranges' numbers."""
        price = self._price(z)
        if price > self.target_cost * (1 + COST_TOLERANCE):
            raise ObjectiveError(
                f"cost must be at most the target's, {self.target_cost}, got {price} at "
                f"z={self.ranges.natural(z)}"
            )
        return min(price, self.target_cost)

    def snap(self, fidelity: Array) -> Array:
        """The fidelity at which a query is really evaluated and charged."""
        if self.levels is not None:
            return np.array(self.levels[self.nearest_level(fidelity)])
        snapped = self.ranges.snap(fidelity)
        if self.ranges.rounds:
            snapped[snapped >= self._top] = 1.0
        if np.maximum(snapped, fidelity).min() >= NEAR_TARGET:
            snapped[:] = 1.0
        return snapped

    def nearest_level(self, fidelity: Array) -> int:
        """A row of `levels`."""
        assert self.levels is not None
        offsets = self.levels - fidelity
        return int(np.vecdot(offsets, offsets).argmin())

    @cached_property
    def _top(self) -> Array:
        """Where the highest value of a discrete range lies, which is short of 1."""
        return self.ranges.encode(self.ranges.high)

    def _price(self, z: Array) -> float:
        price = as_number("cost", self.ranges.call(self.natural_cost, z))
        if not 0 < price < math.inf:
            raise ObjectiveError(
                f"cost must be positive and finite, got {price} at z={self.ranges.natural(z)}"
            )
        return price
