"""Ridge regressions that learn one result at a time, many of them side by side."""

from typing import Any

import numpy as np

from banditarium.arrays import Array


class Ridge:
    """reward = theta . x, with A = diag(penalties) + sum x x^T.

    The penalties shrink theta towards (level, 0, ..., 0), where the level may differ from one
    prediction to the next.

    It keeps an R with R^T R = inv(A), which rounding cannot give a negative variance.

    Args:
        runs: The shape of the batch.
        count: How many regressions each run has.
    """

    def __init__(self, runs: tuple[int, ...], count: int, penalties: Array) -> None:
        dim = len(penalties)
        # R, then theta at a level of 0, then what each unit of level adds: one product serves all.
        rows = np.vstack([np.diag(penalties**-0.5), np.zeros(dim), np.eye(1, dim)])
        self._rows = np.tile(rows[:, None], (*runs, 1, count, 1))
        self._stacked = *runs, (dim + 2) * count, dim  # A view would not survive a copy.
        self._runs, self._by_row = tuple(map(np.arange, runs)), (*runs, dim + 2, -1)
        self._times: Any = np.matmul if runs else np.ndarray.dot

    def add(self, which: Any, x: Array, reward: Any) -> None:
        """Teach one regression of each run a result, by Potter's update."""
        index: Any = (*self._runs, slice(None), which)
        rows = self._rows[index]
        if self._runs:  # Transposed, so that each run's numbers multiply its own vector.
            steps = (rows @ x[..., None])[..., 0].T
            rooted = steps[:-2].T
            direction, variance = rooted[:, None] @ rows[:, :-2], np.vecdot(rooted, rooted)
        else:  # `dot` and Python's numbers are twice as fast at this size.
            steps = rows.dot(x)
            rooted = steps[:-2]
            direction, variance = rooted.dot(rows[:-2]), float(rooted.dot(rooted))
        spread = 1 + variance
        changes = steps / (spread + spread**0.5)
        changes[-2], changes[-1] = (steps[-2] - reward) / spread, steps[-1] / spread
        rows -= changes.T[..., None] * direction  # That is inv(A) x.
        if self._runs:  # A batch's rows are a copy.
            self._rows[index] = rows

    def predict(self, points: Array, level: Any) -> tuple[Array, Array]:
        """The means and the widths, sqrt(x^T inv(A) x), with any runs on their last axis.

        They are of each regression at one column of `points`, or of one regression at each column.
        """
        products = self._times(self._rows.reshape(self._stacked), points).reshape(self._by_row)
        means = products[..., -2, :].T + products[..., -1, :].T * level
        rooted = products[..., :-2, :]  # BLAS would round equal arms' sums apart, and hide a tie.
        return means, np.sqrt(np.einsum("...dp,...dp->...p", rooted, rooted)).T

    def sample(self, points: Array, level: Any, scale: Any, rng: np.random.Generator) -> Array:
        """The values there of one draw from N(theta, scale^2 inv(A)) for each regression."""
        if points.shape[-1] == 1:  # One number is drawn in place of the vector.
            means, widths = self.predict(points, level)
            return np.asarray(means + widths * rng.standard_normal(means.shape) * scale)
        weights = rng.standard_normal(self._stacked[-2::-1]) * scale
        weights[-2], weights[-1] = 1, level
        values: Array = weights.T[..., None, :] @ self._rows.reshape(self._stacked) @ points
        return values[..., 0, :].T
