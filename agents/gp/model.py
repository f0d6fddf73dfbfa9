"""A Gaussian process that takes data one value at a time and keeps itself fitted."""

import copy
import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.agents.gp.dataset import Dataset, Rows
from banditarium.agents.gp.fitting import evidence
from banditarium.agents.gp.learner import REFIT_GROWTH, Learner, default_kernel
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.thinning import rows_to_keep
from banditarium.agents.gp.warp import PullInOutliers, Warp
from banditarium.arrays import Array, Indices, Point
from banditarium.blas import one_thread
from banditarium.errors import BanditariumError
from banditarium.kernels import Kernel
from banditarium.tasks import Prior

MAX_POINTS = 10_000
SAMPLE_FEATURES = 1_024


class GaussianProcess:
    """GP regression: `fit`, then `predict` or `sample`; `add` takes one more value cheaply.

    By default everything is learned: a Matern-5/2 kernel with one lengthscale for each axis, the
    noise and a constant mean. The priors suit inputs that span about [-1, 1].

    Args:
        kernel: A fixed kernel, in the values' own units. The mean is then 0 unless given.
        noise: A fixed standard deviation.
        mean: A fixed prior mean.
        learn_kernel: Learn the given kernel too, with its values as the priors' medians.
        warp: What is done to the values first: by default, with a learned kernel, a lone outlier
            is pulled in. `predict` gives the values' own units, and `posterior` the warped ones.
        max_points: Past this many distinct points, keep only the most useful three quarters,
            which suits a search for the maximum. By default all are kept, up to 10,000.
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        noise: float | None = None,
        mean: float | None = None,
        learn_kernel: bool = False,
        warp: Warp | None = None,
        max_points: int | None = None,
    ) -> None:
        if kernel is not None and not isinstance(kernel, Kernel):
            raise checks.refusal("kernel", kernel, "one of banditarium.kernels")
        self._kernel = kernel
        self._learn_kernel = checks.flag("learn_kernel", learn_kernel) or kernel is None
        if warp is not None and not isinstance(warp, Warp):
            raise checks.refusal("warp", warp, "a banditarium.agents.gp.warp.Warp")
        self._warp = warp or (PullInOutliers() if self._learn_kernel else Warp())
        self._noise = None if noise is None else checks.noise(noise)
        self._mean = None if mean is None else checks.number("mean", mean)
        if mean is None and not self._learn_kernel:
            self._mean = 0.0
        if max_points is not None:
            max_points = checks.integer("max_points", max_points, low=8, high=MAX_POINTS)
        self.max_points = max_points
        self.count = 0
        self._data: Dataset | None = None
        self._posterior: Posterior | None = None

    def clear(self, dim: int) -> Self:
        """Forget all data, and expect points of this length."""
        kernel = self._kernel or default_kernel(dim)
        kernel.check(dim)
        self._learner = Learner(kernel, self._learn_kernel, self._noise, self._mean)
        self._data = Dataset(dim)
        self._posterior = None
        self.count = 0
        return self

    def fit(self, points: ArrayLike, values: ArrayLike) -> Self:
        """Replace the data. Points are rows; a flat array is points in one dimension."""
        inputs = _as_rows(points)
        outputs = checks.array("values", values, 1)
        if len(outputs) != len(inputs):
            raise checks.refusal("values", values, f"one for each of the {len(inputs)} points")
        checks.integer(
            "the number of distinct points", len(np.unique(inputs, axis=0)), 1, MAX_POINTS
        )
        self.clear(inputs.shape[1])
        for point, value in zip(inputs, outputs.tolist(), strict=True):
            self._dataset.add(point, value)
        self.count = len(inputs)
        return self

    def add(self, point: ArrayLike, value: float, *, failed: bool = False) -> None:
        """Take one more value. A failed evaluation counts as the lowest value seen."""
        x = checks.array("point", point, 0, 1).reshape(-1)
        value = 0.0 if failed else checks.number("value", value)
        if self._data is None:
            self.clear(len(x))
        if len(x) != self._dataset.dim:
            raise checks.refusal("point", point, f"{self._dataset.dim} numbers")
        with one_thread:
            self.record(x, value, failed)

    def record(self, point: Point, value: float, failed: bool = False) -> None:
        """`add` without its checks, for agents."""
        data = self._dataset
        if len(data) >= (self.max_points or MAX_POINTS):
            if self.max_points is None:
                raise BanditariumError(f"a GP holds at most {MAX_POINTS:,} points: set max_points")
            data.keep(rows_to_keep(self.posterior, 3 * self.max_points // 4))
            self._posterior = None
        row = data.add(point, None if failed else value)
        self.count += 1
        if self._posterior is None:
            return
        low, high = self._usual
        if self.count >= self._next_fit or not (failed or low <= value <= high):
            self._posterior = None
        elif not data.has_failures:
            self._posterior = self._posterior.observe(row, point, self._fitted_warp(value))
        else:  # A failed point has the lowest value, so one result can change many rows.
            self._posterior = self._posterior.matching(self._rows(), row)

    def snapshot(self) -> Self:
        """A model to look at. A fit that is due happens in it, and leaves this one as it is."""
        if self._posterior is not None:
            return self
        twin = copy.copy(self)
        twin._learner = copy.copy(self._learner)
        return twin

    @property
    def dim(self) -> int:
        return self._dataset.dim

    @property
    def posterior(self) -> Posterior:
        """The current belief. Its `prior` holds the fitted kernel, noise and mean."""
        if self._posterior is None:
            with one_thread:
                self._posterior = self._refit()
        return self._posterior

    def under(self, prior: Prior) -> Posterior:
        """The belief that the same data would give under other hyperparameters."""
        raw = self._dataset.rows()
        rows = self._warp.fitted(raw).applied_to(raw)
        return Posterior.build(prior, rows.points, rows.values, rows.counts)

    def succeeded(self) -> Indices:
        """The rows of `posterior.points` at which an evaluation has succeeded."""
        return self._dataset.succeeded()

    def predict(self, points: ArrayLike) -> tuple[Array, Array]:
        """The mean and standard deviation of the noiseless function."""
        mean, std = self.posterior.predict(_as_rows(points, self.dim))
        return self._fitted_warp.restore(mean, std)

    def sample(self, seed: int | np.random.Generator | None = None) -> Callable[[ArrayLike], Array]:
        """One whole function from the posterior, to be called on any points."""
        posterior, dim = self.posterior, self._dataset.dim
        sample = posterior.sample(np.random.default_rng(seed), SAMPLE_FEATURES)
        restore = self._fitted_warp.restore

        def function(points: ArrayLike) -> Array:
            values = posterior.prior.mean + sample(_as_rows(points, dim))
            return restore(values, np.zeros(len(values)))[0]

        return function

    def log_likelihood(self) -> float:
        """The log marginal likelihood of all values under the current hyperparameters."""
        kernel, noise, mean = self.posterior.prior
        rows = self._rows()
        return evidence(kernel, noise**2, rows._replace(values=rows.values - mean)).value

    @property
    def _dataset(self) -> Dataset:
        if self._data is None:
            raise BanditariumError("this GaussianProcess has no data: call fit() or add() first")
        return self._data

    def _rows(self) -> Rows:
        return self._fitted_warp.applied_to(self._dataset.rows())

    def _refit(self) -> Posterior:
        raw = self._dataset.rows()
        self._fitted_warp = self._warp.fitted(raw)
        rows = self._fitted_warp.applied_to(raw)
        prior = self._learner.fit(rows)
        self._next_fit = max(REFIT_GROWTH * self.count, self.count + 1)
        # A value far outside those fitted makes the fit stale at once.
        self._usual = -math.inf, math.inf
        if self._learner.has_work and len(raw.values):
            span = np.ptp(raw.values) + math.sqrt(raw.scatter.sum() / raw.counts.sum())
            self._usual = raw.values.min() - 3 * span, raw.values.max() + 3 * span
        return Posterior.build(prior, rows.points, rows.values, rows.counts)


def _as_rows(points: ArrayLike, dim: int | None = None) -> Array:
    rows = checks.array("points", points, 1, 2)
    if rows.ndim == 1:
        rows = rows[:, None] if dim in (None, 1) else rows[None]
    if dim is not None and rows.shape[1] != dim:
        raise checks.refusal("the shape of points", rows.shape, f"(n, {dim})")
    return rows
