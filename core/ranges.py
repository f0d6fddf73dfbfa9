"""The values that one parameter may take.

A `SearchSpace` computes with each value's number: itself in a range, its index in a choice.
"""

import math
from collections.abc import Iterable, Set
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.errors import SettingError

MAX_OPTIONS = 1_000


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, both included.

    Args:
        log: Spread the values evenly in their logarithm.
        integer: Allow whole numbers only.
        step: Allow low, low + step, ... only. `high` is lowered to the last of these.
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    integer: bool = False
    step: float | None = None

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
        if self.step is not None:
            self._end_on_a_step()

    @property
    def spacing(self) -> float:
        """Between neighbouring values; 0 if there is no gap."""
        return self.step or float(self.integer)

    def value(self, number: float) -> Any:
        """What the function gets for a number of the search space."""
        if self.integer:
            return int(number)
        if self.step is None or number == self.high:
            return number
        return self._after(round((number - self.low) / self.step))

    def number(self, name: str, value: Any) -> float:
        """The search space's number for a value. One outside it is refused under `name`."""
        number = checks.number(name, value, self.low, self.high)
        if self.spacing and abs(math.remainder((number - self.low) / self.spacing, 1)) > 1e-6:
            raise checks.refusal(name, value, f"{self.low} plus a multiple of {self.spacing:g}")
        return number

    def _end_on_a_step(self) -> None:
        step = (checks.integer if self.integer else checks.positive)("step", self.step)
        steps = (self.high - self.low) / step * (1 + 1e-12)  # So that 0.3 / 0.1 is 3.
        if self.log or not 1 <= steps < 2**53:
            wanted = "None in a log range" if self.log else "a step within the range"
            raise checks.refusal("step", self.step, wanted)
        if steps % 1 > 1e-11 * steps:
            object.__setattr__(self, "high", self._after(int(steps)))

    def _after(self, steps: int) -> float:
        """In decimals, so that three steps of 0.1 make 0.3."""
        return float(Decimal(str(self.low)) + steps * Decimal(str(self.step)))

    def _refusal(self, wanted: str) -> SettingError:
        return checks.refusal("bounds", (self.low, self.high), wanted)


@dataclass(frozen=True)
class Choice:
    """One of some objects. A `Problem` checks them, since it can name the parameter.

    Args:
        ordered: Whether neighbours in the list are alike, as batch sizes are.
    """

    options: Any
    _: KW_ONLY
    ordered: bool = False

    low, spacing, log = 0, 1.0, False

    def __post_init__(self) -> None:
        checks.flag("ordered", self.ordered)
        if isinstance(self.options, np.ndarray):
            object.__setattr__(self, "options", self.options.tolist())
        if isinstance(self.options, Iterable) and not isinstance(self.options, str | bytes | Set):
            # One past the limit is enough to refuse, and an iterator may have no end.
            first = zip(self.options, range(MAX_OPTIONS + 1), strict=False)
            object.__setattr__(self, "options", tuple(option for option, _ in first))

    @property
    def high(self) -> int:
        """The number of the last option."""
        return len(self.options) - 1

    def value(self, number: float) -> Any:
        """What the function gets for a number of the search space."""
        return self.options[int(number)]

    def number(self, name: str, value: Any) -> float:
        """The search space's number for a value. One outside it is refused under `name`."""
        equal = [i for i, option in enumerate(self.options) if _are_equal(option, value)]
        if not equal:
            raise checks.refusal(name, value, f"one of {list(self.options)}")
        kind = type(_as_python(value))  # To scikit-learn, 1 and 1.0 are different settings.
        return next((i for i in equal if type(_as_python(self.options[i])) is kind), equal[0])

    def check(self, name: str) -> None:
        """Refuse too few, too many or equal options."""
        if not isinstance(self.options, tuple) or not 1 <= len(self.options) <= MAX_OPTIONS:
            raise checks.refusal(name, self.options, f"a list of 1 to {MAX_OPTIONS:,} choices")
        for index, option in enumerate(self.options):
            if self.number(name, option) != index:
                raise SettingError(f"{name} must have different choices, got {option!r} twice")


def _are_equal(a: Any, b: Any) -> bool:
    try:
        return a is b or bool(_as_python(a) == _as_python(b))
    except ValueError:  # They hold arrays, whose comparison has no truth value.
        return False


def _as_python(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
