"""Expected improvement."""

import math

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition, LogExpectedImprovement
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.repeats import Untried, is_among, value_counts
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array, Point

REDRAWS = 50  # So many fail only where nearly every point is taken.


class GPEI(GPAgent):
    """Play the point with the highest expected improvement, in logs (Ament et al., 2023).

    x_t = argmax log E[max(f(x) - best, 0)]

    `best` is the highest posterior mean at an evaluated point, since the values are noisy.
    """

    acquisition_name = "log expected improvement"

    def setup(self) -> None:
        super().setup()
        self._designed = np.empty((0, self.task.dim))

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        improvement = LogExpectedImprovement.over_best(posterior, pending)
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
        """Without noise, a discrete value that is tried again teaches nothing."""
        bounds, prior, model = self.task.bounds, self.task.prior, self.model
        is_noisy = self.noise or (prior and prior.noise) or model.measured_noise
        if bounds is None or not bounds.rounds or is_noisy:
            return acquisition
        tried = np.concatenate([model.sifted().rows.points, model.sifted().accidents, pending])
        is_exhausted = len(tried) >= math.prod(value_counts(bounds))
        return acquisition if is_exhausted else Untried(acquisition, tried)
