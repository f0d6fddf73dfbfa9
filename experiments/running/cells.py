"""The cells of a history, which a CSV file may have turned into text, NaN or other numbers."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from banditarium import checks
from banditarium.errors import SettingError
from banditarium.ranges import Choice, Range

ROUNDING = 1e-14  # A spreadsheet keeps 15 digits, and `pd.read_csv` can miss the 16th.
FEWEST_DIGITS = 3  # As in 3.05E-05. A cell with fewer has lost only zeros.
# Texts that a choice may have, and that `pd.read_csv` turns into NaN.
MISSING = {"", "None", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A"}


def as_float(cell: Any) -> float:
    """NaN for a cell that is empty."""
    reading = _reading(cell)
    if isinstance(reading, str) and reading:
        raise _refusal(cell, "a number, such as 0.25")
    return math.nan if isinstance(reading, str) else reading


def as_flag(cell: Any) -> bool | None:
    """None for a cell that is empty."""
    if (reading := _reading(cell)) == "":
        return None
    if reading not in ("true", "false", 0, 1):
        raise checks.refusal("it", cell, "True or False")
    return reading in ("true", 1)


def parameter_reader(entry: Range | Choice, is_numeric: bool) -> Callable[[Any], float]:
    """From a cell to the search space's number. A numeric column has lost its cells' types."""
    return partial(_in_range, entry) if isinstance(entry, Range) else _Options(entry, is_numeric)


def _in_range(entry: Range, cell: Any) -> float:
    if math.isnan(number := as_float(cell)):
        raise SettingError("it is empty")
    nearest = min(max(number, entry.low), entry.high)
    if entry.spacing:
        nearest = entry.low + entry.spacing * round((nearest - entry.low) / entry.spacing)
    number = nearest if _rounds_to(nearest, cell) else number
    number = next((end for end in (entry.low, entry.high) if _alike(end, number)), number)
    number = entry.number("it", number)
    return float(round(number)) if entry.integer else number


class _Options:
    """Finds a cell's choice: the object itself, or else its text, or else how that text reads."""

    def __init__(self, choice: Choice, is_numeric: bool) -> None:
        self._choice, self._is_numeric = choice, is_numeric
        self._texts = ["" if option is None else str(option) for option in choice.options]
        self._readings = list(map(_reading, choice.options))

    def __call__(self, cell: Any) -> float:
        if not self._is_numeric:
            for index, option in enumerate(self._choice.options):
                if option is cell:
                    return index
            if isinstance(cell, str) and self._texts.count(cell) == 1:
                return self._texts.index(cell)
            if type(cell) in (int, float) and self._texts.count(str(cell)) == 1:
                return self._texts.index(str(cell))
        reading = _reading(cell)
        found = [index for index, other in enumerate(self._readings) if _alike(other, reading)]
        if not found:
            found = [i for i, other in enumerate(self._readings) if _rounds_to(other, cell)]
        if not found:
            raise _refusal(cell, f"one of {list(self._choice.options)}")
        if len(found) > 1:
            options = " or ".join(repr(self._choice.options[index]) for index in found)
            advice = "Give the choices different names"
            if not isinstance(cell, str):
                advice += ", or pass the file's path, which keeps its text"
            raise SettingError(f"{cell!r} could be {options}. {advice}")
        return found[0]


def _reading(cell: Any) -> float | str:
    """A number, "" for nothing, or text without what differs from one program to the next."""
    text = str(cell).strip()
    if text in MISSING:
        return ""
    try:
        return float(text)
    except ValueError:
        is_flag = text.lower() in ("true", "false")
        return text.lower() if is_flag else re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _alike(a: float | str, b: float | str) -> bool:
    if isinstance(a, str) or isinstance(b, str):
        return a == b
    return math.isclose(a, b, rel_tol=ROUNDING)


def _rounds_to(exact: float | str, cell: Any) -> bool:
    """A spreadsheet saves the digits that it displays."""
    shown = _reading(cell)
    if isinstance(exact, str) or isinstance(shown, str) or not math.isfinite(shown):
        return False
    digits = max(len(Decimal(str(cell).strip()).as_tuple().digits), FEWEST_DIGITS)
    return float(f"{exact:.{digits}g}") == shown


def _refusal(cell: Any, wanted: str) -> SettingError:
    if re.fullmatch(r"[-+]?\d+,\d+(e[-+]?\d+)?", str(cell).strip().lower()):
        wanted += ", with a decimal point and no comma"
    return checks.refusal("it", cell, wanted)
