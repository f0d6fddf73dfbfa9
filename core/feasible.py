"""Which points an agent may recommend."""

import math

import numpy as np

from banditarium.arrays import Array, Point
from banditarium.tasks import Evaluation


class FeasiblePoints:
    """The points that have met the constraints at the target fidelity, and never broken one there.

    On a task without constraints it allows every point.
    """

    def __init__(self, has_constraints: bool) -> None:
        self._has_constraints = has_constraints
        self._values: dict[tuple[float, ...], float] = {}  # The best, or -inf once ruled out.

    def add(self, result: Evaluation) -> None:
        if result.failed or not result.is_at_target:
            return
        key = tuple(np.asarray(result.point).tolist())
        before = self._values.get(key, result.value)
        is_allowed = result.is_feasible and before > -math.inf
        self._values[key] = max(before, result.value) if is_allowed else -math.inf

    def best_of(self, points: Array, scores: Array) -> Point | None:
        """The allowed row with the highest score; or else the best allowed point seen; or None."""
        if self._has_constraints:
            allowed = {key: value for key, value in self._values.items() if value > -math.inf}
            rows = [row for row, point in enumerate(points.tolist()) if tuple(point) in allowed]
            if allowed and not rows:
                return np.array(max(allowed, key=allowed.__getitem__))
            points, scores = points[rows], scores[rows]
        return points[scores.argmax()] if len(points) else None
