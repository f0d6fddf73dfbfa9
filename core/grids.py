"""Finite stand-ins for a box."""

import math

import numpy as np

from banditarium.arrays import Array


def covering(dim: int, per_axis: int, most: int) -> Array:
    """A grid on [-1, 1]^dim or, if that would have over `most` points, a Sobol set of that many."""
    if dim == 1 or per_axis**dim <= most:
        axes = np.meshgrid(*[np.linspace(-1, 1, min(per_axis, most))] * dim, indexing="ij")
        return np.stack(axes, axis=-1).reshape(-1, dim)
    from scipy.stats import qmc  # Slow to load, and a grid does without it.

    return 2 * qmc.Sobol(dim, scramble=False).random_base2(math.ceil(math.log2(most)))[:most] - 1
