"""Finding the point at which an acquisition is highest."""

from typing import Protocol

import numpy as np

from banditarium.agents import ties
from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.climbing import climb, inside
from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace

# With these, the median search ends within 0.2% of a dense one. More would cost time.
FAR_CANDIDATES = 96
NEAR_CANDIDATES = 40
ANCHORS = 5
CLIMBERS = 6
STEPS = 3
FIRST_STEP = 0.15  # In lengthscales.
_EACH_NEAR = np.arange(NEAR_CANDIDATES)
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
    """Scores many valid candidates, then climbs from the best few, all at once."""

    def __init__(self, bounds: SearchSpace, rng: np.random.Generator) -> None:
        self._bounds, self._dim, self._rng = bounds, len(bounds), rng
        self._summits = np.empty((0, self._dim))

    def __call__(self, acquisition: Acquisition, posterior: Posterior) -> Point:
        lengths = posterior.kernel.lengthscales(posterior.points.shape[1])[: self._dim]
        lengths = np.minimum(lengths, 2.0)
        candidates = self._candidates(posterior, lengths)
        scores = acquisition(candidates)
        # Half the climbers start far from the data, so that the best peak cannot take them all.
        far = scores[:FAR_CANDIDATES].argsort()[-CLIMBERS // 2 :]
        near = scores[FAR_CANDIDATES:].argsort()[-CLIMBERS // 2 :] + FAR_CANDIDATES
        starts = candidates[np.concatenate([far, near])]
        metric, steps = np.diag(lengths * lengths), STEPS + self._dim // 4
        summits, heights = climb(acquisition, starts, metric, steps, FIRST_STEP)
        if self._bounds.rounds:  # Rounding can undo a climb, so the starts compete again.
            summits = np.concatenate([self._bounds.snap(summits), starts])
            heights = acquisition(summits)
        self._summits = summits
        best: Point = summits[heights.argmax()]
        return self._walk(acquisition, best, heights.max()) if self._bounds.rounds else best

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

    def _candidates(self, posterior: Posterior, lengths: Array) -> Array:
        """Points anywhere; points near the best so far; and the last search's summits."""
        far = self._rng.uniform(-1, 1, (FAR_CANDIDATES, self._dim))
        anchors = self._worst_first(posterior)[-ANCHORS:, : self._dim]
        if not len(anchors):
            anchors = far[:ANCHORS]
        near = self._rng.standard_normal((NEAR_CANDIDATES, self._dim)) * (_RADII * lengths)
        if axes := list(self._bounds.categories):
            near[:, axes] = 0
        near += anchors.take(_EACH_NEAR, axis=0, mode="wrap")
        if axes:  # No category is nearer than another, so about one is drawn anew.
            is_drawn = self._rng.random((NEAR_CANDIDATES, len(axes))) < 1 / (len(axes) + 1)
            near[:, axes] = np.where(is_drawn, far[:NEAR_CANDIDATES, axes], near[:, axes])
        candidates = np.concatenate([far, inside(near), anchors, self._summits])
        return self._bounds.snap(candidates) if self._bounds.rounds else candidates
