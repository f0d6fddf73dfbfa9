"""A GP whose cost stops growing with its data, for games, where no result may be forgotten."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dpstrf

from banditarium.agents.gp.dataset import Dataset, Rows
from banditarium.agents.gp.learner import REFIT_GROWTH, Learner
from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.arrays import Array, Point
from banditarium.kernels.base import Basis

# A point joins the basis unless the basis explains it to within this share of the noise variance.
TOLERANCE = 1e-3
FIT_ROWS = 400
BLOCK_ROWS = 2_000


class Forecast(NamedTuple):
    """The mean and standard deviation of the noiseless function, and what went into them."""

    mean: Array
    std: Array
    points: Array
    features: Array
    spread: Array
    unexplained: Array


class SparseProcess:
    """Bayesian linear regression on the features phi(x) = R k(basis, x), with R.T R = inv(K).

    The basis grows until it spans the data, so this is the exact GP to within `TOLERANCE`. Once it
    has `max_points` points, what it cannot explain of a new value counts as extra noise.
    """

    _basis: Array
    _covariances: Basis
    _root: Array
    _weights: Array
    _factor: Array

    def __init__(self, learner: Learner, dim: int, max_points: int) -> None:
        self._learner, self._max_points = learner, max_points
        self._data = Dataset(dim)
        self._count = 0
        self._refit()

    def __len__(self) -> int:
        return len(self._basis)

    def predict(self, points: Array) -> Forecast:
        features, unexplained = self._features(points)
        spread = features @ self._factor
        std = np.sqrt(unexplained + np.vecdot(spread, spread))
        mean = features @ self._weights + self.prior.mean
        return Forecast(mean, std, points, features, spread, unexplained)

    def add(self, forecast: Forecast, row: int, value: float) -> None:
        """Take the value at one of the points of the latest forecast, whose work it reuses."""
        point, spread = forecast.points[row], forecast.spread[row]
        unexplained = forecast.unexplained.item(row)
        self._count += 1
        if self._learner.has_work:
            self._data.add(point, value)
            if self._count >= self._next_fit:
                self._refit()
                return
        is_new = unexplained > TOLERANCE * self.prior.noise**2 and len(self) < self._max_points
        if is_new and unexplained > self._threshold(point[None]):
            self._grow(point, forecast.features[row], math.sqrt(unexplained))
            spread, unexplained = np.concatenate([spread, [math.sqrt(unexplained)]]), 0.0
        # Potter's update of a square root of the weights' covariance, which stays positive.
        noise = self.prior.noise**2 + unexplained
        variance = noise + float(spread @ spread)
        gain = self._factor @ spread
        self._weights += gain * ((value - forecast.mean.item(row)) / variance)
        shrink = -1 / (variance + math.sqrt(noise * variance))
        if len(self):
            self._factor = dger(shrink, spread, gain, a=self._factor.T, overwrite_a=1).T

    def _features(self, points: Array) -> tuple[Array, Array]:
        """phi, and the prior variance that it leaves unexplained."""
        features = self._covariances(points)[0] @ self._root.T
        variance = self.prior.kernel.diagonal(points)[0]
        return features, np.abs(variance - np.vecdot(features, features))

    def _threshold(self, points: Array) -> float:
        """Points closer than this to the span of the basis would also make it ill-conditioned."""
        variance = float(np.asarray(self.prior.kernel.diagonal(points)[0]).max())
        return max(TOLERANCE * self.prior.noise**2, 1e-9 * variance)

    def _grow(self, point: Point, features: Array, height: float) -> None:
        """Add a basis function, whose weight starts from its prior."""
        size = len(self)
        root, factor = np.zeros((2, size + 1, size + 1))
        root[:size, :size], factor[:size, :size] = self._root, self._factor
        root[size, :size] = -(features @ self._root) / height
        root[size, size], factor[size, size] = 1 / height, 1.0
        self._root, self._factor = root, factor
        self._set_basis(np.concatenate([self._basis, point[None]]))
        self._weights = np.concatenate([self._weights, [0.0]])

    def _set_basis(self, points: Array) -> None:
        self._basis, self._covariances = points, self.prior.kernel.centred_on(points)

    def _refit(self) -> None:
        rows = self._data.rows()
        rows = rows.take(np.argsort(-rows.counts, kind="stable"))
        self.prior = self._learner.fit(rows.take(np.arange(min(len(rows.counts), FIT_ROWS))))
        self._next_fit = max(REFIT_GROWTH * self._count, self._count + 1)
        self._set_basis(self._spanning(rows.points[: 2 * self._max_points]))
        self._root = inverse_root(self.prior.kernel(self._basis, self._basis))
        self._weights, self._factor = self._regress(rows)

    def _spanning(self, points: Array) -> Array:
        """A basis for the points, by pivoted Cholesky."""
        if not len(points):
            return points
        gram = self.prior.kernel(points, points)
        _, pivots, rank, _ = dpstrf(gram, tol=self._threshold(points))
        basis: Array = points[pivots[: min(rank, self._max_points)] - 1]
        return basis

    def _regress(self, rows: Rows) -> tuple[Array, Array]:
        """The weights' posterior mean, and a matrix F with covariance F @ F.T."""
        precision, moment = np.zeros((len(self), len(self))), np.zeros(len(self))
        for start in range(0, len(rows.counts), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            features, unexplained = self._features(rows.points[block])
            weighted = features.T / (self.prior.noise**2 / rows.counts[block] + unexplained)
            precision += weighted @ features
            moment += weighted @ (rows.values[block] - self.prior.mean)
        root = inverse_root(with_diagonal(precision, 1.0))
        return (root @ moment) @ root, root.T.copy()
