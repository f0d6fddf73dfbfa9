"""Ridge regressions that learn one result at a time, many of them side by side."""

from typing import Any

import numpy as np

from banditarium.arrays import Array


class Ridge:
    """reward = level + theta . (x - centre), with A = ridge * I + sum (x - centre)(x - centre)^T.

    With an intercept, `centre` and `level` are the mean point and reward. The intercept is then
    not shrunk, so a constant added to all rewards changes nothing else. Without one, both stay 0.

    It keeps an R with R^T R = inv(A), which rounding cannot give a negative variance.

    Args:
        shape: How many regressions there are. It leads the shape of every attribute.
    """

    def __init__(self, shape: tuple[int, ...], dim: int, ridge: float, intercept: bool) -> None:
        self._has_intercept = intercept
        self.count, self.centre = np.zeros(shape), np.zeros((*shape, dim))
        self.level, self._level_variance = np.zeros(shape), np.zeros(shape)
        # R, and theta as a last row, so that one product serves both.
        self._rows = np.tile(np.eye(dim + 1, dim) / ridge**0.5, (*shape, 1, 1))

    @property
    def theta(self) -> Array:
        return self._rows[..., -1, :]

    def add(self, which: Any, x: Array, reward: Any) -> None:
        """Teach the regressions at a flat index one result each, by Potter's update.

        Where a vector is transposed, it is to multiply each regression's by its own number.
        """
        dim = self.centre.shape[-1]
        counts, all_rows = self.count.ravel(), self._rows.reshape(-1, dim + 1, dim)
        counts[which] = count = counts[which] + 1
        weight = 1.0
        if self._has_intercept:  # Welford's update of the means, and of the scatter about them.
            centres, levels = self.centre.reshape(-1, dim), self.level.ravel()
            centre, level = centres.take(which, axis=0), levels[which]
            self._level_variance.ravel()[which] = share = 1 / count
            x, reward, weight = x - centre, reward - level, 1 - share
            centres[which], levels[which] = centre + (x.T * share).T, level + reward * share
        rows = all_rows.take(which, axis=0)
        steps = (rows @ x[..., None])[..., 0]
        rooted = steps[..., :-1]
        direction = rooted[..., None, :] @ rows[..., :-1, :]  # inv(A) x
        spread = 1 + weight * np.vecdot(rooted, rooted)
        error = steps.T[-1] - reward
        steps.T[:-1] *= weight / (spread + spread**0.5)
        steps.T[-1] = weight / spread * error
        rows -= steps[..., None] * direction
        all_rows[which] = rows

    def predict(self, points: Array) -> tuple[Array, Array]:
        """Each regression's mean at each column of `points`, and its width, sqrt(x^T inv(A) x)."""
        products = self._rows @ np.subtract(points, self.centre[..., None], order="C")
        rooted = products[..., :-1, :]
        variances = np.einsum("...dp,...dp->...p", rooted, rooted)
        variances += self._level_variance[..., None]
        return products[..., -1, :] + self.level[..., None], np.sqrt(variances, out=variances)

    def sample(self, points: Array, scale: float, rng: np.random.Generator) -> Array:
        """The values at those points of one draw from N(theta, scale^2 inv(A)) for each.

        Among several points, the values lack the intercept, which would move them all alike.
        """
        if points.shape[-1] == 1:  # One number is drawn in place of the vector.
            means, widths = self.predict(points)
            return means + widths * rng.normal(0, scale, means.shape)
        weights = rng.normal(0, scale, self._rows.shape[:-1])
        weights[..., -1] = 1
        values: Array = weights[..., None, :] @ self._rows @ points
        return values[..., 0, :]
