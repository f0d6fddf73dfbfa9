"""The climb from the best point to the top of its peak, within a trust radius."""

import math

import numpy as np

from banditarium.agents.gp.boundary import along_boundary
from banditarium.agents.gp.failures import Sifted
from banditarium.agents.gp.limits import Limits
from banditarium.agents.gp.local_maximiser import maximise_nearby
from banditarium.agents.gp.local_model import LocalModel
from banditarium.agents.gp.repeats import Untried, is_among
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace

WIDEST = 0.25  # Of the box's diagonal. Longer steps are the global model's.
GROWTH, STRIDES = 1.1, 2.5  # After a gain the radius grows, to at least this many such steps.
# The radius's factor at each step, and the factor of sigma. When the end is near, no time is left
# to profit from what a long or bold step teaches.
SHRINK, FINAL_SHRINK = 0.93, 0.8
BOLDNESS, FINAL_BOLDNESS = 1.2, 0.6
USUAL_AXES, AXES_POWER = 5, 0.7  # More axes need more tries at each radius, but not in proportion.
VIEW = 4.0  # In radii. Points beyond would have the model explain other peaks.
FEWEST, FEWEST_PER_AXIS = 3, 2  # A slope and a curvature along each axis.
# Reasons to suspect noise, as shares of the relief: the fitted noise, and gains promised in vain.
SUSPICIOUS_NOISE, SUSPICIOUS_PROMISES = 0.02, 0.1
NOISY_REPEATS = 3  # The first two values can be close by chance.


class Ascent:
    """Maximises expected improvement under a `LocalModel`. Call `move_to` before each `step`.

    Attributes:
        promise: The gain expected of the last step, or the one that it made if that is more.
    """

    def __init__(
        self,
        bounds: SearchSpace,
        axes: list[int],
        rng: np.random.Generator,
        limits: Limits,
        checks_noise: bool,
    ) -> None:
        self._bounds, self._axes, self._rng = bounds, axes, rng
        self._limits, self._checks_noise = limits, checks_noise
        self._model = LocalModel(bounds, axes)
        self._radius = self._widest = WIDEST * 2 * math.sqrt(len(axes))
        self._centre, self._value = np.zeros(len(bounds)), -math.inf
        self._repeats, self._promised_in_vain = 0, 0.0
        self.promise = math.inf

    @property
    def relief(self) -> float:
        """How far the values around the best point typically lie below it."""
        return self._model.relief

    def move_to(self, point: Point, value: float) -> None:
        if value > self._value:
            stride = math.dist(point[self._axes], self._centre[self._axes])
            self._radius = min(max(GROWTH * self._radius, STRIDES * stride), self._widest)
            self.promise, self._promised_in_vain = max(self.promise, value - self._value), 0.0
        self._centre, self._value = point, value

    def step(self, data: Sifted, best: int, pending: Array, is_final: bool) -> Point | None:
        """A new point nearby; the best one again, to measure noise; or None if nothing is left."""
        model, self.promise = self._model, 0.0
        posterior = model.around_best(data, best, self._count_in_view(data.rows.points))
        if posterior is None:
            return None
        if self._should_repeat(data, posterior.prior.noise * model.unit):
            self._repeats, self.promise = self._repeats + 1, math.inf
            return self._centre
        tried = data.tried(pending)
        boldness = FINAL_BOLDNESS if is_final else BOLDNESS
        score = self._limits.improvement(posterior, pending, boldness)
        if self._bounds.rounds:
            score = Untried(score, tried)
        point, height = maximise_nearby(
            score, posterior.points, model.strides, self._radius, self._bounds, self._rng
        )
        if self._limits.models:
            walk = along_boundary(
                posterior, self._limits, self._centre, model.strides, self._radius
            )
            heights = score(points := self._bounds.snap(np.vstack([point, walk])))
            point, height = points[heights.argmax()], float(heights.max())
        pace = (USUAL_AXES / len(self._axes)) ** AXES_POWER
        self._radius *= (FINAL_SHRINK if is_final else SHRINK) ** pace
        if is_among(point[None], tried)[0]:
            return None
        self.promise = math.exp(height) * model.unit
        self._promised_in_vain += self.promise
        return point

    def _count_in_view(self, points: Array) -> int:
        offsets = (points - self._centre)[:, self._axes]
        count = np.count_nonzero(np.vecdot(offsets, offsets) < (VIEW * self._radius) ** 2)
        return max(int(count), FEWEST + FEWEST_PER_AXIS * len(self._centre))

    def _should_repeat(self, data: Sifted, fitted_noise: float) -> bool:
        is_suspect = self._checks_noise and (
            fitted_noise > SUSPICIOUS_NOISE * self.relief
            or self._promised_in_vain > SUSPICIOUS_PROMISES * self.relief
        )
        return is_suspect and self._repeats < (NOISY_REPEATS if data.rows.scatter.any() else 1)
