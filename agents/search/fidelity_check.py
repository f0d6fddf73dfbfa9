"""Whether cheap queries help to predict the target."""

import math

import numpy as np

from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.warp import Warp
from banditarium.arrays import Point

FEWEST_TARGET_VALUES = 5  # With fewer, a GP of the target alone forecasts nothing.
LEAD_NEEDED = 1.5  # Odds of 4.5 to 1.
LEAD_LIMITS = -3.0, 8.0  # So that the verdict can still change.


class FidelityCheck:
    """Compares two forecasts of each target value: with the cheap queries, and without them.

    Fidelities that mislead, or say nothing, spoil the joint model's hyperparameters too, so that
    model cannot be left to notice by itself.

    Attributes:
        alone: A GP of the target's values, which the agent keeps up to date.
        lead: How far the first forecast is ahead, in log density.
    """

    def __init__(self, alone: GaussianProcess) -> None:
        self.alone, self.lead = alone, 0.0

    @property
    def passes(self) -> bool:
        return self.lead > LEAD_NEEDED

    def score(self, model: GaussianProcess, inputs: Point, value: float) -> None:
        """Call with a target value that neither model has seen."""
        joint, alone = model.posterior, self.alone.posterior
        if len(alone.points) >= FEWEST_TARGET_VALUES:
            without = _forecast_density(self.alone, inputs[: self.alone.dim], value)
        elif joint.residuals.any():  # Then the rival only knows how large values tend to be.
            spread = math.hypot(joint.residuals.std(), joint.prior.noise)
            without = _log_density(
                model.warp, value, joint.prior.mean + joint.residuals.mean(), spread
            )
        else:
            return
        lead = self.lead + _forecast_density(model, inputs, value) - without
        self.lead = min(max(lead, LEAD_LIMITS[0]), LEAD_LIMITS[1])


def _forecast_density(model: GaussianProcess, point: Point, value: float) -> float:
    (mean,), (std,) = model.posterior.predict(point[None])
    return _log_density(model.warp, value, mean, math.hypot(std, model.posterior.prior.noise))


def _log_density(warp: Warp, value: float, mean: float, scale: float) -> float:
    """Student's t with 3 degrees of freedom, so that one surprise does not settle the matter.

    It is in the value's own units, since the two models may warp it differently.
    """
    warped = -math.log(scale) - 2 * math.log1p(((warp(value) - mean) / scale) ** 2 / 3)
    return warped + float(warp.log_slopes(np.array([value]))[0])
