"""A GP whose cost stops growing with its data, for games, where no result may be forgotten."""

import math

import numpy as np
from scipy.linalg.lapack import dpstrf

from banditarium.agents.gp.dataset import Dataset, Rows
from banditarium.agents.gp.learner import REFIT_GROWTH, Learner
from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.arrays import Array, Point

# A point joins the basis unless the basis explains it to within this share of the noise variance.
TOLERANCE = 1e-4
FIT_ROWS = 400
BLOCK_ROWS = 2_000


class SparseProcess:
    """Bayesian linear regression on the features phi(x) = R k(basis, x), with R.T R = inv(K).

    The basis grows until it spans the data, so this is the exact GP to within `TOLERANCE`. Once it
    has `max_points` points, what it cannot explain of a new value counts as extra noise.
    """

    _basis: Array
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

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of the noiseless function."""
        features, unexplained = self._features(points)
        spread = features @ self._factor
        std = np.sqrt(unexplained + np.vecdot(spread, spread))
        return self.prior.mean + features @ self._weights, std

    def add(self, point: Point, value: float) -> None:
        self._count += 1
        if self._learner.has_work:
            self._data.add(point, value)
            if self._count >= self._next_fit:
                self._refit()
                return
        (features,), (unexplained,) = self._features(point[None])
        if unexplained > self._threshold(point[None]) and len(self) < self._max_points:
            features, unexplained = self._grow(point, features, math.sqrt(unexplained)), 0.0
        # Potter's update of a square root of the weights' covariance, which stays positive.
        noise = self.prior.noise**2 + unexplained
        spread = features @ self._factor
        variance = noise + spread @ spread
        gain = self._factor @ spread / variance
        self._weights += gain * (value - self.prior.mean - features @ self._weights)
        self._factor -= (gain / (1 + math.sqrt(noise / variance)))[:, None] * spread

    def _features(self, points: Array) -> tuple[Array, Array]:
        """phi, and the prior variance that it leaves unexplained."""
        kernel = self.prior.kernel
        features = kernel(points, self._basis) @ self._root.T
        return features, np.maximum(kernel.diagonal(points)[0] - np.vecdot(features, features), 0)

    def _threshold(self, points: Array) -> float:
        """Points closer than this to the span of the basis would also make it ill-conditioned."""
        variance = float(np.max(self.prior.kernel.diagonal(points)[0], initial=0))
        return max(TOLERANCE * self.prior.noise**2, 1e-9 * variance)

    def _grow(self, point: Point, features: Array, height: float) -> Array:
        """Add a basis function, whose weight starts from its prior, and return phi(point)."""
        size = len(self)
        root, factor = np.zeros((2, size + 1, size + 1))
        root[:size, :size], factor[:size, :size] = self._root, self._factor
        root[size, :size] = -(features @ self._root) / height
        root[size, size], factor[size, size] = 1 / height, 1.0
        self._root, self._factor = root, factor
        self._basis = np.concatenate([self._basis, point[None]])
        self._weights = np.append(self._weights, 0.0)
        return np.append(features, height)

    def _refit(self) -> None:
        rows = self._data.rows()
        rows = rows.take(np.argsort(-rows.counts, kind="stable"))
        self.prior = self._learner.fit(rows.take(np.arange(min(len(rows.counts), FIT_ROWS))))
        self._next_fit = max(REFIT_GROWTH * self._count, self._count + 1)
        self._basis = self._spanning(rows.points[: 2 * self._max_points])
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
