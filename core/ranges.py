"""Ranges in a problem's own units, and the map between them and the action's [-1, 1]."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError

MAX_DIMENSIONS = 1_000


@dataclass(frozen=True)
class Range:
    """The values that one coordinate may take, both ends included.

    Args:
        log: Spread the values evenly in their logarithm.
        integer: Allow whole numbers only.
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    integer: bool = False

    def __post_init__(self) -> None:
        try:
            ends = checks.number("low", self.low), checks.number("high", self.high)
        except SettingError:
            raise self._refusal("finite numbers") from None
        if not 0 < ends[1] - ends[0] < math.inf:
            raise self._refusal("a low end below the high end")
        if checks.flag("log", self.log) and self.low <= 0:
            raise self._refusal("positive for a log range")
        if checks.flag("integer", self.integer) and not all(end.is_integer() for end in ends):
            raise self._refusal("whole numbers for an integer range")

    def _refusal(self, wanted: str) -> SettingError:
        return checks.refusal("bounds", (self.low, self.high), wanted)

    def decode(self, coordinate: Array) -> Array:
        """From [-1, 1] to natural units. The ends map exactly to `low` and `high`."""
        share = (coordinate + 1) / 2
        if self.log:
            value = self.low ** (1 - share) * self.high**share
        elif self.integer:  # Every whole number gets an equal share of the interval.
            value = _between(self.low - 0.5, self.high + 0.5, share)
        else:
            value = _between(self.low, self.high, share)
        value = np.rint(value) if self.integer else value
        return np.minimum(np.maximum(value, self.low), self.high)

    def encode(self, value: Array) -> Array:
        """From natural units to [-1, 1]."""
        share: Array = (value - self.low) / (self.high - self.low)
        if self.log:
            share = np.log(value / self.low) / math.log(self.high / self.low)
        return 2 * share - 1


class Coordinates:
    """Several ranges side by side. Its methods take one point or a stack of them."""

    def __init__(self, name: str, bounds: Iterable[Any]) -> None:
        try:
            self.ranges = tuple(
                entry if isinstance(entry, Range) else Range(*entry) for entry in bounds
            )
        except TypeError:
            raise checks.refusal(name, bounds, "a list of (low, high) pairs or Ranges") from None
        except SettingError as error:
            raise SettingError(name + str(error).removeprefix("bounds")) from None
        checks.integer(f"the number of {name}", len(self), low=0, high=MAX_DIMENSIONS)
        self.low = np.array([entry.low for entry in self.ranges], dtype=np.float64)
        self.high = np.array([entry.high for entry in self.ranges], dtype=np.float64)
        # Plain ranges decode in one array operation; the others decode themselves.
        self._special = [(i, r) for i, r in enumerate(self.ranges) if r.log or r.integer]
        self._rounded = [(i, r) for i, r in self._special if r.integer]

    def __len__(self) -> int:
        return len(self.ranges)

    def __repr__(self) -> str:
        return repr(list(self.ranges))

    @property
    def rounds(self) -> bool:
        """Whether `snap` can move a point."""
        return bool(self._rounded)

    def decode(self, points: Array) -> Array:
        values = _between(self.low, self.high, (points + 1) / 2)
        values = np.minimum(np.maximum(values, self.low), self.high)
        for axis, entry in self._special:
            values[..., axis] = entry.decode(points[..., axis])
        return values

    def encode(self, values: Array) -> Array:
        columns = [entry.encode(values[..., axis]) for axis, entry in enumerate(self.ranges)]
        return np.stack(columns, axis=-1).clip(-1, 1)

    def snap(self, points: Array) -> Array:
        """A copy with each integer coordinate moved to the value that it decodes to."""
        snapped = np.array(points, dtype=np.float64)
        for axis, entry in self._rounded:
            snapped[..., axis] = entry.encode(entry.decode(snapped[..., axis]))
        return snapped


def _between(low: float | Array, high: float | Array, share: Array) -> Array:
    return low * (1 - share) + high * share
