"""Kernels that depend only on the dot product of two points."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.kernels.base import (
    Basis,
    Kernel,
    Pullback,
    Sensitivity,
    check_axes,
    multiply,
)


class Polynomial(Kernel):
    """k(a, b) = variance * (offset + a . b) ^ degree

    An offset of 0 stays 0 in a fit. `axes` are the coordinates that the kernel looks at.
    """

    def __init__(
        self,
        degree: int = 2,
        *,
        offset: float = 1.0,
        variance: float = 1.0,
        axes: Sequence[int] | None = None,
    ) -> None:
        self.degree = checks.integer("degree", degree, high=20)
        self.offset = checks.number("offset", offset, low=0)
        self.variance = checks.positive("variance", variance)
        self.axes = None if axes is None else tuple(axes)

    def centred_on(self, points: Array) -> Basis:
        return partial(self._around, self._masked(points))

    def _around(self, centres: Array, x: Array) -> tuple[Array, Pullback]:
        values, slope = self._profile(x @ centres.T)
        return values, lambda weights: (weights * slope) @ centres

    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        """Each feature is a product of `degree` random planes."""
        size = self.variance ** (0.5 / self.degree)

        def planes() -> Basis:
            slopes = size * self._masked(rng.standard_normal((count, dim)))
            heights = size * math.sqrt(self.offset) * rng.standard_normal(count)
            return lambda x: (
                x @ slopes.T + heights,
                lambda weights: np.broadcast_to(weights @ slopes, x.shape),
            )

        return reduce(multiply, [planes() for _ in range(self.degree)])

    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        seen = self._masked(points)
        values, slope = self._profile(np.vecdot(seen, seen))
        return values, 2 * slope[:, None] * seen

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        values, slope = self._profile(points @ self._masked(points).T)
        derivatives = [values, self.offset * slope] if self.offset else [values]
        return values, lambda matrix, vector: np.column_stack(
            [(matrix * derivative) @ vector for derivative in derivatives]
        )

    @property
    def log_parameters(self) -> Array:
        return np.log([self.variance, self.offset] if self.offset else [self.variance])

    def with_log_parameters(self, theta: Array) -> Kernel:
        offset = math.exp(theta[1]) if self.offset else 0.0
        return Polynomial(self.degree, offset=offset, variance=math.exp(theta[0]), axes=self.axes)

    def lengthscales(self, dim: int) -> Array:
        return np.full(dim, np.inf)

    def check(self, dim: int) -> None:
        check_axes(self.axes, dim)

    def _profile(self, dot: Array) -> tuple[Array, Array]:
        """The kernel, and its derivative in the dot product."""
        base = self.offset + dot
        # By multiplying, which is many times faster than NumPy's general power.
        lower = self.variance * reduce(np.multiply, [base] * (self.degree - 1), np.ones_like(base))
        return lower * base, self.degree * lower

    def _masked(self, points: Array) -> Array:
        """The points with zeros on the axes that this kernel ignores."""
        return points if self.axes is None else points * _mask(self.axes, points.shape[1])

    def __repr__(self) -> str:
        axes = "" if self.axes is None else f", axes={self.axes}"
        options = f"offset={self.offset:.6g}, variance={self.variance:.6g}{axes}"
        return f"Polynomial({self.degree}, {options})"


@lru_cache(maxsize=256)
def _mask(axes: tuple[int, ...], dim: int) -> Array:
    return np.isin(np.arange(dim), axes).astype(np.float64)


class Linear(Polynomial):
    """k(a, b) = variance * (offset + a . b)"""

    def __init__(
        self, *, offset: float = 0.0, variance: float = 1.0, axes: Sequence[int] | None = None
    ) -> None:
        super().__init__(1, offset=offset, variance=variance, axes=axes)
