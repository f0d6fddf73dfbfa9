"""From data in the user's units to the prior that explains them best."""

import math
from collections.abc import Mapping

import numpy as np

from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.fitting import Evidence, Hyperprior, evidence, maximise_posterior
from banditarium.arrays import Array
from banditarium.kernels import Kernel, Matern52
from banditarium.tasks import Prior

REFIT_GROWTH = 1.15  # A fit lasts until the data has grown by this factor.

# Log-normal priors, for values of unit variance: the spread is that of the logarithm. A search
# crowds around good points, so its values vary less than the function does.
VARIANCE_MEDIAN, VARIANCE_SPREAD = 2.0, 1.0
NOISE_VARIANCE_MEDIAN, NOISE_VARIANCE_SPREAD = 0.003, 3.0
LOUD_NOISE_VARIANCE, FEWEST_TO_SHOW_NOISE = 0.3, 20  # For a second start of the fit.
NOISE_VARIANCE_RANGE = 1e-9, 10.0
LENGTHSCALE_SPREAD = 0.8
FARTHEST_FROM_MEDIAN = 7.0
MEAN_SPREAD = 1.0  # Of a normal prior on the constant mean.
# Noiseless data would make the kernel matrix singular without this share of the kernel's variance.
SMALLEST_NOISE_VARIANCE = 1e-10


def default_kernel(dim: int, categories: Mapping[int, int] | None = None) -> Kernel:
    """Matern-5/2 on the first `dim` axes, with lengthscales of a quarter of their diagonal."""
    return Matern52(np.full(dim, 0.5 * math.sqrt(dim)), axes=range(dim), categories=categories)


class Learner:
    """Fits what the user has not fixed, starting each time from the fit before.

    Args:
        kernel: Its hyperparameters are kept or, with `learn_kernel`, are the priors' medians.
        noise: A standard deviation, or None to learn it.
        mean: The constant prior mean, or None to learn it.
        scale: The typical size of the values, if it is known without data.
    """

    def __init__(
        self,
        kernel: Kernel,
        learn_kernel: bool,
        noise: float | None,
        mean: float | None,
        scale: float | None = None,
    ) -> None:
        self.scale = scale
        self.kernel, self.learn_kernel, self.noise, self.mean = kernel, learn_kernel, noise, mean
        self._last: tuple[Array, float] | None = None

    @property
    def has_work(self) -> bool:
        return self.learn_kernel or self.noise is None or self.mean is None

    def fit(self, rows: Rows) -> Prior:
        if self.scale is not None and not len(rows.values):
            theta = self.kernel.log_parameters
            theta[0] += math.log(self.scale**2 / _typical_variance(self.kernel, rows.points))
            self.kernel = self.kernel.with_log_parameters(theta)
        if not self.has_work or not len(rows.values):
            return self._prior(self.kernel, self.noise or 0.0, self.mean or 0.0, rows)
        centre = float(rows.values.mean()) if self.mean is None else self.mean
        residuals = rows.values - centre
        variance = float(np.mean(residuals**2 + rows.scatter / rows.counts))
        if self.scale is not None:
            variance = self.scale**2
        is_flat = variance <= (1e-15 * centre) ** 2 or variance < 1e-200
        if is_flat:  # Nothing to learn from, and a fit would conclude that nothing is left to find.
            return self._prior(self.kernel, self.noise or 0.1, centre, rows)
        scale = math.sqrt(variance)
        standard = rows._replace(values=residuals / scale, scatter=rows.scatter / variance)
        # Both variances, the first and the last parameter, carry the values' units.
        units = np.zeros(len(self.kernel.log_parameters) + 1)
        units[[0, -1]] = math.log(variance)
        mean_spread = MEAN_SPREAD if self.mean is None else 0.0

        def evidence_at(theta: Array) -> Evidence:
            kernel = self.kernel.with_log_parameters(theta[:-1])
            return evidence(kernel, math.exp(theta[-1]), standard, mean_spread)

        hyperprior = self._hyperprior(rows.points, units)
        starts = [hyperprior.centre]
        if self._last is not None:
            # The old fit is the only start, unless the values' scale has changed under it.
            is_stale = abs(self._last[1] - units[0]) > 1
            starts = [self._last[0] - units] + (starts if is_stale else [])
        if self.noise is None and len(rows.values) >= FEWEST_TO_SHOW_NOISE:
            # A fit that takes noise for fine detail cannot find its own way out.
            starts.append(np.append(hyperprior.centre[:-1], math.log(LOUD_NOISE_VARIANCE)))
        theta, found = maximise_posterior(evidence_at, hyperprior, starts)
        theta = theta + units
        self._last = theta, units[0]
        kernel = self.kernel.with_log_parameters(theta[:-1]) if self.learn_kernel else self.kernel
        noise = math.exp(theta[-1] / 2) if self.noise is None else self.noise
        return self._prior(kernel, noise, centre + scale * found.mean, rows)

    def _hyperprior(self, points: Array, units: Array) -> Hyperprior:
        centre = np.append(self.kernel.log_parameters, math.log(NOISE_VARIANCE_MEDIAN))
        spread = np.full(len(centre), LENGTHSCALE_SPREAD)
        spread[[0, -1]] = VARIANCE_SPREAD, NOISE_VARIANCE_SPREAD
        if self.learn_kernel:
            centre[0] -= math.log(_typical_variance(self.kernel, points) / VARIANCE_MEDIAN)
        else:
            centre[:-1] -= units[:-1]
        low, high = centre - FARTHEST_FROM_MEDIAN, centre + FARTHEST_FROM_MEDIAN
        low[-1], high[-1] = np.log(NOISE_VARIANCE_RANGE)
        if not self.learn_kernel:
            low[:-1] = high[:-1] = centre[:-1]
        if self.noise is not None:
            fixed = max(2 * math.log(self.noise) - units[-1], low[-1]) if self.noise else low[-1]
            centre[-1] = low[-1] = high[-1] = fixed
        return Hyperprior(centre, spread, low, high)

    @staticmethod
    def _prior(kernel: Kernel, noise: float, mean: float, rows: Rows) -> Prior:
        floor = math.sqrt(SMALLEST_NOISE_VARIANCE * _typical_variance(kernel, rows.points))
        return Prior(kernel, max(noise, floor), mean)


def _typical_variance(kernel: Kernel, points: Array) -> float:
    probes = points if points.any() else np.ones((1, points.shape[1]))
    return float(np.mean(kernel.diagonal(probes)[0])) or 1.0
