"""A root of an inverse covariance matrix, which is cheap to multiply by and to extend."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from banditarium.arrays import Array

BAND_ROWS = 128  # Fewer would skip more zeros, but in more calls.
FEW_VECTORS = 6


@dataclass(frozen=True, eq=False)
class Root:
    """An immutable R with R.T @ R = inv(A), as bands of rows that end at the diagonal.

    Products skip the zeros beyond, and a longer root shares all but the last band with this one.
    """

    bands: tuple[Array, ...]

    @classmethod
    def of(cls, triangle: Array) -> Root:
        """From a lower triangular matrix."""
        ends = range(BAND_ROWS, max(len(triangle), 1) + BAND_ROWS, BAND_ROWS)
        bands = [np.ascontiguousarray(triangle[end - BAND_ROWS : end, :end]) for end in ends]
        return cls(tuple(bands))

    def matrix(self) -> Array:
        size = self.bands[-1].shape[1]
        matrix = np.zeros((size, size))
        for band in self.bands:
            end = band.shape[1]
            matrix[end - len(band) : end, :end] = band
        return matrix

    def whiten(self, vectors: Array) -> Array:
        """R @ v, for one vector or for each row."""
        if len(self.bands) == 1:
            return vectors @ self.bands[0].T
        parts = [_product(vectors[..., : band.shape[1]], band.T) for band in self.bands]
        return np.concatenate(parts, axis=-1)

    def weigh(self, whitened: Array) -> Array:
        """R.T @ w, for one vector or for each row. After `whiten`, that gives inv(A) @ v."""
        if len(self.bands) == 1:
            return whitened @ self.bands[0]
        total = np.zeros(whitened.shape)
        for band in self.bands:
            end = band.shape[1]
            total[..., :end] += _product(whitened[..., end - len(band) : end], band)
        return total

    def extended(self, left: Array, corner: Array) -> Root:
        """With the rows [left, corner] below, and zeros above the corner."""
        *kept, last = self.bands
        if len(last) >= BAND_ROWS:
            kept, last = [*kept, last], last[:0]
        height, width = last.shape
        band = np.zeros((height + len(corner), width + len(corner)))
        band[:height, :width] = last
        band[height:, :width] = left
        band[height:, width:] = corner
        return Root((*kept, band))

    def with_change(self, row: int, change: float) -> Root:
        """For A[row, row] + change, which must be at least half of what the other rows leave.

        With u = R[:, row], R now whitens A to I + change * outer(u, u). Each band is whitened
        again, given those before it, so that the zeros stay.
        """
        bands, earlier = [], np.zeros(self.bands[-1].shape[1])
        for band in self.bands:
            if row < (end := band.shape[1]):
                column = band[:, row]
                own = column @ band
                stretch = math.sqrt(max(1 + change * float(column @ column), 0.5))
                shift = own + (1 + stretch) * earlier[:end]
                band = band - change / (stretch * (1 + stretch)) * column[:, None] * shift
                earlier[:end] += own
                change /= stretch**2
            bands.append(band)
        return Root(tuple(bands))


def _product(vectors: Array, matrix: Array) -> Array:
    """A few go one at a time: for a product of matrices, BLAS would first copy the large one."""
    if vectors.ndim == 2 and len(vectors) <= FEW_VECTORS:
        return (vectors[:, None] @ matrix)[:, 0]
    return vectors @ matrix
