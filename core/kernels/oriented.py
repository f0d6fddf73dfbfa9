"""A kernel whose lengthscales need not lie along the axes."""

import copy
import math
from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dsyevd
from scipy.spatial.distance import cdist

from banditarium.arrays import Array, Indices
from banditarium.kernels.base import Sensitivity
from banditarium.kernels.stationary import Matern52


class OrientedMatern52(Matern52):
    """Matern-5/2 with r = |expm(-S) (a - b)|, which can follow a narrow valley at any angle.

    The symmetric matrix S starts as diag(log lengthscale). Its entries, the diagonal first, follow
    the variance in `log_parameters`, and any values of them give a valid kernel.

    Args:
        lengthscale: One for each axis.
    """

    def __init__(
        self, lengthscale: ArrayLike, *, variance: float = 1.0, axes: Sequence[int] | None = None
    ) -> None:
        super().__init__(lengthscale, variance=variance, axes=axes)
        size = len(self.lengthscale)
        self._orient(np.append(np.log(self.lengthscale), np.zeros(size * (size - 1) // 2)))

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        z = (points - points[:1]) @ self._projection(points.shape[1])
        values, slope = self.profile(cdist(z, z))
        i, j, units = _entries(len(self.lengthscale))

        @cache
        def parts() -> tuple[Array, Array, Array, Array]:
            # dK/dS_k = slope * dz.T @ E_k @ dz, where E_k is the derivative of the matrix
            # exponential in its own eigenbasis (Daleckii and Krein). The shift avoids 0 / 0.
            apart = self._logs[i] - self._logs[j] + 1e-12
            turned = (self._directions.T @ units @ self._directions)[:, i, j]
            z_i, z_j = z[:, i], z[:, j]
            return z_i, z_j, z_i * z_j, (turned * ((1 + (i != j)) * np.sinh(apart) / apart)).T

        def sensitivity(matrix: Array | float, vector: Array) -> Array:
            z_i, z_j, products, changes = parts()
            pull = matrix * slope * vector
            pulled = pull @ z
            pairs = products * pull.sum(axis=1, keepdims=True) + pull @ products
            pairs -= z_i * pulled[:, j] + z_j * pulled[:, i]
            return np.concatenate([((matrix * values) @ vector)[:, None], pairs @ changes], axis=1)

        return values, sensitivity

    @property
    def log_parameters(self) -> Array:
        return np.append(math.log(self.variance), self._shape)

    def with_log_parameters(self, theta: Array) -> Self:
        kernel = copy.copy(self)
        kernel.variance = math.exp(theta[0])
        kernel._orient(theta[1:])
        return kernel

    def strides(self, dim: int) -> Array:
        strides = np.zeros((len(self._logs), dim))
        strides[:, self.axes or slice(None)] = (self._directions * np.exp(self._logs)).T
        return strides

    def _orient(self, shape: Array) -> None:
        size = len(self.lengthscale)
        i, j, _ = _entries(size)
        matrix = np.zeros((size, size))
        matrix[i, j] = shape
        self._shape, self.lengthscale = shape, np.exp(shape[:size])
        self._logs, self._directions, _ = dsyevd(matrix)  # It reads the upper triangle.

    def _projection(self, dim: int) -> Array:
        if dim not in self._projections:
            projection = np.zeros((dim, len(self._logs)))
            projection[self.axes or slice(None), :] = self._directions * np.exp(-self._logs)
            self._projections[dim] = projection
        return self._projections[dim]


@cache
def _entries(size: int) -> tuple[Indices, Indices, Array]:
    """The row and the column of each free entry of S, and the derivative of S in it."""
    i, j = np.concatenate([np.diag_indices(size), np.triu_indices(size, 1)], axis=1)
    units = np.zeros((len(i), size, size))
    units[range(len(i)), i, j] = units[range(len(i)), j, i] = 1.0
    return i, j, units
