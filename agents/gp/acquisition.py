"""Functions that score points by how much they promise. Each leaves out the prior mean."""

import math
from abc import ABC, abstractmethod
from typing import Protocol, Self

import numpy as np
from scipy.special import erfcx

from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Array

SURE = 10.0  # In standard deviations.


class Acquisition(Protocol):
    def __call__(self, points: Array) -> Array:
        """The scores, (m,), of points (m, d)."""

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The scores and their gradients, (m, d)."""


class OfMoments(ABC):
    """An acquisition that depends on a point only through the posterior's mean and deviation."""

    def __init__(self, posterior: Posterior) -> None:
        self._moments = posterior.moments()

    @abstractmethod
    def rule(self, mean: Array, std: Array) -> tuple[Array, Array | float, Array | float]:
        """The scores, and their derivatives in the mean and the deviation, as numbers or (m, 1)."""

    def __call__(self, points: Array) -> Array:
        mean, std, _ = self._moments(points)
        return self.rule(mean, std)[0]

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        mean, std, gradient = self._moments(points)
        scores, of_mean, of_std = self.rule(mean, std)
        return scores, gradient(of_mean, of_std)


class UpperBound(OfMoments):
    """mu + width * sigma"""

    def __init__(self, posterior: Posterior, width: float) -> None:
        super().__init__(posterior)
        self.width = width

    def rule(self, mean: Array, std: Array) -> tuple[Array, float, float]:
        return mean + self.width * std, 1.0, self.width


class CappedBound(OfMoments):
    """mu + width * s, where s is sigma while that is below the noise, and never above the noise.

    An upper bound this wide would never leave the unknown. This one plays a noisy peak's flanks,
    which say where its top is, as the top itself cannot.
    """

    def __init__(self, posterior: Posterior, width: float) -> None:
        super().__init__(posterior)
        self.width, self._noise = width, posterior.prior.noise

    def rule(self, mean: Array, std: Array) -> tuple[Array, float, Array]:
        share = self._noise / np.hypot(std, self._noise)
        return mean + self.width * std * share, 1.0, (self.width * share**3)[:, None]


class LogExpectedImprovement(OfMoments):
    """log E[max(f - incumbent, 0)] = log sigma + log(phi(u) + u Phi(u)), u = (mu - best) / sigma

    The logarithm keeps a slope where the improvement itself underflows (Ament et al., 2023).
    `boldness` multiplies sigma.
    """

    def __init__(self, posterior: Posterior, incumbent: float, boldness: float = 1.0) -> None:
        super().__init__(posterior)
        self.incumbent, self.boldness = incumbent, boldness

    @classmethod
    def over_best(cls, posterior: Posterior, pending: Array, boldness: float = 1.0) -> Self:
        """Over the highest mean at a point that was evaluated, or is running and returns it."""
        posterior = posterior.hallucinate(pending)
        best = posterior.fitted().max() if len(posterior.points) else 0.0
        return cls(posterior, float(best), boldness)

    def rule(self, mean: Array, std: Array) -> tuple[Array, Array, Array]:
        lead = mean - self.incumbent
        # Farther above, sigma makes no difference, and erfcx would overflow.
        std = np.maximum(self.boldness * std, lead / SURE)
        minus_v = lead / std * -math.sqrt(0.5)
        # In units of phi(u), which would underflow. Far below, the sum cancels to nothing, and its
        # asymptote takes over.
        mass = erfcx(minus_v) * math.sqrt(math.pi / 2)
        half_square = minus_v * minus_v
        gain = np.where(minus_v < 1e4, std + lead * mass, std / (2 * half_square + 3))
        scores = np.log(gain / math.sqrt(2 * math.pi)) - half_square
        return scores, (mass / gain)[:, None], (self.boldness / gain)[:, None]


class Lowest:
    """The lowest of several acquisitions, each raised by an offset."""

    def __init__(self, parts: list[Acquisition], offsets: list[float]) -> None:
        self._parts, self._offsets = parts, np.array(offsets)[:, None]

    def __call__(self, points: Array) -> Array:
        lowest: Array = np.min([part(points) for part in self._parts] + self._offsets, axis=0)
        return lowest

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        results = [part.with_gradient(points) for part in self._parts]
        scores = np.array([score for score, _ in results]) + self._offsets
        lowest = scores.argmin(axis=0), np.arange(len(points))
        return scores[lowest], np.array([gradient for _, gradient in results])[lowest]


class AtTarget:
    """An acquisition over point and fidelity, seen at the target fidelity."""

    def __init__(self, acquisition: Acquisition, fidelity_dim: int) -> None:
        self._acquisition, self._fidelity_dim = acquisition, fidelity_dim

    def __call__(self, points: Array) -> Array:
        return self._acquisition(at_target(points, self._fidelity_dim))

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        scores, gradients = self._acquisition.with_gradient(at_target(points, self._fidelity_dim))
        return scores, gradients[:, : points.shape[1]]


def at_target(points: Array, fidelity_dim: int) -> Array:
    inputs = np.ones((len(points), points.shape[1] + fidelity_dim))
    inputs[:, : points.shape[1]] = points
    return inputs
