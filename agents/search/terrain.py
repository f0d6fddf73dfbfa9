"""What a search over the whole space should expect, given the kinds of axes and the budget."""

import math

import numpy as np

from banditarium.agents.gp.maximiser import Climber
from banditarium.agents.gp.repeats import value_counts
from banditarium.agents.gp.trend import Trend
from banditarium.kernels import Kernel, Matern52, SquaredExponential
from banditarium.tasks import Task

# All were tuned on the odd BBOB functions and half of the tables.
FINE_VALUES = 30  # An axis with fewer has no room for a climb.
# Prior lengthscales, in half diagonals of the box.
FINE_LENGTH, COARSE_LENGTH, GRID_LENGTH = 0.35, 0.7, 1.1
# Where the budget buys a grid with this many points a side, exploring pays. Ripples on the hills
# can be learned too, and the best found among them, by longer climbs.
COVERING_SIDE, BOLDNESS, LONGER_CLIMBS = 6, 1.7, 2
RIPPLE_LENGTH, RIPPLE_VARIANCE = 0.2, 0.02  # Relative to the hills'.
# On a grid, a few steps reach a peak's top. So the search can be bold at first, and ever less so.
FIRST_BOLDNESS, LAST_BOLDNESS = 4.5, 1.0
QUIRK_LENGTH = 4.0  # Of each ordered value's own effect, beside the trend through them all.
# In half sides of the box. The best peak's neighbours may well be higher, and chance misses them.
LEAPS = np.geomspace(0.05, 0.5, 40)[:, None]
# The least length of a first search. Among ripples, global steps that see all the data gain longer.
FIRST_SEARCH, FIRST_SEARCH_AMONG_RIPPLES = 100, 300
USUAL_BUDGET = 100  # Where the task does not say.


class Terrain:
    """Chooses the kernel and the boldness of `AutoGP`'s global steps.

    Args:
        budget: How many evaluations at the target the run allows, if that is known.

    Attributes:
        fine_axes: Those with many ordered values. A search space with none is a grid.
        has_ripples: Whether the budget can show detail below the hills' scale.
        first_search: How many evaluations come before any restart.
    """

    def __init__(self, task: Task, budget: float | None) -> None:
        self._dim, bounds = task.dim, task.bounds
        self._categories = bounds.categories if bounds else {}
        counts = enumerate(value_counts(bounds) if bounds else [])
        ordered = {axis: count for axis, count in counts if axis not in self._categories}
        self.fine_axes = [axis for axis, count in ordered.items() if count >= FINE_VALUES]
        self._is_grid = bounds is not None and not self.fine_axes
        self._stairs = {axis: int(n) for axis, n in ordered.items() if self._is_grid and n > 2}
        side = (budget or USUAL_BUDGET) ** (1 / task.dim)
        self.has_ripples = bool(self.fine_axes) and side >= COVERING_SIDE
        self.first_search = FIRST_SEARCH_AMONG_RIPPLES if self.has_ripples else FIRST_SEARCH

    def kernel(self, trend: Trend | None) -> Kernel:
        """Smoother than the other agents': the details are the local GP's."""
        lengths = np.full(self._dim, GRID_LENGTH if self._is_grid else COARSE_LENGTH)
        lengths[self.fine_axes] = FINE_LENGTH
        lengths *= math.sqrt(self._dim)
        variance, categories = trend.bias if trend else 1.0, self._categories
        hills = SquaredExponential(lengths, variance=variance, categories=categories)
        if trend:
            return trend + hills
        if stairs := self._stairs:
            quirks = np.full(len(stairs), QUIRK_LENGTH)
            return hills * SquaredExponential(quirks, axes=list(stairs), categories=stairs)
        if self.has_ripples:
            length = RIPPLE_LENGTH * lengths.mean()
            return hills + Matern52(length, variance=RIPPLE_VARIANCE, categories=categories)
        return hills

    def boldness(self, left: float | None) -> float:
        """The factor of sigma, with this share of the budget left."""
        if self._is_grid and left is not None:
            return LAST_BOLDNESS + (FIRST_BOLDNESS - LAST_BOLDNESS) * max(left, 0.0)
        return BOLDNESS if self.has_ripples or not self.fine_axes else 1.0

    def adjust(self, climber: Climber) -> None:
        climber.leaps = LEAPS
        if self._is_grid:  # A walk from value to value finds as much as a climb, and sooner.
            climber.steps = 0
        elif self.has_ripples:
            climber.steps *= LONGER_CLIMBS
