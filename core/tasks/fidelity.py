"""The task of maximising a function that has cheaper approximations, within a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Array, Observation
from banditarium.errors import ObjectiveError
from banditarium.problem import as_number
from banditarium.ranges import Coordinates
from banditarium.tasks.base import Evaluation
from banditarium.tasks.box import BoxTask, clipped

if TYPE_CHECKING:
    from banditarium.kernels import Kernel

# Within 0.02 of the top counts as the target. The margin keeps float32(0.98) inside.
NEAR_TARGET = 0.98 - 1e-7
# Costs and budgets are compared up to rounding, so that 33 buys 30 queries at 1.1.
COST_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True, eq=False)
class FidelityTask(BoxTask):
    """A multi-fidelity bandit. An action is a point, then a fidelity; the target is all ones.

    Attributes:
        max_queries: The most queries in an episode, however cheap.
        fidelity_kernel: With a `prior`, the factor that extends its kernel to the fidelity's axes.
    """

    family: ClassVar[str] = "multi-fidelity"

    budget: float
    max_queries: int
    fidelities: Coordinates
    natural_cost: Callable[[Array], Any]
    fidelity_kernel: "Kernel | None" = None

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        coordinates = np.asarray(action, dtype=np.float64)
        (result,) = super().evaluations(coordinates[: self.dim], reward, next_obs)
        return [result._replace(fidelity=self.snap_fidelity(coordinates[self.dim :]))]

    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        action = np.ones(self.dim + self.fidelity_dim, dtype=np.float32)
        action[: self.dim] = super().action(point)
        if fidelity is not None:
            action[self.dim :] = clipped("fidelity", fidelity, self.fidelity_dim)
        return action

    def cost(self, fidelity: ArrayLike | None = None) -> float:
        if fidelity is None:
            return self._target_cost
        z = self.fidelities.decode(
            self.snap_fidelity(clipped("fidelity", fidelity, self.fidelity_dim))
        )
        price = price_of(self.natural_cost, z)
        if price > self._target_cost * (1 + COST_TOLERANCE):
            raise ObjectiveError(
                f"cost must be at most the target's, {self._target_cost}, got {price} at z={z}"
            )
        return min(price, self._target_cost)

    def snap_fidelity(self, fidelity: Array) -> Array:
        """The fidelity at which a query is really evaluated and charged."""
        snapped = self.fidelities.snap(fidelity)
        if np.maximum(snapped, fidelity).min() >= NEAR_TARGET:
            snapped[:] = 1.0
        return snapped

    def target_queries_left(self, obs: Observation) -> float:
        """How many target queries the rest of the budget would buy, fractions included."""
        return float(obs["budget_left"][0]) * self.budget / self._target_cost

    @cached_property
    def _target_cost(self) -> float:
        return price_of(self.natural_cost, self.fidelities.high)


def price_of(cost: Callable[[Array], Any], z: Array) -> float:
    """Call a user's cost function on a fidelity in natural units, and check its answer."""
    price = as_number("cost", cost(z.copy()))
    if not 0 < price < math.inf:
        raise ObjectiveError(f"cost must be positive and finite, got {price} at z={z}")
    return price
