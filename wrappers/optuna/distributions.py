"""Between Optuna's distributions and our ranges.

Both libraries compute with the same numbers: a value itself in a range, its index in a choice.
"""

import math
from collections.abc import Sequence

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from banditarium.ranges import MAX_OPTIONS, Choice, Range

Numeric = FloatDistribution | IntDistribution


def to_distribution(entry: Range | Choice) -> BaseDistribution:
    """Optuna has no ordered choice, and stores no objects, so those become their indices."""
    if isinstance(entry, Choice):
        if entry.ordered:
            return IntDistribution(0, entry.high)
        are_names = all(type(option) is str for option in entry.options)
        return CategoricalDistribution(entry.options if are_names else range(entry.high + 1))
    if entry.integer:
        return IntDistribution(int(entry.low), int(entry.high), entry.log, int(entry.spacing))
    return FloatDistribution(entry.low, entry.high, entry.log, entry.step)


def to_range(distribution: BaseDistribution) -> Range | Choice:
    """A category becomes its index, since Optuna allows choices that are equal, or NaN."""
    if isinstance(distribution, CategoricalDistribution):
        return Choice(range(len(distribution.choices)))
    assert isinstance(distribution, Numeric)
    low, high, log = distribution.low, distribution.high, distribution.log
    step, is_integer = distribution.step, isinstance(distribution, IntDistribution)
    step = None if is_integer and step == 1 else step
    return Range(low, high, log=log, integer=is_integer, step=step)


def is_searchable(distribution: BaseDistribution) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return 1 < len(distribution.choices) <= MAX_OPTIONS
    return not distribution.single()


def nearest_value(distribution: BaseDistribution, number: float) -> object:
    """The value that a trial gets for a number, which may come from a wider range."""
    if not isinstance(distribution, Numeric):
        return distribution.to_external_repr(number)
    low, high, step, value = distribution.low, distribution.high, distribution.step, float(number)
    if step is not None:
        value = to_range(distribution).value(low + step * round((value - low) / step))
    return min(max(value, low), high)


def is_within(distribution: BaseDistribution, number: float) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return 0 <= number < len(distribution.choices)
    assert isinstance(distribution, Numeric)
    return distribution.low <= number <= distribution.high


def spanning(last: BaseDistribution, earlier: Sequence[BaseDistribution]) -> BaseDistribution:
    """One that holds the values of the last, and of all earlier ones of its kind."""
    if not isinstance(last, Numeric):
        return last
    alike = [d for d in [last, *earlier] if isinstance(d, type(last)) and d.log == last.log]
    low, high = min(d.low for d in alike), max(d.high for d in alike)
    if isinstance(last, IntDistribution):
        step = math.gcd(*(int(gap) for d in alike for gap in (d.step or 1, d.low - low)))
        return IntDistribution(int(low), int(high), last.log, step)
    share_a_grid = all((d.low, d.step) == (low, last.step) for d in alike)
    return FloatDistribution(low, high, last.log, last.step if share_a_grid else None)
