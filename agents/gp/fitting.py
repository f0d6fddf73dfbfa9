"""Hyperparameters by maximum a posteriori, in log space, on standardised values."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.linalg import inverse_root, with_diagonal
from banditarium.arrays import Array
from banditarium.kernels import Kernel

MAX_STEPS = 20
LONGEST_STEP = 1.5
SMALLEST_GAIN = 0.3  # In log posterior density: far less than the data can tell apart.


class Evidence(NamedTuple):
    """A log marginal likelihood, and a function for its gradient and curvature.

    Both derivatives are in the kernel's log parameters, followed by the log noise variance.
    """

    value: float
    mean: float
    derivatives: Callable[[], tuple[Array, Array]]


class Hyperprior(NamedTuple):
    """Independent normal priors on the log parameters, within bounds. Equal bounds fix one."""

    centre: Array
    spread: Array
    low: Array
    high: Array


def evidence(kernel: Kernel, noise_variance: float, rows: Rows, mean_spread: float = 0) -> Evidence:
    """The likelihood of every value behind the rows, with a constant mean ~ N(0, mean_spread^2)."""
    gram, sensitivity = kernel.gram(rows.points)
    row_noise = noise_variance / rows.counts
    root = inverse_root(with_diagonal(gram + mean_spread**2, row_noise))
    whitened = root @ rows.values
    weights = whitened @ root
    total = float(rows.counts.sum())
    repeats, scatter = total - len(weights), float(rows.scatter.sum()) / noise_variance
    value = np.log(root.diagonal() / np.sqrt(rows.counts)).sum() - 0.5 * (
        whitened @ whitened
        + scatter
        + repeats * math.log(noise_variance)
        + total * math.log(2 * math.pi)
    )

    def derivatives() -> tuple[Array, Array]:
        precision = root.T @ root
        pushes = np.column_stack([sensitivity(1.0, weights), row_noise * weights])
        traces = sensitivity(precision, np.ones(len(weights))).sum(axis=0)
        traces = np.append(traces, precision.diagonal() @ row_noise + repeats - scatter)
        # The average of the observed and expected information: positive, and only O(n^2).
        whitened_pushes = root @ pushes
        curvature = 0.5 * whitened_pushes.T @ whitened_pushes
        curvature[-1, -1] += 0.25 * (scatter + repeats)
        return 0.5 * (weights @ pushes - traces), curvature

    return Evidence(float(value), mean_spread**2 * float(weights.sum()), derivatives)


def maximise_posterior(
    evidence_at: Callable[[Array], Evidence], prior: Hyperprior, starts: list[Array]
) -> tuple[Array, Evidence]:
    """Newton's method from the best of the starts. A warm start takes two or three steps."""
    precision = prior.spread**-2.0

    def attempt(theta: Array) -> tuple[float, Array, Evidence]:
        theta = np.minimum(np.maximum(theta, prior.low), prior.high)
        found = evidence_at(theta)
        return found.value - 0.5 * float(precision @ (theta - prior.centre) ** 2), theta, found

    density, theta, found = max(map(attempt, starts), key=lambda result: result[0])
    for _ in range(MAX_STEPS):
        gradient, curvature = found.derivatives()
        gradient -= precision * (theta - prior.centre)
        free = np.where(gradient > 0, theta < prior.high, theta > prior.low)
        gradient *= free
        step = np.linalg.solve(with_diagonal(curvature * np.outer(free, free), precision), gradient)
        if gradient @ step / 2 < SMALLEST_GAIN:
            break
        step *= min(1.0, LONGEST_STEP / np.abs(step).max())
        trials = (attempt(theta + length * step) for length in (1.0, 0.4, 0.1))
        better = next((trial for trial in trials if trial[0] > density), None)
        if better is None:
            break
        density, theta, found = better
    return theta, found
