"""The task of maximising a function over a box."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Array, Observation
from banditarium.errors import ActionError
from banditarium.ranges import Coordinates
from banditarium.tasks.base import Evaluation, Task


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxTask(Task):
    """A continuous bandit, and the base of the families that add fidelities or workers to it."""

    family: ClassVar[str] = "continuous"

    bounds: Coordinates

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        point = self.bounds.snap(np.asarray(action).reshape(-1))
        return [Evaluation(point, float(next_obs["value"][0]), failed=bool(next_obs["failed"][0]))]

    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        return clipped("point", point, self.dim).astype(np.float32)

    def to_natural(self, point: ArrayLike) -> Array:
        """The point in the problem's own units. A whole action or a stack of points works too."""
        points = np.atleast_1d(np.asarray(point, dtype=np.float64))
        if points.shape[-1] not in (self.dim, self.dim + self.fidelity_dim):
            raise ActionError(f"a point has {self.dim} coordinates, got {point!r}")
        return self.bounds.decode(points[..., : self.dim])


def clipped(name: str, coordinates: ArrayLike, size: int) -> Array:
    """A flat copy within [-1, 1]."""
    flat = np.asarray(coordinates, dtype=np.float64).reshape(-1)
    if flat.size != size or np.isnan(flat).any():
        raise ActionError(f"a {name} must be {size} numbers, got {coordinates!r}")
    return np.minimum(np.maximum(flat, -1.0), 1.0)
