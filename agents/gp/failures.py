"""What failed evaluations and penalties say about the function."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from banditarium.agents.gp.dataset import Dataset, Rows
from banditarium.arrays import Array, Indices

PENALTY_SPANS = 100.0  # A warp copes with any smaller drop.
FEWEST_ORDINARY = 3  # Two values can be close by chance.
FIRST_VALUES = 10  # The initial design, a fair sample of the function.
SMALLEST_EXTENT = 0.2  # A tenth of an axis. Values from less of it are a search closing in.
COINCIDENCE = 0.02  # Failures that chance would bring together less often than this mark a region.
DISAPPOINTMENT = 1.0  # In standard deviations: enough to send the next query elsewhere.


class Sifted(NamedTuple):
    """The data, sorted by what they can be trusted to say.

    Attributes:
        rows: The successes, then the failures in failing regions, which have the lowest value.
        successes: How many of the rows succeeded.
        accidents: The points of the other failures, which may well succeed another time.
        order: The row in the dataset of each row, then of each accident.
    """

    rows: Rows
    successes: int
    accidents: Array
    order: Indices

    @property
    def has_failures(self) -> bool:
        return self.successes < len(self.order)

    def tried(self, pending: Array) -> Array:
        """The points of the rows, of the accidents, and then those still running."""
        return np.concatenate([self.rows.points, self.accidents, pending])

    def is_penalty(self, value: float) -> bool:
        values = self.rows.values[: self.successes]
        if len(values) < FEWEST_ORDINARY:
            return False
        return bool(0 < PENALTY_SPANS * np.ptp(values) < values.max() - value)


def sift(data: Dataset, finds_penalties: bool) -> Sifted:
    rows = data.rows()
    is_good = rows.counts > 0
    if finds_penalties:
        is_good &= rows.values >= lowest_ordinary(rows.points[is_good], rows.values[is_good])
    good = is_good.nonzero()[0]
    if len(good) == len(is_good):
        return Sifted(rows, len(good), rows.points[:0], good)
    bad, tries = (~is_good).nonzero()[0], rows.counts + data.failures()
    is_region = in_failing_region(rows.points[bad], tries[bad], rows.points[good])
    lowest = rows.values[good].min() if len(good) else 0.0
    rows.values[bad], rows.counts[bad], rows.scatter[bad] = lowest, tries[bad], 0.0
    kept, accidents = np.append(good, bad[is_region]), bad[~is_region]
    return Sifted(rows.take(kept), len(good), rows.points[accidents], np.append(kept, accidents))


def lowest_ordinary(points: Array, values: Array) -> float:
    """Below it lie penalties: values far beyond the span of all the better ones."""
    ordered = np.sort(values)[::-1]
    gaps = ordered[:1] - ordered[FEWEST_ORDINARY - 1 :]
    for drop in ((gaps[1:] > PENALTY_SPANS * gaps[:-1]) & (gaps[:-1] > 0)).nonzero()[0]:
        lowest = float(ordered[FEWEST_ORDINARY - 1 + drop])
        is_ordinary = values >= lowest
        # A search ends with close values far apart if the top is a ridge, but does not start so.
        is_usual = np.count_nonzero(is_ordinary[:FIRST_VALUES]) >= FEWEST_ORDINARY
        is_constant = np.ptp(values[~is_ordinary]) == 0
        extent = np.median(np.ptp(points[is_ordinary], axis=0))
        if (is_usual or is_constant) and extent > SMALLEST_EXTENT:
            return lowest
    return -np.inf


def in_failing_region(failed: Array, tries: Array, succeeded: Array) -> Indices:
    """For each failed point, whether too many failures lie nearer than the nearest success."""
    if not len(succeeded):
        return np.ones(len(failed), bool)
    reach = cdist(failed, succeeded).min(axis=1, keepdims=True)
    others = (cdist(failed, failed) < reach) @ tries - 1
    # The failures with none beside them show how often an evaluation fails by chance.
    lone = np.count_nonzero(others == 0)
    chance = (lone + 0.1) / (lone + len(succeeded) + 1)
    is_region: Indices = chance**others < COINCIDENCE
    return is_region
