"""Coordinates in which a ridge regression's prior is reasonable."""

import numpy as np

from banditarium.arrays import Array

FAR = 4.0
NARROW, ROUNDING = 0.25, 1e-6  # A coordinate's range among the arms, as a share of its size.


class Coordinates:
    """Leaves most as they are. The penalty would keep one such as a year from ever being learned.

    One that is far from 0 is measured from its first value. So is one that is narrow, and in
    units of its range.

    Args:
        first: The first round's points, (points, *runs, dim).
    """

    def __init__(self, first: Array) -> None:
        size, span = np.abs(first[0]), np.ptp(first, axis=0)
        is_narrow = (ROUNDING * size < span) & (span < NARROW * size)
        self._origin = first[0] * (is_narrow | (size > FAR))
        self._unit = np.where(is_narrow, span, 1.0)
        self._changes_any = bool(self._origin.any())

    def of(self, points: Array) -> Array:
        return (points - self._origin) / self._unit if self._changes_any else points
