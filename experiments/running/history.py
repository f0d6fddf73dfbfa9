"""An earlier run's evaluations, from a DataFrame or a CSV file."""

import csv
import io
import math
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Array
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.errors import DataError, SettingError
from banditarium.experiments.running.cells import as_flag, as_float, parameter_reader
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace
from banditarium.tasks import Fidelity

TIMES = ["started_at", "ended_at"]


def read_history(
    history: Any, problem: Problem, fidelity: Fidelity | None, keeps_times: bool
) -> EvaluationLog:
    """With the columns that the environment will go on to fill. Costs are computed anew."""
    table = _Table(history)
    xs, zs = table.points(problem.bounds), table.points(problem.fidelities)
    if fidelity is None and "cost" not in problem.bounds.labels:
        table.check_one_price()
    values = _values(table, problem.minimize)
    constraints = [_constraint(table, name, values) for name in problem.constraint_labels]
    times = {name: table.optional(name, as_float) for name in TIMES if keeps_times}
    log = EvaluationLog(problem)
    for row, (x, z, value) in enumerate(zip(xs, zs, values, strict=True)):
        columns = {} if fidelity is None else {"z": z, "cost": fidelity.cost_at(z)}
        columns |= {name: column[row] if column else math.nan for name, column in times.items()}
        log.add(x, value, tuple(column[row] for column in constraints), columns)
    return log


class _Table:
    """Columns, read by rules whose refusals gain the row."""

    def __init__(self, history: Any) -> None:
        if isinstance(history, str | os.PathLike):
            self._name, self._frame = str(history), _read_csv(Path(history).expanduser())
            self._rows = [f"line {index}" for index in self._frame.index]
        elif isinstance(history, pd.DataFrame):
            self._name, self._frame = "history", history
            self._rows = [f"row {index}" for index in history.index]
            if not history.index.is_unique:
                self._rows = [f"the row at position {index}" for index in range(len(history))]
        else:
            wanted = "a DataFrame such as run.evaluations, or the path of its CSV file"
            raise checks.refusal("history", history, wanted)

    def points(self, space: SearchSpace) -> Array:
        columns = [
            self.read(label, parameter_reader(entry, self._column(label).dtype.kind in "iuf"))
            for label, entry in zip(space.labels, space.ranges, strict=True)
        ]
        return np.array(columns, float).reshape(len(space), len(self._rows)).T

    def read(self, name: str, rule: Callable[[Any], Any]) -> list[Any]:
        entries: list[Any] = []
        for cell in self._column(name).tolist():
            try:
                entries.append(rule(cell))
            except SettingError as error:
                raise self.refusal(len(entries), name, str(error)) from None
        return entries

    def optional(self, name: str, rule: Callable[[Any], Any]) -> list[Any] | None:
        return self.read(name, rule) if name in self._frame.columns else None

    def check_one_price(self) -> None:
        """Or else results from cheap fidelities would pass for the function's own."""
        if "cost" in self._frame.columns and self._column("cost").astype(str).nunique() > 1:
            raise DataError(
                f"{self._name} has a column 'cost' that varies, as in a search with fidelities. "
                "The problem has none: keep the rows at the target fidelity, and drop that column"
            )

    def refusal(self, row: int, name: str, fault: str) -> DataError:
        return DataError(f"{self._name}, {self._rows[row]}, column {name!r}: {fault}")

    def _column(self, name: str) -> "pd.Series[Any]":
        names = list(self._frame.columns)
        if names.count(name) != 1:
            fault = "more than one" if name in names else "no"
            raise DataError(f"{self._name} has {fault} column {name!r}; its header row is {names}")
        return self._frame[name]


def _values(table: _Table, minimize: bool) -> list[float]:
    values = table.read("value", partial(_value, minimize))
    for row, has_failed in enumerate(table.optional("failed", as_flag) or ()):
        if math.isnan(values[row]) and has_failed is False:
            raise table.refusal(row, "value", "it has no value, although 'failed' is False")
        values[row] = math.nan if has_failed else values[row]
    return values


def _constraint(table: _Table, name: str, values: list[float]) -> list[float]:
    numbers = table.read(name, as_float)
    for row, (number, value) in enumerate(zip(numbers, values, strict=True)):
        if not (math.isfinite(number) or math.isnan(value)):
            raise table.refusal(row, name, "it has no finite number, although the row has a value")
    return list(np.clip(numbers, -LARGEST_VALUE, LARGEST_VALUE).tolist())


def _value(minimize: bool, cell: Any) -> float:
    """As in a run: infinity is a failure, and so is a value past the limit on the bad side."""
    value = as_float(cell)
    if math.isfinite(value) and (-value if minimize else value) > LARGEST_VALUE:
        raise checks.refusal("it", value, f"within ±{LARGEST_VALUE:.2g}")
    return value if abs(value) <= LARGEST_VALUE else math.nan


def _read_csv(path: Path) -> pd.DataFrame:
    """As text, in which None, "None", 1 and 1.0 all differ. The index is the line's number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        hint = re.match(r"sep=(.)\n", text)  # For a spreadsheet.
        text = text[hint.end() - 1 :] if hint else text
        readings = [_rows(text, separator) for separator in (hint[1] if hint else ",;\t|")]
    except (OSError, ValueError, csv.Error) as error:
        raise DataError(f"the history {path} cannot be read as a UTF-8 CSV file: {error}") from None
    rows = max(readings, key=lambda rows: len(next(iter(rows.values()), [])))
    first = min(rows, default=1)
    header = [name.strip() for name in rows.pop(first, [])]
    for line, cells in rows.items():
        if len(cells) != len(header):
            raise DataError(
                f"{path}, line {line} has {len(cells)} cells, and its header row, line {first}, "
                f"has {len(header)}. Rows must be whole, and the header must come first"
            )
    return pd.DataFrame(list(rows.values()), list(rows), header, dtype=object)


def _rows(text: str, separator: str) -> dict[int, list[str]]:
    """Those that are not blank, by the line on which they end."""
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    numbered = ((reader.line_num, cells) for cells in reader)
    return {line: cells for line, cells in numbered if "".join(cells).strip()}
