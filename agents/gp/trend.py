"""A kernel for an unknown multiple of a known function."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from banditarium.agents.gp.model import GaussianProcess
from banditarium.arrays import Array
from banditarium.kernels.base import Basis, Draw, Kernel, Pullback, Sensitivity

# The least noise, as a share of the variance. A closer fit has huge weights, whose rounding errors
# would be more than the noise in a model that is built on it.
BLUR = 1e-7
BIAS = 0.5  # Relative to the trend's variance. It must cover the trend's own errors too.


@dataclass(frozen=True)
class Trend(Kernel):
    """k(a, b) = variance * m(a) * m(b), where m = shape - centre.

    With a cheap fidelity's mean as the shape, and another kernel added for what that misses, it is
    the model of Kennedy and O'Hagan (2000).

    Attributes:
        bias: The variance to expect of that other kernel.
    """

    shape: Draw
    centre: float
    variance: float
    bias: float

    @classmethod
    def of(cls, model: GaussianProcess, points: Array, bias: float = BIAS) -> Self:
        """A model's mean, scaled to vary by about 1 over these points, or else over its own."""
        prior = model.posterior.prior
        blur = math.sqrt(BLUR * float(np.mean(prior.kernel.diagonal(points)[0])))
        posterior = model.under(prior._replace(noise=max(prior.noise, blur)))
        shape = Draw(posterior.kernel.centred_on(posterior.points), posterior.weights)
        heights = shape(points)
        variance = heights.var() or shape(posterior.points).var() or 1.0
        return cls(shape, float(heights.mean()), float(1 / variance), bias)

    def centred_on(self, points: Array) -> Basis:
        return self._times(self.variance * (self.shape(points) - self.centre))

    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        return self._times(np.full(count, math.sqrt(self.variance)))

    def _times(self, factors: Array) -> Basis:
        def basis(points: Array) -> tuple[Array, Pullback]:
            values, pullback = self.shape.basis(points)
            weights = self.shape.weights
            heights = values @ weights - self.centre
            return (
                heights[:, None] * factors,
                lambda outer: np.reshape(outer @ factors, (-1, 1)) * pullback(weights),
            )

        return basis

    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        heights, slopes = self.shape.with_gradient(points)
        heights = heights - self.centre
        return self.variance * heights**2, 2 * self.variance * heights[:, None] * slopes

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        values = self(points, points)
        return values, lambda matrix, vector: ((matrix * values) @ vector)[:, None]

    @property
    def log_parameters(self) -> Array:
        return np.log([self.variance])

    def with_log_parameters(self, theta: Array) -> Kernel:
        return replace(self, variance=math.exp(theta[0]))

    def lengthscales(self, dim: int) -> Array:
        return np.full(dim, np.inf)

    def check(self, dim: int) -> None:
        """Its shape was fitted to such points."""
