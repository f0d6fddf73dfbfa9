"""A problem's parameters side by side, and the map between them and the action's [-1, 1]."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from banditarium import checks
from banditarium.arrays import Array, ReadOnlyArrays, read_only
from banditarium.errors import SettingError
from banditarium.ranges import Choice, Range

MAX_DIMENSIONS = 1_000

Bounds: TypeAlias = Iterable[Range | Choice | Sequence[Any]] | Mapping[str, Any]
Natural: TypeAlias = Any
"""A point as the user's function gets it: a dict if the parameters have names, else an array."""


class SearchSpace(ReadOnlyArrays):
    """`decode`, `encode` and `snap` take one point or a stack of them.

    A point has three forms: coordinates in [-1, 1]; numbers, in which a choice is its index; and
    `Natural`. Every value of a discrete parameter has an equal share of its (log) scale.

    Attributes:
        names: Of the parameters, or None if they were given as a list.
        labels: The names, or else x0, x1, ...
        low, high: The ends, as numbers.
        is_discrete: For each axis.
        categories: For each axis whose values have no order, how many they are.
    """

    def __init__(self, keyword: str, bounds: Bounds, letter: str = "x") -> None:
        if isinstance(bounds, SearchSpace):
            bounds = bounds.declaration()
        if isinstance(bounds, str) or not isinstance(bounds, Iterable):
            raise checks.refusal(keyword, bounds, "a list or a dict of ranges and choices")
        self.names = tuple(bounds) if isinstance(bounds, Mapping) and bounds else None
        entries = list(bounds.values() if isinstance(bounds, Mapping) else bounds)
        checks.integer(f"the number of {keyword}", len(entries), low=0, high=MAX_DIMENSIONS)
        self.labels = self.names or tuple(f"{letter}{axis}" for axis in range(len(entries)))
        self.ranges = tuple(
            _named_parameter(keyword, label, entry) if self.names else _parameter(keyword, entry)
            for label, entry in zip(self.labels, entries, strict=True)
        )
        self.low = read_only([entry.low for entry in self.ranges])
        self.high = read_only([entry.high for entry in self.ranges])
        self.categories = {
            axis: len(entry.options)
            for axis, entry in enumerate(self.ranges)
            if isinstance(entry, Choice) and not entry.ordered
        }
        spacing = np.array([entry.spacing for entry in self.ranges])
        self.is_discrete = read_only(spacing > 0, bool)
        self.rounds = bool(spacing.any())
        self._spacing = np.where(self.is_discrete, spacing, 1.0)
        # The scale reaches half a step past each end, which gives the ends their full share.
        self._start, self._stop = self.low - spacing / 2, self.high + spacing / 2
        self._half_start, self._half_stop = self._start / 2, self._stop / 2
        self._logs = np.flatnonzero([entry.log for entry in self.ranges])
        self._is_plain = all(isinstance(e, Range) and e.step is None for e in self.ranges)

    def __len__(self) -> int:
        return len(self.ranges)

    def __iter__(self) -> Any:
        return iter(self.ranges)

    def __repr__(self) -> str:
        return repr(self.declaration())

    def declaration(self) -> Bounds:
        return dict(zip(self.names, self.ranges, strict=True)) if self.names else list(self.ranges)

    def decode(self, points: Array) -> Array:
        """From coordinates to numbers. The ends map exactly to `low` and `high`."""
        numbers = self._half_start * (1.0 - points) + self._half_stop * (1.0 + points)
        if len(logs := self._logs):
            share = (points[..., logs] + 1) / 2
            numbers[..., logs] = self._start[logs] ** (1 - share) * self._stop[logs] ** share
        if self.rounds:
            steps = np.floor((numbers - self.low) / self._spacing + 0.5)
            np.copyto(numbers, self.low + steps * self._spacing, where=self.is_discrete)
        within: Array = np.minimum(np.maximum(numbers, self.low), self.high)
        return within

    def encode(self, numbers: Array) -> Array:
        """From numbers to coordinates. A discrete value lies well inside its share."""
        share, logs = (numbers - self._start) / (self._stop - self._start), self._logs
        if len(logs):
            start = self._start[logs]
            share[..., logs] = np.log(numbers[..., logs] / start) / np.log(self._stop[logs] / start)
        points: Array = np.minimum(np.maximum(2 * share - 1, -1.0), 1.0)
        return points

    def snap(self, points: Array) -> Array:
        """A copy with each discrete coordinate moved to the value that it decodes to."""
        snapped = np.array(points, dtype=np.float64)
        if self.rounds:
            np.copyto(snapped, self.encode(self.decode(snapped)), where=self.is_discrete)
        return snapped

    def neighbours(self, point: Array) -> Array:
        """The points that differ in one discrete value: the next one, or any other category."""
        numbers, axes, values = self.decode(point), [], []
        for axis in np.flatnonzero(self.is_discrete).tolist():
            own, step = numbers[axis], self._spacing[axis]
            others = (
                range(self.categories[axis])
                if axis in self.categories
                else (own - step, own + step)
            )
            low, high = self._start[axis], self._stop[axis]
            found = [value for value in others if value != own and low < value < high]
            axes += [axis] * len(found)
            values += found
        rows = np.tile(numbers, (len(axes), 1))
        rows[range(len(axes)), axes] = values
        return np.where(self.is_discrete, self.encode(rows), point)

    def natural(self, numbers: Array) -> Natural:
        """A fresh copy of one point. A stack gives a stack of arrays, or a list of dicts."""
        if self._is_plain and self.names is None:
            return numbers.astype(np.float64)
        if numbers.ndim > 1:
            points = [self.natural(row) for row in numbers]
            return points if self.names else np.reshape(points, numbers.shape)
        values = [e.value(number) for e, number in zip(self.ranges, numbers.tolist(), strict=True)]
        return dict(zip(self.names, values, strict=True)) if self.names else np.array(values, float)

    def numbers(self, point: Natural) -> Array:
        """The inverse of `natural`, which refuses a point that is not in the space."""
        if hasattr(point, "keys"):  # A dict, or a row of a DataFrame.
            if set(names := list(point.keys())) != set(self.labels):
                raise checks.refusal("a point's names", names, str(list(self.labels)))
            point = [point[label] for label in self.labels]
        if not isinstance(point, Sequence | np.ndarray) or len(point) != len(self):
            raise checks.refusal("a point", point, f"a value for each of {list(self.labels)}")
        parts = zip(self.ranges, self.labels, point, strict=True)
        return np.array([entry.number(label, value) for entry, label, value in parts], float)

    def call(self, function: Callable[..., Any], numbers: Array) -> Any:
        point = self.natural(numbers)
        return function(**point) if self.names else function(point)


def _parameter(name: str, entry: Any) -> Range | Choice:
    """An entry of a list, whose function gets an array."""
    if isinstance(entry, Choice):
        entry.check(name)
        if not all(isinstance(option, Real) for option in entry.options):
            raise checks.refusal(name, entry.options, "a dict of names, to choose among objects")
        return entry
    try:
        return entry if isinstance(entry, Range) else Range(*entry)
    except TypeError:
        raise checks.refusal(name, entry, "a list of (low, high) pairs or Ranges") from None
    except SettingError as error:
        raise SettingError(name + str(error).removeprefix("bounds")) from None


def _named_parameter(keyword: str, label: str, entry: Any) -> Range | Choice:
    """An entry of a dict. A tuple of two numbers is a range, and a list is a choice."""
    if not isinstance(label, str):
        raise checks.refusal(f"each name in {keyword}", label, "text")
    name = f"{keyword}[{label!r}]"
    if isinstance(entry, list | range | np.ndarray):
        values = Choice(entry).options
        are_numbers = all(map(_is_number, values))
        if are_numbers and len(values) == 2:
            raise SettingError(
                f"{name}={entry!r} could be a range or two choices: write Range{values} or "
                f"Choice({list(values)})"
            )
        entry = Choice(sorted(values) if are_numbers else values, ordered=are_numbers)
    if isinstance(entry, Choice):
        entry.check(name)
        return entry
    is_pair = isinstance(entry, tuple) and len(entry) == 2 and all(map(_is_number, entry))
    if not (is_pair or isinstance(entry, Range)):
        wanted = "a Range(low, high, log=, integer=, step=), a Choice([...]) or a (low, high) pair"
        raise checks.refusal(name, entry, wanted)
    return _parameter(name, entry)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
