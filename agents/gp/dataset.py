"""Observations, with repeats of a point merged into one row."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from banditarium.arrays import Array, Indices, Point


class Rows(NamedTuple):
    """Distinct points (n, d), with the mean, count and summed squared deviation of their values."""

    points: Array
    values: Array
    counts: Array
    scatter: Array

    def take(self, index: Indices) -> Rows:
        return Rows(*(column[index] for column in self))


class Dataset:
    """A growing table. A finite domain never has more rows than it has points."""

    def __init__(self, dim: int) -> None:
        self.dim = dim
        self.repeats, self._scatter = 0, 0.0
        self._row_of: dict[bytes, int] = {}
        self._table = np.zeros((32, dim + 4))  # point, mean, successes, scatter, failures

    def __len__(self) -> int:
        return len(self._row_of)

    def add(self, point: Point, value: float | None) -> int:
        """Enter a value, or None for a failed evaluation, and return its row."""
        row = self._row_of.setdefault(_key(point), len(self._row_of))
        if row == len(self._table):
            self._table = np.concatenate([self._table, np.zeros_like(self._table)])
        mean, successes, scatter, failures = self._table[row, self.dim :].tolist()
        if value is None:
            failures += 1
        else:  # Welford's update, which survives a large offset in the values.
            successes += 1
            deviation = value - mean
            mean += deviation / successes
            scatter += deviation * (value - mean)
            self.repeats += successes > 1
            self._scatter += deviation * (value - mean)
        self._table[row, : self.dim] = point
        self._table[row, self.dim :] = mean, successes, scatter, failures
        return row

    def rows(self) -> Rows:
        """A copy, in which a point that has only ever failed has a count of 0."""
        points = self._table[: len(self), : self.dim].copy()
        return Rows(points, *self._table[: len(self), self.dim : -1].T.copy())

    def failures(self) -> Array:
        """How often each row has failed."""
        return self._table[: len(self), -1]

    def __contains__(self, point: Point) -> bool:
        return _key(point) in self._row_of

    @property
    def measured_noise(self) -> float:
        """The standard deviation that repeats of a point have shown; 0 without any."""
        return math.sqrt(max(self._scatter, 0.0) / max(self.repeats, 1))

    def keep(self, rows: Indices) -> None:
        kept = self._table[rows]
        self._table[:] = 0
        self._table[: len(kept)] = kept
        self._row_of = {_key(point): row for row, point in enumerate(kept[:, : self.dim])}


def _key(point: Point) -> bytes:
    return (point + 0.0).tobytes()  # Adding 0 turns -0.0 into 0.0.
