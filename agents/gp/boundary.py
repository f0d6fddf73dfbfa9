"""Searching along the constraints, where a score is a ridge too sharp for plain gradient ascent."""

import math

import numpy as np
from scipy.optimize import nnls

from banditarium.agents.gp.acquisition import Acquisition, UpperBound
from banditarium.agents.gp.climbing import inside
from banditarium.agents.gp.limits import Limits
from banditarium.agents.gp.maximiser import Climber
from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace

LENGTHS = np.geomspace(0.01, 1.0, 4)  # Of each walker's first step uphill, in lengthscales.
PACES = 1.0, 0.5, 0.0  # The last step only returns to the boundary.
MARGIN = 1.0  # In standard deviations of a constraint.


class FeasibleClimber(Climber):
    """Looks around the best feasible points, and then follows the boundary from its summit."""

    def __init__(self, bounds: SearchSpace, rng: np.random.Generator, limits: Limits) -> None:
        super().__init__(bounds, rng)
        self._limits = limits

    def __call__(self, acquisition: Acquisition, posterior: Posterior) -> Point:
        summit, is_free = super().__call__(acquisition, posterior), ~self._bounds.is_discrete
        if not is_free.any():
            return summit
        strides = np.diag(np.minimum(posterior.kernel.lengthscales(self._dim), 2.0))[is_free]
        points = np.vstack([summit, along_boundary(posterior, self._limits, summit, strides)])
        best: Point = points[acquisition(points).argmax()]
        return best

    def _worst_first(self, posterior: Posterior) -> Array:
        order = np.lexsort([posterior.fitted(), self._limits.are_met(posterior.points)])
        return posterior.points[order]


def along_boundary(
    posterior: Posterior, limits: Limits, start: Point, strides: Array, radius: float = math.inf
) -> Array:
    """Promising points, by steps up the mean that are projected onto the linearised constraints.

    Args:
        strides: Rows at right angles, each one lengthscale long, that span the moves allowed.
        radius: How far from the start a step may lead.
    """
    slacks = [(UpperBound(slack, -MARGIN), level) for slack, level in limits.slacks(strides[:0])]
    height, walls = UpperBound(posterior, 0.0), np.concatenate([strides.T, -strides.T])
    points, visited = np.tile(start, (len(LENGTHS), 1)), []
    for pace in PACES:
        uphill = height.with_gradient(points)[1] @ strides.T
        uphill *= (pace * LENGTHS / (np.linalg.norm(uphill, axis=1) + 1e-200))[:, None]
        found = [(*slack.with_gradient(points), level) for slack, level in slacks]
        rooms = np.column_stack(
            [*(bound - level for bound, _, level in found), 1 + points, 1 - points]
        )
        slopes = np.stack([gradient for _, gradient, _ in found], axis=1) @ strides.T
        moves = [
            projected(wanted, np.concatenate([slope, walls]), room)
            for wanted, slope, room in zip(uphill, slopes, rooms, strict=True)
        ]
        offsets = points + np.array(moves) @ strides - start
        offsets /= np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True) / radius, 1.0)
        visited.append(points := inside(start + offsets))
    return np.concatenate(visited)


def projected(move: Array, slopes: Array, rooms: Array) -> Array:
    """The nearest move with rooms + slopes @ move >= 0, or no move if there is none.

    Least distance programming, through its dual (Lawson and Hanson, 1974).
    """
    sizes = np.linalg.norm(slopes, axis=1) + 1e-100
    shortfalls = np.maximum(-(rooms + slopes @ move) / sizes, -1e6)
    if (worst := shortfalls.max()) <= 0:
        return move
    system = np.vstack([slopes.T / sizes, shortfalls / worst])
    target = np.zeros(len(system))
    target[-1] = 1.0
    residual = system @ nnls(system, target, maxiter=100 * len(rooms))[0] - target
    if residual[-1] > -1e-9:
        return np.zeros(len(move))
    nearest: Array = move - worst * residual[:-1] / residual[-1]
    return nearest
