"""Expected improvement."""

import math
from collections.abc import Sequence

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.repeats import Untried, emptiest, is_among, value_counts
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array, Point
from banditarium.blas import one_thread
from banditarium.tasks import Query

CROWDED = 0.25  # With this share of a space tried, the new points left are mostly poor ones.
FEWEST_TO_JUDGE = 20  # With fewer points, the fitted noise is mostly its prior.
NOTABLE_NOISE = 0.25  # Of the values' spread: more than a smooth function's misfit.
REDRAWS = 50  # So many fail only where nearly every point is taken.


class GPEI(GPAgent):
    """Play the point with the highest expected improvement, in logs (Ament et al., 2023).

    x_t = argmax log E[max(f(x) - best, 0)]

    `best` is the highest posterior mean at an evaluated point, since the values are noisy. A point
    is played again only where noise is expected.

    Under constraints it adds the log chance of being feasible, and `best` is among feasible points
    (Gardner et al., 2014). While there is none, it maximises that chance alone.
    """

    acquisition_name = "log expected improvement"
    models_constraints = True
    settles = True  # The improvement left at the best point shrinks, which sends it elsewhere.

    def setup(self) -> None:
        super().setup()
        self._designed = np.empty((0, self.task.dim))

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        query, bounds = super().suggest(pending), self.task.bounds
        if bounds is None or self.model.count < self._design_size:
            return query
        running = self._stacked(pending).points
        tried = np.concatenate([self.model.posterior.points, running])
        if not is_among(query.point[None], tried)[0] or self._expects_noise:
            return query
        # The model expects nothing of any new point, so it can only be corrected where it is blind.
        return Query(emptiest(bounds, self.model.sifted(), running, self.rng))

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        improvement = self.limits.improvement(posterior, pending)
        return self._unless_tried(improvement, pending)

    def _next_of(self, design: list[Point]) -> Point:
        """In a small space, a design can hold a point twice."""
        point, bounds = super()._next_of(design), self.task.bounds
        if bounds is None or not bounds.rounds:
            return point
        for _ in range(REDRAWS):
            if not is_among(bounds.snap(point[None]), self._designed)[0]:
                break
            point = super()._next_of([])
        self._designed = np.concatenate([self._designed, bounds.snap(point[None])])
        return point

    def _unless_tried(self, acquisition: Acquisition, pending: Array) -> Acquisition:
        """While many discrete points are new, one of them teaches more than a repeat would."""
        bounds = self.task.bounds
        if bounds is None or not bounds.rounds or self._stated_noise:
            return acquisition
        tried = self.model.sifted().tried(pending)
        share = len(tried) / math.prod(value_counts(bounds))
        if share >= 1 or (share > CROWDED and self._expects_noise):
            return acquisition
        return Untried(acquisition, tried)

    @property
    def _stated_noise(self) -> float | None:
        return self.task.prior.noise if self.noise is None and self.task.prior else self.noise

    @property
    def _expects_noise(self) -> bool:
        """By what is stated, or else by what repeats have shown, or else by the fit."""
        if self._stated_noise is not None:
            return self._stated_noise > 0
        if self.model.repeats:
            return self.model.measured_noise > 0
        posterior = self.model.posterior
        if len(posterior.points) < FEWEST_TO_JUDGE:
            return False
        return bool(0 < NOTABLE_NOISE * posterior.residuals.std() < posterior.prior.noise)
