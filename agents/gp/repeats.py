"""Keeping a search from asking twice for the same point."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.failures import Sifted
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace
from banditarium.spaces import RESOLUTION

CANDIDATES = 20  # With many more, the farthest is nearly always at a wall.


class Untried:
    """An acquisition without these points. Its slopes, which only guide a climb, ignore them."""

    def __init__(self, acquisition: Acquisition, tried: Array) -> None:
        self._acquisition, self._tried = acquisition, tried

    def __call__(self, points: Array) -> Array:
        return np.where(is_among(points, self._tried), -np.inf, self._acquisition(points))

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        return self._acquisition.with_gradient(points)


def is_among(points: Array, others: Array) -> NDArray[np.bool_]:
    distances: Array = cdist(points, others, "sqeuclidean").min(axis=1, initial=np.inf)
    is_near: NDArray[np.bool_] = distances < RESOLUTION**2 * points.shape[1]
    return is_near


def emptiest(bounds: SearchSpace, data: Sifted, pending: Array, rng: np.random.Generator) -> Point:
    """Of some random points, the farthest from all that were tried, and not by a failure."""
    candidates = bounds.snap(rng.uniform(-1, 1, (CANDIDATES, len(bounds))))
    distances = cdist(candidates, data.tried(pending))
    nearest = distances.argmin(axis=1)
    is_failing = (data.successes <= nearest) & (nearest < len(data.order))
    point: Point = candidates[(distances.min(axis=1) * np.where(is_failing, 1e-3, 1.0)).argmax()]
    return point


def value_counts(bounds: SearchSpace) -> list[float]:
    """How many values each parameter can take."""
    return [
        round((entry.high - entry.low) / entry.spacing) + 1.0 if entry.spacing else math.inf
        for entry in bounds
    ]


def every_point(bounds: SearchSpace) -> Array:
    """All the points of a finite space, as rows."""
    counts = [int(count) for count in value_counts(bounds)]
    steps = np.indices(counts).reshape(len(counts), -1).T
    return bounds.encode(bounds.low + steps * [entry.spacing for entry in bounds])
