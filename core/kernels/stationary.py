"""Kernels that depend only on the distance between two points."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from banditarium import checks
from banditarium.arrays import Array, Indices, ReadOnlyArrays, read_only
from banditarium.kernels.base import Basis, Kernel, Pullback, Sensitivity, check_axes


class Stationary(Kernel, ReadOnlyArrays):
    """k(a, b) = variance * profile(r), with r the distance in lengthscales.

    Args:
        lengthscale: One for all axes, or one for each.
        variance: k(x, x).
        axes: The coordinates that the kernel looks at; all by default.
        categories: For each axis whose values have no order, how many share its [-1, 1]. Any two
            of them lie 1 apart, about as far as two random points of an ordered axis.
    """

    smoothness: ClassVar[float]
    """Matern's nu. The spectrum is a Student t with 2 nu degrees of freedom."""

    def __init__(
        self,
        lengthscale: ArrayLike = 1.0,
        *,
        variance: float = 1.0,
        axes: Sequence[int] | None = None,
        categories: Mapping[int, int] | None = None,
    ) -> None:
        self.lengthscale = read_only(checks.array("lengthscale", lengthscale, 0, 1).reshape(-1))
        checks.positive("lengthscale", float(self.lengthscale.min()))
        self.variance = checks.positive("variance", variance)
        self.axes = None if axes is None else tuple(axes)
        self.categories = dict(sorted((categories or {}).items()))
        self._projections: dict[int, Array] = {}

    @abstractmethod
    def profile(self, r: Array) -> tuple[Array, Array]:
        """k(r), and the slope -k'(r) / r, which is finite at 0. May overwrite r."""

    def centred_on(self, points: Array) -> Basis:
        projection = self._projection(points.shape[1])
        return partial(self._around, projection, self._expanded(points) @ projection)

    def _around(self, projection: Array, centres: Array, x: Array) -> tuple[Array, Pullback]:
        scaled = self._expanded(x) @ projection
        values, slope = self.profile(cdist(scaled, centres))

        def pullback(weights: Array) -> Array:
            pull = weights * slope
            towards: Array = pull @ centres - np.add.reduce(pull, 1, keepdims=True) * scaled
            return towards @ projection[: x.shape[1]].T

        return values, pullback

    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        projection = self._projection(dim)
        frequencies = projection @ rng.standard_normal((projection.shape[1], count))
        if math.isfinite(self.smoothness):
            frequencies *= np.sqrt(self.smoothness / rng.standard_gamma(self.smoothness, count))
        omega = frequencies.astype(dtype)
        phases = rng.random(count).astype(dtype) * (2 * math.pi)
        amplitude = math.sqrt(2 * self.variance)

        def basis(x: Array) -> tuple[Array, Pullback]:
            angles = self._expanded(x).astype(dtype, copy=False) @ omega
            angles += phases
            values = np.cos(angles)
            values *= amplitude
            return values, lambda weights: (np.sin(angles) * weights) @ omega[:dim].T * -amplitude

        return basis

    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        return self.variance, 0.0

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        scaled = self._expanded(points) @ self._projection(points.shape[1])
        values, slope = self.profile(cdist(scaled, scaled))
        scaled -= scaled.mean(axis=0)  # Keeps the expanded square below from cancelling.
        squares = scaled * scaled

        def sensitivity(matrix: Array | float, vector: Array) -> Array:
            # dK/dlog(l_i) = slope * (a_i - b_i)^2, expanded so that no (n, n, d) array is needed.
            pull, column = matrix * slope, vector[:, None]
            per_axis = squares * (pull @ column) + pull @ (squares * column)
            per_axis -= 2 * scaled * (pull @ (scaled * column))
            if self.lengthscale.size == 1:
                per_axis = per_axis.sum(axis=1, keepdims=True)
            elif self.categories:
                widths = self._widths(points.shape[1])
                per_axis = np.add.reduceat(per_axis, widths.cumsum() - widths, axis=1)
            return np.concatenate([(matrix * values) @ column, per_axis], axis=1)

        return values, sensitivity

    @property
    def log_parameters(self) -> Array:
        logs: Array = np.log(np.concatenate([[self.variance], self.lengthscale]))
        return logs

    def with_log_parameters(self, theta: Array) -> Self:
        kernel = copy.copy(self)  # Skips the constructor's checks, in the inner loop of a fit.
        kernel.variance, kernel.lengthscale = math.exp(theta[0]), np.exp(theta[1:])
        return kernel

    def lengthscales(self, dim: int) -> Array:
        lengths = np.full(dim, np.inf)
        lengths[slice(None) if self.axes is None else list(self.axes)] = self.lengthscale
        return lengths

    def strides(self, dim: int) -> Array:
        """A step of one lengthscale along each of the kernel's own directions, as rows."""
        return np.diag(self.lengthscales(dim))[self.axes or slice(None), :]

    def check(self, dim: int) -> None:
        check_axes(self.axes, dim)
        check_axes(list(self.categories) or None, dim)
        seen = dim if self.axes is None else len(self.axes)
        if self.lengthscale.size not in (1, seen):
            wanted = f"one number, or one for each of {seen} axes"
            raise checks.refusal("lengthscale", self.lengthscale.tolist(), wanted)

    def _expanded(self, points: Array) -> Array:
        """The points, followed by a one-hot block for each category."""
        if not self.categories:
            return points
        dim, (axes, counts, starts) = points.shape[1], _blocks(*self.categories.items())
        levels = np.minimum((points.take(axes, 1) + 1) * (counts / 2), counts - 1).astype(np.intp)
        expanded = np.zeros((len(points), dim + starts[-1] + counts[-1]))
        expanded[:, :dim] = points
        expanded[np.arange(len(points))[:, None], levels + (dim + starts)] = math.sqrt(0.5)
        return expanded

    def _widths(self, dim: int) -> Indices:
        """How many columns of a projection each of this kernel's axes has."""
        return np.array([self.categories.get(axis, 1) for axis in self.axes or range(dim)])

    def _projection(self, dim: int) -> Array:
        """The matrix that picks this kernel's part of `_expanded`, and measures in lengthscales."""
        if dim not in self._projections:
            self.check(dim)
            blocks, size = {}, dim
            for axis, count in self.categories.items():
                blocks[axis], size = range(size, size + count), size + count
            rows = [row for axis in self.axes or range(dim) for row in blocks.get(axis, [axis])]
            lengths = self.lengthscale
            if blocks and lengths.size > 1:
                lengths = lengths.repeat(self._widths(dim))
            projection = np.zeros((size, len(rows)))
            projection[rows, range(len(rows))] = 1 / lengths
            self._projections[dim] = projection
        return self._projections[dim]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_projections": {}}

    def __repr__(self) -> str:
        lengths = ", ".join(f"{length:.6g}" for length in self.lengthscale)
        axes = "" if self.axes is None else f", axes={self.axes}"
        axes += f", categories={self.categories}" if self.categories else ""
        return f"{type(self).__name__}([{lengths}], variance={self.variance:.6g}{axes})"


@cache
def _blocks(*categories: tuple[int, int]) -> tuple[Indices, Indices, Indices]:
    """Each category's axis, its number of values, and its first column among the blocks."""
    axes, counts = np.array(categories).T
    return axes, counts, counts.cumsum() - counts


class SquaredExponential(Stationary):
    """k = variance * exp(-r^2 / 2)"""

    smoothness = math.inf

    def profile(self, r: Array) -> tuple[Array, Array]:
        r *= r
        r *= -0.5
        values = np.exp(r, out=r)
        values *= self.variance
        return values, values


class Matern32(Stationary):
    """k = variance * (1 + s) exp(-s), with s = sqrt(3) r"""

    smoothness = 1.5

    def profile(self, r: Array) -> tuple[Array, Array]:
        s = math.sqrt(3) * r
        decay = self.variance * np.exp(-s)
        return (1 + s) * decay, 3 * decay


class Matern52(Stationary):
    """k = variance * (1 + s + s^2 / 3) exp(-s), with s = sqrt(5) r"""

    smoothness = 2.5

    def profile(self, r: Array) -> tuple[Array, Array]:
        # In place, because this is the hottest code of every GP agent.
        minus_s = np.multiply(r, -math.sqrt(5), out=r)
        decay = np.exp(minus_s)
        decay *= self.variance
        values = minus_s * decay
        slope = np.subtract(decay, values, out=decay)
        values *= minus_s
        values *= 1 / 3
        values += slope
        slope *= 5 / 3
        return values, slope
