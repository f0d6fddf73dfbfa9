"""Points to play before there is anything to model."""

import numpy as np

from banditarium.arrays import Array
from banditarium.tasks import Task


def random_design(task: Task, count: int, rng: np.random.Generator) -> Array:
    """Points that cover the domain, (count, d)."""
    if task.features is None:
        return latin_hypercube(count, task.dim, rng)
    return task.features[np.resize(rng.permutation(task.n_arms), count)]


def latin_hypercube(count: int, dim: int, rng: np.random.Generator) -> Array:
    """Points in [-1, 1]^dim, one in each of `count` slices of every axis."""
    slices = rng.random((count, dim)).argsort(axis=0)
    return 2 * (slices + rng.random((count, dim))) / max(count, 1) - 1
