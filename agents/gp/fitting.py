"""Hyperparameters by maximum a posteriori, in log space, on standardised values."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.arrays import Array
from banditarium.kernels import Kernel

MAX_STEPS = 20
LONGEST_STEP = 1.5
SMALLEST_GAIN = 0.3  # In log posterior density: far less than the data can tell apart.


class Evidence(NamedTuple):
    """A log marginal likelihood, and a function for its gradient and curvature.

    Both derivatives are in the kernel's log parameters, followed by the log noise variance. `root`
    is the inverse root of the rows' covariance.
    """

    value: float
    mean: float
    derivatives: Callable[[], tuple[Array, Array]]
    kernel: Kernel
    root: Array


class Hyperprior(NamedTuple):
    """A normal prior on the log parameters, within bounds. Equal bounds fix one.

    Its covariance is diag(spread^2) + outer(shared, shared): `shared` lets some move together.
    """

    centre: Array
    spread: Array
    low: Array
    high: Array
    shared: Array | float = 0.0

    def precision(self) -> Array:
        own = self.spread**-2.0
        pull = own * self.shared
        return with_diagonal(pull[:, None] * (-pull / (1 + np.sum(pull * self.shared))), own)


def evidence(
    kernel: Kernel,
    noise_variance: float,
    rows: Rows,
    mean_spread: float = 0,
    any_scale: bool = False,
) -> Evidence:
    """The likelihood of every value behind the rows, with a constant mean ~ N(0, mean_spread^2).

    Args:
        any_scale: Multiply the whole covariance by whatever factor makes the values likeliest.
    """
    gram, sensitivity = kernel.gram(rows.points)
    row_noise = noise_variance / rows.counts
    root = inverse_root(with_diagonal(gram + mean_spread**2, row_noise))
    whitened = root @ rows.values
    total = float(rows.counts.sum())
    repeats, scatter = total - len(whitened), float(rows.scatter.sum()) / noise_variance
    misfit = float(whitened @ whitened) + scatter
    factor = misfit / total if any_scale else 1.0
    weights, scatter = whitened @ root / math.sqrt(factor), scatter / factor
    value = np.log(root.diagonal() / np.sqrt(rows.counts)).sum() - 0.5 * (
        misfit / factor
        + repeats * math.log(noise_variance)
        + total * math.log(2 * math.pi * factor)
    )

    def derivatives() -> tuple[Array, Array]:
        precision = root.T @ root
        pushes = np.concatenate([sensitivity(1.0, weights), (row_noise * weights)[:, None]], 1)
        traces = sensitivity(precision, np.ones(len(weights))).sum(axis=0)
        traces = np.append(traces, precision.diagonal() @ row_noise + repeats - scatter)
        # The average of the observed and expected information: positive, and only O(n^2).
        whitened_pushes = root @ pushes
        curvature = 0.5 * whitened_pushes.T @ whitened_pushes
        curvature[-1, -1] += 0.25 * (scatter + repeats)
        if any_scale:  # The factor makes up for part of any change.
            along = curvature[0] + curvature[-1]
            curvature -= along[:, None] * (along / (along[0] + along[-1]))
        return 0.5 * (weights @ pushes - traces), curvature

    return Evidence(float(value), mean_spread**2 * float(weights.sum()), derivatives, kernel, root)


def maximise_posterior(
    evidence_at: Callable[[Array], Evidence],
    prior: Hyperprior,
    starts: list[Array],
    steps: int = MAX_STEPS,
) -> tuple[Array, Evidence]:
    """Newton's method from the best of the starts. A warm start takes two or three steps."""
    precision = prior.precision()

    def attempt(theta: Array) -> tuple[float, Array, Evidence]:
        theta = np.minimum(np.maximum(theta, prior.low), prior.high)
        found = evidence_at(theta)
        offset = theta - prior.centre
        return found.value - 0.5 * float(offset @ precision @ offset), theta, found

    density, theta, found = max(map(attempt, starts), key=lambda result: result[0])
    for _ in range(steps):
        gradient, curvature = found.derivatives()
        gradient -= precision @ (theta - prior.centre)
        free = np.where(gradient > 0, theta < prior.high, theta > prior.low)
        gradient *= free
        system = with_diagonal((curvature + precision) * (free[:, None] & free), ~free)
        step = dgesv(system, gradient)[2]
        if gradient @ step / 2 < SMALLEST_GAIN:
            break
        step *= min(1.0, LONGEST_STEP / np.abs(step).max())
        trials = (attempt(theta + length * step) for length in (1.0, 0.4, 0.1))
        better = next((trial for trial in trials if trial[0] > density), None)
        if better is None:
            break
        density, theta, found = better
    return theta, found
