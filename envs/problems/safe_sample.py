"""An objective and a constraint drawn from one Gaussian process, with a safe point."""

import math
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.optimize import NonlinearConstraint, minimize

from banditarium import checks
from banditarium.arrays import Array, read_only
from banditarium.blas import one_thread
from banditarium.envs.problems.extremes import polished_peak, spread_best
from banditarium.envs.problems.gp_sample import FEATURES
from banditarium.grids import covering
from banditarium.kernels import SquaredExponential
from banditarium.kernels.base import Draw
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace
from banditarium.tasks import Constraints, Prior

NOISE_VARIANCE = 0.0025
SIDES = {1: 201, 2: 41, 3: 17}  # Of the grid that finds the islands. Odd, so it has the centre.
MARGIN = 0.5  # By which the safe point meets the constraint, at least.


class SafeSamples:
    """Draws two functions on [-1, 1]^dim from a unit-variance SE kernel. The centre is safe.

    A pair is drawn again unless feasible points connect the centre to the best feasible point.
    """

    minimize, cost = False, None

    def __init__(self, dim: int) -> None:
        self.dim = checks.integer("dim", dim, high=max(SIDES))
        self._lengthscale = 0.3 * math.sqrt(self.dim)
        self.kernel = SquaredExponential([self._lengthscale] * self.dim, axes=range(self.dim))
        self.bounds = SearchSpace("bounds", [(-1, 1)] * self.dim)
        self.constraints = Constraints(1, read_only(np.zeros(self.dim)), Prior(self.kernel, 0.0))

    @one_thread
    def draw(self, rng: np.random.Generator) -> Problem:
        side = SIDES[self.dim]
        grid, centre = covering(self.dim, side, side**self.dim), side**self.dim // 2
        while True:
            constraint = self.kernel.draw(rng, self.dim, FEATURES)
            if constraint(grid[centre, None])[0] > -MARGIN:
                continue
            objective = self.kernel.draw(rng, self.dim, FEATURES)
            values, is_feasible = objective(grid), constraint(grid) <= 0
            islands = ndimage.label(is_feasible.reshape([side] * self.dim))[0].ravel()
            if islands[np.where(is_feasible, values, -np.inf).argmax()] == islands[centre]:
                break

        def safe_gp_sample(x: Array) -> tuple[float, list[float]]:
            return float(objective(x[None])[0]), [float(constraint(x[None])[0])]

        count, apart = 4 * self.dim, self._lengthscale / 2
        starts = spread_best(grid[is_feasible], values[is_feasible], count, apart)
        lows = spread_best(grid, -values, count, apart)
        return Problem(
            safe_gp_sample,
            self.bounds.ranges,
            constraints=1,
            safe_point=grid[centre],
            maximum=max(_feasible_peak(objective, constraint, start) for start in starts),
            minimum=-polished_peak(partial(_negated, objective), lows),
        )


def _negated(function: Draw, x: Array) -> tuple[float, Array]:
    value, gradient = function.with_gradient(x[None])
    return -float(value[0]), -gradient[0]


def _feasible_peak(objective: Draw, constraint: Draw, start: Array) -> float:
    """The height of the local maximum that is reached from a feasible start."""
    limit = NonlinearConstraint(
        lambda x: constraint(x[None]), -np.inf, 0, lambda x: constraint.with_gradient(x[None])[1]
    )
    box, loss = [(-1.0, 1.0)] * len(start), partial(_negated, objective)
    end = minimize(loss, start, jac=True, bounds=box, constraints=limit, tol=1e-10).x
    reached = [start, end] if constraint(end[None])[0] < 1e-8 else [start]
    return float(objective(np.array(reached)).max())
