"""A GP of the best point's surroundings, at the scale and angle that the data there have."""

import math
from collections.abc import Sequence

import numpy as np

from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.failures import DISAPPOINTMENT, Sifted
from banditarium.agents.gp.fitting import Evidence, Hyperprior, evidence, maximise_posterior
from banditarium.agents.gp.learner import FARTHEST_FROM_MEDIAN, LENGTHSCALE_SPREAD, default_kernel
from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.root import Root
from banditarium.agents.gp.warp import LogTails, Warp, log_likelihoods
from banditarium.arrays import Array, Indices
from banditarium.kernels import Kernel, Matern52, Product
from banditarium.kernels.oriented import OrientedMatern52
from banditarium.kernels.stationary import Stationary
from banditarium.search_space import SearchSpace
from banditarium.tasks import Prior

NEIGHBOURS, NEIGHBOURS_PER_AXIS, MOST_NEIGHBOURS = 10, 5, 200  # More cost time and gain nothing.
MOST_ORIENTED_AXES = 16  # The angles grow as the square, and soon outnumber the data.
NEWTON_STEPS = 1  # The fit follows the data from call to call. A closer one finds no better points.
EARLY_CALLS, REFIT_EVERY = 5, 3  # Later, a fit lasts so many calls if the best point stays.
FEW_AXES = 3  # With so few, the neighbours are few too, and each new one needs a new fit.
# Normal priors on log lengthscales: the spread of their common size, and the least spreads of the
# axes' ratios and of the angles. Those two widen with the shape found, so a round peak stays round
# while a valley can become as narrow as it is.
SIZE_SPREAD, AXIS_SPREAD, ANGLE_SPREAD = 1.0, 0.32, 0.2
AXIS_WIDENING = 0.8
USUAL_AXES = 5  # At which ANGLE_SPREAD holds. All angles together keep the same spread per axis.
SIZE_RANGE = -16.0, 3.0  # From float32's resolution to far beyond the box.
NOISE_CENTRE, NOISE_SPREAD, NOISE_RANGE = -14.0, 4.0, (-27.0, 1.0)  # Log variance: hardly any.
TAILS = LogTails()


class LocalModel:
    """Takes the nearest points afresh at each call. Each fit starts from the one before.

    Attributes:
        unit: What 1 in the last posterior is in the values' units, near the best value.
        relief: How far the median of its points lay from the best, in the values' units.
    """

    def __init__(self, bounds: SearchSpace, axes: list[int]) -> None:
        self._axes, self._dim = axes, len(bounds)
        kind = OrientedMatern52 if len(axes) <= MOST_ORIENTED_AXES else Matern52
        self._kernel: Kernel = kind(np.full(len(axes), math.sqrt(len(axes))), axes=axes)
        own = len(self._kernel.log_parameters)
        if others := [axis for axis in range(self._dim) if axis not in axes]:
            lengths = default_kernel(self._dim).lengthscales(self._dim)[others]
            self._kernel *= Matern52(2 * lengths, axes=others, categories=bounds.categories)
        self._theta = self._centre = np.append(self._kernel.log_parameters, NOISE_CENTRE)
        self._lengths, self._angles = slice(1, 1 + len(axes)), slice(1 + len(axes), own)
        self._tail, self.unit, self.relief = 0, 1.0, math.inf
        self._calls = self._best = 0

    @property
    def strides(self) -> Array:
        """One lengthscale along each of the directions in which a search may move."""
        kernel = self._kernel.left if isinstance(self._kernel, Product) else self._kernel
        assert isinstance(kernel, Stationary)
        return kernel.strides(self._dim)

    def around_best(self, data: Sifted, best: int, most: int) -> Posterior | None:
        """The belief from `most` points or fewer, row `best` first. None if all are equal."""
        rows = self._neighbourhood(data, best, most)
        if not rows.values.any():
            return None
        self.relief = -float(np.sort(-abs(rows.values))[len(rows.values) // 2])
        warps = TAILS.candidates(rows.values)
        self._calls += 1
        has_moved, self._best = best != self._best, best
        is_due = self._calls <= EARLY_CALLS or self._calls % REFIT_EVERY == 0
        if has_moved or is_due or len(self._axes) <= FEW_AXES:
            root = self._refit(rows, warps)
        else:
            covariance = self._kernel(rows.points, rows.points)
            root = inverse_root(with_diagonal(covariance, self._noise**2 / rows.counts))
        values = _above_worst(warps[self._tail].applied_to(rows)).values
        self.unit = math.hypot(*(root @ values).tolist()) / math.sqrt(len(values))
        prior = Prior(self._kernel, self._noise, 0.0)
        posterior = Posterior(prior, rows.points, values / self.unit, rows.counts, Root.of(root))
        return posterior.hallucinate(data.accidents, -DISAPPOINTMENT)

    @property
    def _noise(self) -> float:
        return math.exp(self._theta[-1] / 2)

    def _refit(self, rows: Rows, warps: Sequence[Warp]) -> Array:
        """Improves the kernel and the tail, and returns the inverse root of the covariance."""
        warped = _above_worst(warps[self._tail].applied_to(rows))

        def evidence_at(theta: Array) -> Evidence:
            kernel = self._kernel.with_log_parameters(theta[:-1])
            return evidence(kernel, math.exp(theta[-1]), warped, any_scale=True)

        hyperprior = self._hyperprior(rows.points)
        self._theta, found = maximise_posterior(
            evidence_at, hyperprior, [self._theta], NEWTON_STEPS
        )
        self._kernel = found.kernel
        self._tail = int(log_likelihoods(warps, rows, found.root, self._noise).argmax())
        return found.root

    def _neighbourhood(self, data: Sifted, best: int, most: int) -> Rows:
        """The nearest rows, with values measured from the best."""
        likeness = self._kernel(data.rows.points[best : best + 1], data.rows.points)[0]
        likeness[best] = np.inf
        count = min(NEIGHBOURS + NEIGHBOURS_PER_AXIS * self._dim, MOST_NEIGHBOURS, most)
        nearest: Indices = (-likeness).argsort()[:count]
        points, values, counts, scatter = data.rows.take(nearest)
        values -= values[0]
        if data.has_failures:  # The lowest value of all would be a cliff at this scale.
            values = np.maximum(values, values[nearest < data.successes].min())
        return Rows(points, values, counts, scatter)

    def _hyperprior(self, points: Array) -> Hyperprior:
        """Lengthscales are expected to match the neighbourhood's size, in its present shape."""
        strides = self.strides
        offsets = (points - points[0]) @ strides.T / np.vecdot(strides, strides)
        size = math.log(np.vdot(offsets, offsets) / len(points) + 1e-12) / 2
        lengths, angles = self._theta[self._lengths], self._theta[self._angles]
        mean = float(lengths.sum()) / len(lengths)
        centre, shared = self._centre.copy(), np.zeros(len(self._theta))
        centre[self._lengths] = min(max(size + mean, SIZE_RANGE[0]), SIZE_RANGE[1])
        shared[self._lengths] = SIZE_SPREAD
        spread = np.full(len(centre), LENGTHSCALE_SPREAD)
        spread[self._lengths] = math.hypot(AXIS_SPREAD, AXIS_WIDENING * _rms(lengths - mean))
        least = ANGLE_SPREAD * math.sqrt(USUAL_AXES / len(lengths))
        spread[self._angles], spread[-1] = math.hypot(least, _rms(angles)), NOISE_SPREAD
        low, high = centre - FARTHEST_FROM_MEDIAN, centre + FARTHEST_FROM_MEDIAN
        low[0] = high[0] = 0.0  # The values' scale is free instead.
        low[-1], high[-1] = NOISE_RANGE
        return Hyperprior(centre, spread, low, high, shared)


def _rms(values: Array) -> float:
    return math.sqrt(values @ values / max(len(values), 1))


def _above_worst(rows: Rows) -> Rows:
    """A prior mean at the worst value keeps the search from running off to where it knows least."""
    return Rows(rows.points, rows.values - rows.values.min(), rows.counts, rows.scatter)
