"""The exact GP posterior under fixed hyperparameters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.agents.gp.root import Root
from banditarium.arrays import Array, Point
from banditarium.kernels import Kernel
from banditarium.kernels.base import Draw
from banditarium.tasks import Prior

FEATURES_PER_AXIS, FEWEST_FEATURES, MOST_FEATURES = 24, 128, 256
MOST_HALLUCINATED = 1_000  # Their cost is cubic, so an even sample stands in for more.

MomentPullback: TypeAlias = Callable[[Array | float, Array | float], Array]
"""Maps (a, b), each a number or of shape (m, 1), to the gradient of a * mean + b * std, (m, d)."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """An immutable belief: `observe` and `hallucinate` return a new one, in O(n^2).

    Attributes:
        points: The distinct inputs, (n, d).
        residuals: Their mean values, less the prior mean.
        counts: How many values each mean rests on.
        root: Of inv(K + noise^2 / counts).
    """

    prior: Prior
    points: Array
    residuals: Array
    counts: Array
    root: Root

    @classmethod
    def build(cls, prior: Prior, points: Array, values: Array, counts: Array) -> Posterior:
        covariance = with_diagonal(prior.kernel(points, points), prior.noise**2 / counts)
        return cls(prior, points, values - prior.mean, counts, Root.of(inverse_root(covariance)))

    @property
    def kernel(self) -> Kernel:
        return self.prior.kernel

    @cached_property
    def weights(self) -> Array:
        """The mean is the prior mean plus k(x, points) @ weights."""
        return self._solve(self.residuals)

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the noiseless function."""
        shift, std, _ = self.moments()(points)
        return self.prior.mean + shift, std

    def moments(self) -> Callable[[Array], tuple[Array, Array, MomentPullback]]:
        """A function for the mean less the prior mean, the deviation, and their gradients.

        Leaving out the prior mean keeps a large offset from swamping small differences.
        """
        basis, weights, root = self.kernel.centred_on(self.points), self.weights, self.root
        # Rounding can push a tiny variance below zero.
        smallest = 1e-6 * self.prior.noise**2 / self.counts.max(initial=1.0)

        def at(points: Array) -> tuple[Array, Array, MomentPullback]:
            covariances, pullback = basis(points)
            variance, variance_gradient = self.kernel.diagonal(points)
            explained = root.whiten(covariances)
            std = np.sqrt(np.maximum(variance - np.vecdot(explained, explained), smallest))

            def gradient(of_mean: Array | float, of_std: Array | float) -> Array:
                share = of_std / std[:, None]
                result = pullback(of_mean * weights - share * root.weigh(explained))
                if not isinstance(variance_gradient, float):
                    result += share / 2 * variance_gradient
                return result

            return covariances @ weights, std, gradient

        return at

    def covariance(self, points: Array, others: Array | None = None) -> Array:
        others = points if others is None else others
        left, right = (
            self.root.whiten(self.kernel(part, self.points)) for part in (points, others)
        )
        return self.kernel(points, others) - left @ right.T

    def fitted(self) -> Array:
        """The mean at `points`, less the prior mean."""
        return self.residuals - self.prior.noise**2 / self.counts * self.weights

    def sample(self, rng: np.random.Generator, features: int | None = None) -> Sample:
        """A whole function, by Matheron's rule: a prior draw, corrected exactly by the data."""
        dim = self.points.shape[1]
        # Fresh features in every sample keep its mean and covariance exact, however few they are.
        features = features or min(max(FEATURES_PER_AXIS * dim, FEWEST_FEATURES), MOST_FEATURES)
        draw = self.kernel.draw(rng, dim, features, np.float32)
        noise = self.prior.noise * rng.standard_normal(len(self.counts)) / np.sqrt(self.counts)
        misfit = self.residuals - noise - draw(self.points)
        return Sample(draw, Draw(self.kernel.centred_on(self.points), self._solve(misfit)))

    def observe(self, row: int, point: Point, value: float) -> Posterior:
        """With one more value, at an existing row or, if `row` is one past the last, a new one."""
        if row == len(self.points):
            return self._extended(point[None], np.array([value - self.prior.mean]))
        residuals, counts = self.residuals.copy(), self.counts.copy()
        counts[row] += 1
        residuals[row] += (value - self.prior.mean - residuals[row]) / counts[row]
        change = self.prior.noise**2 * (1 / counts[row] - 1 / self.counts[row])  # Less noise.
        root = self.root.with_change(row, change)
        return Posterior(self.prior, self.points, residuals, counts, root)

    def hallucinate(self, points: Array, deviations: float = 0.0) -> Posterior:
        """As if the points had returned their posterior mean: the same mean, less variance.

        Args:
            deviations: Add this many standard deviations to what they return.
        """
        if not len(points):
            return self
        points = points[:: (len(points) - 1) // MOST_HALLUCINATED + 1]
        if not deviations:
            return self._extended(points, self.kernel(points, self.points) @ self.weights)
        mean, std, _ = self.moments()(points)
        return self._extended(points, mean + deviations * std)

    def with_rows(self, points: Array, values: Array, counts: Array) -> Posterior:
        """With further distinct points, each with the mean of so many values."""
        return self._extended(points, values - self.prior.mean, counts) if len(points) else self

    def _extended(self, points: Array, residuals: Array, counts: Array | float = 1.0) -> Posterior:
        old, new, noise = len(self.points), len(points), self.prior.noise**2 / counts
        everywhere = np.concatenate([self.points, points])
        covariances = self.kernel(points, everywhere)
        explained = self.root.whiten(covariances[:, :old])
        unexplained = covariances[:, old:] - explained @ explained.T
        if new == 1:  # A negative variance shows how large the rounding errors are.
            corner = 1 / np.sqrt(np.abs(unexplained) + noise)
        else:
            floor = noise - min(unexplained.diagonal().min(), 0)
            corner = inverse_root(with_diagonal(unexplained, floor), covariances[:, old:].max())
        root = self.root.extended(-corner @ self.root.weigh(explained), corner)
        counts = np.concatenate([self.counts, np.full(new, counts)])
        residuals = np.concatenate([self.residuals, residuals])
        return Posterior(self.prior, everywhere, residuals, counts, root)

    def _solve(self, vector: Array) -> Array:
        return self.root.weigh(self.root.whiten(vector))


@dataclass(frozen=True)
class Sample:
    """One function from a posterior, less the prior mean."""

    prior_draw: Draw
    correction: Draw

    def __call__(self, points: Array) -> Array:
        return self.prior_draw(points) + self.correction(points)

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        prior, prior_gradient = self.prior_draw.with_gradient(points)
        correction, gradient = self.correction.with_gradient(points)
        return prior + correction, prior_gradient + gradient
