"""Averaging noise away at a cheap fidelity, for as long as noise is its only known error."""

import math

import numpy as np
from scipy.linalg import orth

from banditarium.agents.gp.acquisition import CappedBound
from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.search.audition import FEWEST_PAIRS
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array, Point

WIDTH = 6.0  # Narrower than a search's own: far down a peak, a model's misfit outweighs the noise.
REPEAT_PER = 100  # One more repeat for so many results. They share a row, so the model stays small.
RETEST_GROWTH = 1.25
QUIETEST_TARGET = 0.25  # Of the fidelity's noise. A quieter one can measure what the trend cannot.
SIGNIFICANT = 4.0  # Standard deviations. The test is made again and again, and its tail is long.


class Survey:
    """Plays the flanks of the highest peak that an agent has found, each point several times.

    Args:
        agent: It holds the results at the cheap fidelity.
        target: A model of the results at the target.
    """

    def __init__(self, agent: GPAgent, target: GaussianProcess) -> None:
        self._agent, self._target = agent, target
        self._repeats: list[Point] = []
        self._repeats_before: int | None = None  # The model's, when this first asked for one.
        self._is_faithful, self._tested = False, 0

    @property
    def noise(self) -> float:
        """At the cheap fidelity: as stated, or else as repeats have shown."""
        return self._agent.noise or self._agent.model.measured_noise

    def is_faithful(self) -> bool:
        """Whether the fidelity is noisy, and the target differs from it by no more than that."""
        cheap, target, noise = self._agent.model, self._target, self.noise
        if noise and cheap.count and target.count > RETEST_GROWTH * self._tested:
            self._tested, data = target.count, target.sifted()
            self._is_faithful = data.successes >= FEWEST_PAIRS and noise_hides_bias(
                cheap, data.rows.take(np.arange(data.successes)), noise
            )
        return self._is_faithful and (not target.repeats or self.target_is_as_noisy)

    @property
    def target_is_as_noisy(self) -> bool:
        """About as noisy as the fidelity, by what is stated or what repeats have shown."""
        return (self._agent.noise or self._target.measured_noise) > QUIETEST_TARGET * self.noise

    def suggest(self, running: Array) -> Point:
        if not self._repeats:
            model = self._agent.model
            flanks = CappedBound(model.posterior.hallucinate(running), WIDTH)
            point = self._agent.maximiser(flanks, model.posterior)
            # A run can forbid repeats, and then plays random points in their place.
            is_forbidden = model.repeats == self._repeats_before
            self._repeats = [point] * (1 if is_forbidden else 1 + model.count // REPEAT_PER)
            if len(self._repeats) > 1 and self._repeats_before is None:
                self._repeats_before = model.repeats
        return self._repeats.pop()


def noise_hides_bias(cheap: GaussianProcess, target: Rows, noise: float) -> bool:
    """Whether the target's values are a linear function of a model's mean, but for noise.

    It is the score test for a variance component (Lin, 1997): a bias leaves residuals that are
    large, and alike where the points are near.
    """
    means, stds = cheap.predict(target.points)
    # A model that is less sure than one evaluation would make it is no excuse for a residual.
    weights = 1 / np.sqrt(noise**2 / target.counts + np.minimum(stds, noise) ** 2)
    line = orth(weights[:, None] * np.column_stack([np.full(len(means), noise), means - means[0]]))
    off_line = weights * (np.eye(len(means)) - line @ line.T)
    residuals = off_line @ (target.values - target.values[0])
    covariances = cheap.posterior.kernel(target.points, target.points)
    likeness = off_line @ covariances @ off_line.T
    expected, deviation = likeness.trace(), math.sqrt(2) * np.linalg.norm(likeness)
    return bool(residuals @ likeness @ residuals <= expected + SIGNIFICANT * deviation)
