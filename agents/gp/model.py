"""A Gaussian process that takes data one value at a time and keeps itself fitted."""

import copy
import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.agents.gp.dataset import Dataset
from banditarium.agents.gp.failures import DISAPPOINTMENT, Sifted, sift
from banditarium.agents.gp.fitting import evidence
from banditarium.agents.gp.learner import REFIT_GROWTH, Learner, default_kernel
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.thinning import rows_to_keep
from banditarium.agents.gp.warp import LogTails, Warp, log_likelihoods
from banditarium.arrays import Array, Indices, Point
from banditarium.blas import one_thread
from banditarium.errors import BanditariumError
from banditarium.kernels import Kernel
from banditarium.tasks import Prior

MAX_POINTS = 10_000
SAMPLE_FEATURES = 1_024
MANY_ROWS, LATE_REFIT_GROWTH = 128, 1.5  # A fit to so many costs more, and changes less.
SETTLED_REFIT_GROWTH = 2.0  # Thompson sampling would lose by so old a fit.
# A search that gains less than one new fact from this many results is going round in circles.
RESULTS_PER_FACT = 2.5
MOST_IDLENESS = 4.0  # Any long search ends up idle, and should then settle.
DOUBT = 2.0  # The power by which the variance then grows: enough to leave a lesser peak in time.
EARLY_RESULTS = 100  # After so many, that power fades in a model that settles.


class GaussianProcess:
    """GP regression: `fit`, then `predict` or `sample`; `add` takes one more value cheaply.

    By default everything is learned: a Matern-5/2 kernel with one lengthscale for each axis, the
    noise and a constant mean. The priors suit inputs that span about [-1, 1].

    Args:
        kernel: A fixed kernel, in the values' own units. The mean is then 0 unless given.
        noise: A fixed standard deviation.
        mean: A fixed prior mean.
        learn_kernel: Learn the given kernel too, with its values as the priors' medians.
        warp: What is done to the values first: by default, with a learned kernel, the data choose
            among `LogTails`. `predict` is in the values' own units, `posterior` in warped ones.
        max_points: Past this many distinct points, keep only the most useful three quarters,
            which suits a search for the maximum. By default all are kept, up to 10,000.
        searching: The points come from a search for the maximum. With a learned kernel, values far
            below all others then count as failures, and a search that stalls raises the variance.
        settles: For a rule that explores enough by itself. Late in a search the variance is raised
            less and less, fits are rarer, and values that have needed no warp get none.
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
        searching: bool = False,
        settles: bool = False,
    ) -> None:
        if kernel is not None and not isinstance(kernel, Kernel):
            raise checks.refusal("kernel", kernel, "one of banditarium.kernels")
        self._kernel = kernel
        self._learn_kernel = checks.flag("learn_kernel", learn_kernel) or kernel is None
        if warp is not None and not isinstance(warp, Warp):
            raise checks.refusal("warp", warp, "a banditarium.agents.gp.warp.Warp")
        self._warp = warp or (LogTails() if self._learn_kernel else Warp())
        self._is_searching = checks.flag("searching", searching) and self._learn_kernel
        self._settles = checks.flag("settles", settles)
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
        self._successes: Posterior | None = None  # Kept up to date only among failures.
        self._sifted: Sifted | None = None

    def clear(self, dim: int) -> Self:
        """Forget all data, and expect points of this length."""
        kernel = self._kernel or default_kernel(dim)
        kernel.check(dim)
        self._learner = Learner(kernel, self._learn_kernel, self._noise, self._mean)
        self._data, self._fitted_warp = Dataset(dim), Warp()
        self._posterior = self._sifted = None
        self.count = self._next_fit = self._choice = 0
        return self

    def relearn(self, kernel: Kernel) -> None:
        """Keep the data, and fit another kind of kernel to them from now on."""
        self._learner = Learner(kernel, self._learn_kernel, self._noise, self._mean)
        self._posterior, self._next_fit = None, 0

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
        """Take one more value. Failures that cluster count as the lowest value seen."""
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
            sifted = self.sifted()
            known = self.under(self.posterior.prior) if sifted.has_failures else self.posterior
            data.keep(np.sort(sifted.order[rows_to_keep(known, 3 * self.max_points // 4)]))
            self._next_fit = 0
        if self._is_searching and point in data:  # In a row's mean, a penalty could not be found.
            failed = failed or self.sifted().is_penalty(value)
        row = data.add(point, None if failed else value)
        self.count += 1
        posterior, self._posterior, self._sifted = self._posterior, None, None
        if self.count < self._next_fit and not (
            failed or self._usual[0] <= value <= self._usual[1]
        ):
            self._next_fit = 0
        if posterior and self.count < self._next_fit and not (failed or self._has_failures):
            self._posterior = posterior.observe(row, point, self._fitted_warp(value))

    def sifted(self) -> Sifted:
        """The data in their own units, with penalties and failures sorted out."""
        if self._sifted is None:
            self._sifted = sift(self._dataset, finds_penalties=self._is_searching)
        return self._sifted

    @property
    def repeats(self) -> int:
        """How many values were at a point that already had one."""
        return self._dataset.repeats

    @property
    def measured_noise(self) -> float:
        """The standard deviation that repeats of a point have shown; 0 without any."""
        return self._dataset.measured_noise

    def snapshot(self) -> Self:
        """A model to look at. A fit that is due happens in it, and leaves this one as it is."""
        if self._posterior is not None:
            return self
        twin = copy.copy(self)
        twin._learner = copy.copy(self._learner)
        return twin

    @property
    def dim(self) -> int:
        """The length of a point."""
        return self._dataset.dim

    @property
    def posterior(self) -> Posterior:
        """The current belief. Its `prior` holds the fitted kernel, noise and mean."""
        self.refresh()
        assert self._posterior is not None
        return self._posterior

    def refresh(self) -> None:
        """Take in new data now, with a fit if one is due. Reading the belief does so too."""
        if self._posterior is None:
            with one_thread:
                data = self.sifted()
                is_due = self.count >= self._next_fit
                known = self._refit(data) if is_due else self._updated(data)
                self._posterior = known.hallucinate(data.accidents, -DISAPPOINTMENT)
                self._has_failures = data.has_failures

    def under(self, prior: Prior) -> Posterior:
        """The belief that the same data would give under other hyperparameters."""
        return self._given(self.sifted(), prior)

    def succeeded(self) -> Indices:
        """The rows of `posterior.points` at which an evaluation has succeeded."""
        return np.arange(self.sifted().successes)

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

    @property
    def warp(self) -> Warp:
        """What turns values into those of `posterior`."""
        self.refresh()  # A fit that is due chooses the warp.
        return self._fitted_warp

    def log_likelihood(self) -> float:
        """The log marginal likelihood of all values under the current hyperparameters."""
        kernel, noise, mean = self.posterior.prior
        rows = self._fitted_warp.applied_to(self.sifted().rows)
        return evidence(kernel, noise**2, rows._replace(values=rows.values - mean)).value

    @property
    def _dataset(self) -> Dataset:
        if self._data is None:
            raise BanditariumError("this GaussianProcess has no data: call fit() or add() first")
        return self._data

    @property
    def _has_settled(self) -> bool:
        return self._settles and self.count > EARLY_RESULTS

    def _given(self, data: Sifted, prior: Prior) -> Posterior:
        rows = self._fitted_warp.applied_to(data.rows)
        return Posterior.build(prior, rows.points, rows.values, rows.counts)

    def _updated(self, data: Sifted) -> Posterior:
        """One result can change what many failures mean, but seldom what the successes do."""
        if data.successes <= MANY_ROWS:
            return self._given(data, self._prior)
        points, values, counts, _ = self._fitted_warp.applied_to(data.rows)
        known, end = self._successes, data.successes
        size = min(len(known.points), end) if known else 0
        if (
            known
            and np.array_equal(known.points, points[:size])
            and np.array_equal(known.counts, counts[:size])
        ):
            known = known.with_rows(points[size:end], values[size:end], counts[size:end])
        else:
            known = Posterior.build(self._prior, points[:end], values[:end], counts[:end])
        self._successes = known
        return known.with_rows(points[end:], values[end:], counts[end:])

    def _refit(self, data: Sifted) -> Posterior:
        raw, self._successes = data.rows, None
        warps = self._warp.candidates(raw.values)
        if self._has_settled and not self._choice:
            warps = warps[:1]  # A tail would now fit only the crowd at the top, and lose the rest.
        for attempt in range(2):
            self._fitted_warp = warps[self._choice]
            self._prior = self._learner.fit(self._fitted_warp.applied_to(raw))
            posterior = self._given(data, self._prior)
            if attempt or len(warps) == 1 or not len(raw.values):
                break
            scores = log_likelihoods(warps, raw, posterior.root.matrix(), self._prior.noise)
            scores[0] += self._warp.plain_lead
            if scores.argmax() == self._choice:
                break
            self._choice = int(scores.argmax())
        if self._is_searching and len(raw.values):
            posterior = self._doubted(posterior, data)
        late_growth = SETTLED_REFIT_GROWTH if self._settles else LATE_REFIT_GROWTH
        growth = REFIT_GROWTH if len(raw.values) <= MANY_ROWS else late_growth
        self._next_fit = max(math.ceil(growth * self.count), self.count + 1)
        # A value far outside those fitted makes the fit stale at once.
        self._usual = -math.inf, math.inf
        if self._learner.has_work and len(raw.values):
            span = np.ptp(raw.values) + math.sqrt(raw.scatter.sum() / raw.counts.sum())
            self._usual = raw.values.min() - 3 * span, raw.values.max() + 3 * span
        return posterior

    def _doubted(self, posterior: Posterior, data: Sifted) -> Posterior:
        """A model that is too sure keeps a search in one place, where no data can correct it.

        So the variance grows as results teach less, in the spirit of Berkenkamp et al. (2019).
        """
        kernel, noise, mean = posterior.prior
        counts = posterior.counts
        # The degrees of freedom.
        facts = len(counts) - noise**2 * np.sum(posterior.root.matrix() ** 2 / counts)
        idleness = counts.sum() / max(facts, 1.0) / RESULTS_PER_FACT
        if idleness <= 1:
            return posterior
        theta = kernel.log_parameters
        power = DOUBT * EARLY_RESULTS / self.count if self._has_settled else DOUBT
        theta[0] += power * math.log(min(idleness, MOST_IDLENESS))
        self._prior = Prior(kernel.with_log_parameters(theta), noise, mean)
        return self._given(data, self._prior)


def _as_rows(points: ArrayLike, dim: int | None = None) -> Array:
    rows = checks.array("points", points, 1, 2)
    if rows.ndim == 1:
        rows = rows[:, None] if dim in (None, 1) else rows[None]
    if dim is not None and rows.shape[1] != dim:
        raise checks.refusal("the shape of points", rows.shape, f"(n, {dim})")
    return rows
