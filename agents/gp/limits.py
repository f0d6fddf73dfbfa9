"""What a search has learned of its constraints."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx, log_ndtr

from banditarium.agents.gp.acquisition import Acquisition, LogExpectedImprovement, OfMoments
from banditarium.agents.gp.failures import Sifted
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Array, Indices
from banditarium.tasks import Evaluation


class Limits:
    """A GP of each constraint's slack, which is the constraint negated. There may be none."""

    def __init__(self, models: Sequence[GaussianProcess]) -> None:
        self.models = models
        self._is_met: dict[bytes, bool] = {}

    @property
    def has_data(self) -> bool:
        return bool(self._is_met)

    def record(self, result: Evaluation) -> None:
        """Take a result that has a value."""
        if not self.models:
            return
        point = np.asarray(result.point, float) + 0.0  # Adding 0 turns -0.0 into 0.0.
        self._is_met[point.tobytes()] = result.is_feasible and self._is_met.get(
            point.tobytes(), True
        )
        for model, constraint in zip(self.models, result.constraints, strict=True):
            if not math.isnan(constraint):
                model.record(point, -float(constraint))

    def are_met(self, points: Array) -> NDArray[np.bool_]:
        """For each point, whether it has been seen to be feasible, and never otherwise."""
        return np.array([self._is_met.get(row.tobytes(), False) for row in points + 0.0], bool)

    def feasible_rows(self, data: Sifted) -> Indices:
        rows = np.arange(data.successes)
        return rows[self.are_met(data.rows.points[rows])] if self.models else rows

    def slacks(self, pending: Array) -> list[tuple[Posterior, float]]:
        """Each belief, and the level above which it is met, both less its prior mean."""
        return [
            (model.posterior.hallucinate(pending), model.warp(0.0) - model.posterior.prior.mean)
            for model in self.models
        ]

    def improvement(
        self, posterior: Posterior, pending: Array, boldness: float = 1.0
    ) -> Acquisition:
        """Expected improvement times the chance of being feasible, in logs (Gardner et al., 2014).

        The improvement is over the best feasible point. While there is none, the chance alone.
        """
        if not self.models:
            return LogExpectedImprovement.over_best(posterior, pending, boldness)
        chances: list[Acquisition] = [LogChance(*slack) for slack in self.slacks(pending)]
        means = posterior.fitted()[self.are_met(posterior.points)]
        if len(pending):  # A running point is taken to return its means.
            hopeful = pending[np.min([chance(pending) for chance in chances], 0) > math.log(0.5)]
            means = np.append(means, posterior.moments()(hopeful)[0])
        if not len(means):
            return Total(chances)
        gain = LogExpectedImprovement(posterior.hallucinate(pending), means.max(), boldness)
        return Total([gain, *chances])


class LogChance(OfMoments):
    """log P(f >= level) = log Phi((mu - level) / sigma)"""

    def __init__(self, posterior: Posterior, level: float) -> None:
        super().__init__(posterior)
        self.level = level

    def rule(self, mean: Array, std: Array) -> tuple[Array, Array, Array]:
        u = (mean - self.level) / std
        # phi(u) / Phi(u), in a form that neither underflows nor overflows.
        slope = math.sqrt(2 / math.pi) / erfcx(np.minimum(u, 20.0) / -math.sqrt(2)) / std
        return log_ndtr(u), slope[:, None], (-u * slope)[:, None]


class Total:
    """The sum of several acquisitions."""

    def __init__(self, parts: list[Acquisition]) -> None:
        self._parts = parts

    def __call__(self, points: Array) -> Array:
        total: Array = np.add.reduce([part(points) for part in self._parts])
        return total

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        scores, gradients = zip(*(part.with_gradient(points) for part in self._parts), strict=True)
        return np.add.reduce(scores), np.add.reduce(gradients)
