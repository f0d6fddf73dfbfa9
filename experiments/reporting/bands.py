"""From the curves of many runs to one line with an uncertainty band."""

import math
from typing import NamedTuple

import numpy as np

from banditarium.arrays import Array
from banditarium.experiments.storage.curves import Curves

Z_95 = 1.96
GRID = 300
POOLED_VALUES, FEWEST_POINTS = 1_000, 25


class Band(NamedTuple):
    x: Array
    centre: Array
    low: Array
    high: Array


def aligned(
    blocks: list[Curves], metric: str, axis: str, before: float = 0.0
) -> tuple[Array, Array]:
    """Common x values, and every run's latest value at each: shape (len(x), runs).

    `axis` is "step", or a metric that never falls, such as "spent" or "time". `before` is a run's
    value until its first step.
    """
    first = blocks[0].steps
    if axis == "step" and all(np.array_equal(block.steps, first) for block in blocks):
        return first.astype(np.float64), np.hstack([block.metrics[metric] for block in blocks])
    runs = [
        (block.steps if axis == "step" else block.metrics[axis][:, column], curve)
        for block in blocks
        for column, curve in enumerate(block.metrics[metric].T)
    ]
    grid = np.linspace(0, max(x[-1] for x, _ in runs), GRID + 1)[1:]
    columns = [np.append(before, y)[x.searchsorted(grid, side="right")] for x, y in runs]
    return grid, np.array(columns).T


def evened(x: Array, values: Array, are_means: bool) -> tuple[Array, Array]:
    """Thinned throughout as at the end, where records lie farthest apart, so the noise is alike.

    With `are_means`, each record is the mean since the one before, and so is each result.
    """
    lengths = np.diff(x, prepend=0)
    if np.allclose(lengths, lengths[0]):
        return x, values
    goals = np.linspace(0, x[-1], int(x[-1] // lengths.max()) + 1)[1:]
    ends = np.unique(np.rint(np.interp(goals, x, np.arange(len(x)))).astype(np.intp))
    if not are_means:
        return x[ends], values[ends]
    widths = np.diff(x[ends], prepend=0)
    sums = np.add.reduceat(values * lengths[:, None], np.append(0, ends[:-1] + 1))
    return x[ends] - (widths - 1) / 2, sums / widths[:, None]


def pooled(x: Array, values: Array, steps_each: float = 1) -> tuple[Array, Array]:
    """Means over neighbouring steps, where too few runs would leave a curve all noise.

    `steps_each` is how many steps each value is already the mean of.
    """
    window = max(
        min(int(POOLED_VALUES / steps_each) // values.shape[1], len(x) // FEWEST_POINTS), 1
    )
    if window == 1:
        return x, values
    starts = np.linspace(0, len(x), len(x) // window, endpoint=False).astype(np.intp)
    sizes = np.diff(starts, append=len(x))
    sums = np.add.reduceat(values, starts, dtype=np.float64)
    return np.add.reduceat(x, starts) / sizes, sums / sizes[:, None]


def mean_band(x: Array, values: Array) -> Band:
    mean = values.mean(axis=1, dtype=np.float64)
    count = values.shape[1]
    error = Z_95 * values.std(axis=1, ddof=1) / math.sqrt(count) if count > 1 else 0.0
    return Band(x, mean, mean - error, mean + error)


def median_band(x: Array, values: Array) -> Band:
    """By order statistics, so that runs with no result yet, at infinity, still count."""
    ordered, count = np.sort(values, axis=1), values.shape[1]
    rank = max(math.floor((count - Z_95 * math.sqrt(count)) / 2), 0)
    median = ordered[:, (count - 1) // 2] / 2 + ordered[:, count // 2] / 2
    return Band(x, median, ordered[:, rank], ordered[:, count - 1 - rank])
