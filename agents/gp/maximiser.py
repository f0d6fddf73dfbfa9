"""Finding the point at which an acquisition is highest."""

import math
from typing import Protocol

import numpy as np

from banditarium.agents import ties
from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.climbing import climb, inside
from banditarium.agents.gp.posterior import Posterior, Sample
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace

# With these, the median search ends within 0.2% of a dense one. More would cost time.
FAR_CANDIDATES = 96
NEAR_CANDIDATES = 40
ANCHORS = 5
CLIMBERS = 6
STEPS = 3
FIRST_STEP, SHORTEST_STEP = 0.15, 1e-6  # In lengthscales.
FULL_SEARCHES, LEAST_EFFORT = 128, 1 / 8
_RADII = np.geomspace(0.01, 0.5, NEAR_CANDIDATES)[:, None]  # In lengthscales.


class Maximiser(Protocol):
    def __call__(self, acquisition: Acquisition, posterior: Posterior) -> Point:
        """The point with the highest score. The posterior says where to look, and how closely."""


class BestArm:
    """Scores every arm."""

    def __init__(self, features: Array, rng: np.random.Generator) -> None:
        self._features, self._rng = features, rng

    def __call__(self, acquisition: Acquisition, posterior: Posterior) -> Point:
        best: Point = self._features[ties.argmax(acquisition(self._features), self._rng)]
        return best


class Climber:
    """Scores many valid candidates, then climbs from the best few, all at once.

    Late in a run each score costs much, and each result changes little. So a search then does a
    share of the work, and carries on from the summits and the stride of those before it.

    Attributes:
        steps: Of a full climb. With none, discrete values still change one at a time.
        leaps: A column of distances from the best point, each of which gives one more candidate.
    """

    def __init__(self, bounds: SearchSpace, rng: np.random.Generator) -> None:
        has_slopes = len(bounds.categories) < len(bounds)
        self.steps = STEPS + len(bounds) // 4 if has_slopes else 0
        self.leaps = np.empty((0, 1))
        self._bounds, self._dim, self._rng = bounds, len(bounds), rng
        self._summits = np.empty((0, self._dim))
        self._searches, self._stride = 0, FIRST_STEP

    def __call__(self, acquisition: Acquisition, posterior: Posterior) -> Point:
        lengths = posterior.kernel.lengthscales(posterior.points.shape[1])[: self._dim]
        lengths = np.minimum(lengths, 2.0)
        effort = self._effort(acquisition, posterior)
        far, near = self._candidates(posterior, lengths, effort)
        candidates = np.concatenate([far, near])
        if self._bounds.rounds:
            candidates = self._bounds.snap(candidates)
        scores, split = acquisition(candidates), len(far)
        # Half the climbers start far from the data, so that the best peak cannot take them all.
        half = math.ceil(effort * CLIMBERS / 2)
        chosen = scores[:split].argsort()[-half:], scores[split:].argsort()[-half:] + split
        best_few = np.concatenate(chosen)
        summits, heights = candidates[best_few], scores[best_few]
        if self.steps:
            summits, heights = self._climb(acquisition, summits, lengths, effort)
        self._summits = np.concatenate([summits, self._summits])[: max(len(summits), CLIMBERS)]
        self._searches += 1
        best: Point = summits[heights.argmax()]
        return self._walk(acquisition, best, heights.max()) if self._bounds.rounds else best

    def _climb(
        self, acquisition: Acquisition, starts: Array, lengths: Array, effort: float
    ) -> tuple[Array, Array]:
        steps, half = math.ceil(max(effort, 0.5) * self.steps), len(starts) // 2
        strides = FIRST_STEP if effort == 1 else np.repeat([FIRST_STEP, self._stride], half)
        summits, heights = climb(acquisition, starts, np.diag(lengths * lengths), steps, strides)
        # The next first step near the best: twice this climb, or shorter if it gained nothing.
        moved = math.hypot(*((summits[-1] - starts[-1]) / lengths).tolist())
        self._stride = min(max(2 * moved or self._stride / 4, SHORTEST_STEP), FIRST_STEP)
        if self._bounds.rounds:  # Rounding can undo a climb, so the starts compete again.
            summits = np.concatenate([self._bounds.snap(summits), starts])
            heights = acquisition(summits)
        return summits, heights

    def _effort(self, acquisition: Acquisition, posterior: Posterior) -> float:
        """The share of a full search to make."""
        age = min(self._searches, len(posterior.points))
        # A sample is cheap to score, and owes nothing to the one before.
        if age <= FULL_SEARCHES or isinstance(acquisition, Sample):
            return 1.0
        return max((FULL_SEARCHES / age) ** 2, LEAST_EFFORT)  # A score costs n^2.

    def _walk(self, acquisition: Acquisition, point: Point, height: float) -> Point:
        """Change one discrete value at a time, since gradients see no other category."""
        for _ in range(STEPS):
            neighbours = self._bounds.neighbours(point)
            heights = acquisition(neighbours)
            if heights.max(initial=-np.inf) <= height:
                break
            point, height = neighbours[heights.argmax()], heights.max()
        return point

    def _worst_first(self, posterior: Posterior) -> Array:
        return posterior.points[posterior.fitted().argsort()]

    def _candidates(
        self, posterior: Posterior, lengths: Array, effort: float
    ) -> tuple[Array, Array]:
        """Points anywhere or a leap from the best; and points near it, with the last summits."""
        far = self._rng.uniform(-1, 1, (math.ceil(effort * FAR_CANDIDATES), self._dim))
        anchors = self._worst_first(posterior)[-ANCHORS:, : self._dim]
        if not len(anchors):
            anchors = far[:ANCHORS]
        radii, leaps = _RADII[:: math.ceil(1 / effort)], self.leaps[:: math.ceil(1 / effort)]
        leaps = anchors[-1] + self._rng.standard_normal((len(leaps), self._dim)) * leaps
        near = self._rng.standard_normal((len(radii), self._dim)) * (radii * lengths)
        if axes := list(self._bounds.categories):
            near[:, axes] = 0
        near += anchors.take(np.arange(len(near)), axis=0, mode="wrap")
        if axes:  # No category is nearer than another, so about one is drawn anew.
            is_drawn = self._rng.random((len(near), len(axes))) < 1 / (len(axes) + 1)
            near[:, axes] = np.where(is_drawn, far[: len(near), axes], near[:, axes])
        best = anchors[-math.ceil(effort * ANCHORS) :]
        return np.concatenate([far, inside(leaps)]), np.concatenate(
            [inside(near), best, self._summits]
        )
