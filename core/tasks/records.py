"""What an agent asks for, and what it gets back. All coordinates are in [-1, 1]."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from banditarium.arrays import Array, Point

NO_FIDELITY: Array = np.empty(0)
NO_CONSTRAINTS: Array = np.empty(0)


class Query(NamedTuple):
    """A point to evaluate. Without a fidelity it is at the target."""

    point: Point
    fidelity: Array | None = None


class Evaluation(NamedTuple):
    """One result, at the point and fidelity really evaluated. A higher value is better.

    `constraints` are met where they are at most 0. Those of a failure are 0, and say nothing. One
    that an Optuna trial never set is NaN, and counts as met.
    """

    point: Point
    value: float
    fidelity: Array = NO_FIDELITY
    failed: bool = False
    constraints: Array = NO_CONSTRAINTS

    @property
    def is_feasible(self) -> bool:
        """Whether it has a value, and meets every constraint."""
        if self.failed or not math.isfinite(self.value):
            return False
        return not any(constraint > 0 for constraint in self.constraints)

    @property
    def is_at_target(self) -> bool:
        """Always true without fidelities."""
        return not len(self.fidelity) or bool(self.fidelity.min() == 1)


class Queries(Sequence[Query]):
    """Many queries as the rows of one array, since thousands may be running.

    Attributes:
        inputs: Each point followed by its fidelity, (n, dim + fidelity_dim).
    """

    def __init__(self, inputs: Array, dim: int) -> None:
        self.inputs, self._dim = inputs, dim

    @classmethod
    def of(cls, queries: Sequence[Query], dim: int, fidelity_dim: int) -> Self:
        """These queries as one array. One without a fidelity gets the target's."""
        if isinstance(queries, cls):
            return queries
        inputs = np.ones((len(queries), dim + fidelity_dim))
        for row, (point, fidelity) in zip(inputs, queries, strict=True):
            row[:dim] = point
            if fidelity is not None and len(fidelity):
                row[dim:] = fidelity
        return cls(inputs, dim)

    @property
    def points(self) -> Array:
        """Of shape (n, dim)."""
        return self.inputs[:, : self._dim]

    @property
    def fidelities(self) -> Array:
        """Of shape (n, fidelity_dim)."""
        return self.inputs[:, self._dim :]

    def at_target(self) -> Self:
        """Without the cheaper ones."""
        return type(self)(self.inputs[(self.fidelities == 1).all(axis=1)], self._dim)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return type(self)(self.inputs[index], self._dim)
        fidelity = self.fidelities[index]
        return Query(self.points[index], fidelity if len(fidelity) else None)
