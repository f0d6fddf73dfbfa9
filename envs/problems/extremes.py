"""The highest and lowest value of a smooth, cheap function on a box, found numerically."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from banditarium.arrays import Array


def polished_peak(
    value_and_gradient: Callable[[Array], tuple[float, Array]], starts: Array
) -> float:
    """The best of the local maxima in [-1, 1]^d that are reached from the starts."""

    def loss(x: Array) -> tuple[float, Array]:
        value, gradient = value_and_gradient(x)
        return -value, -gradient

    bounds = [(-1.0, 1.0)] * starts.shape[1]
    return -min(
        float(minimize(loss, x, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-13).fun)
        for x in starts
    )


def spread_best(points: Array, values: Array, count: int, apart: float) -> Array:
    """The best points, less those within `apart` of a better one, which share its hill."""
    points = points[np.argsort(-values)]
    chosen: list[Array] = []
    while len(points) and len(chosen) < count:
        chosen.append(points[0].copy())
        points = points[np.linalg.norm(points - points[0], axis=1) > apart]
    return np.array(chosen)
