"""Every evaluation of a search, as the user's function saw it."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np

from banditarium.arrays import Array
from banditarium.problem import Problem
from banditarium.ranges import Choice
from banditarium.search_space import SearchSpace

if TYPE_CHECKING:
    import pandas as pd


class EvaluationLog:
    """Rows in the order in which they ended. A failed evaluation's value is NaN."""

    def __init__(self, problem: Problem) -> None:
        self._bounds, self._fidelities = problem.bounds, problem.fidelities
        self._xs, self._values = array("d"), array("d")  # A tenth of the memory of lists.
        self._more: dict[str, list[Any]] = {}

    def add(self, x: Array, value: float, columns: dict[str, Any]) -> None:
        """`columns` has the same keys each time. Its `z` is the fidelity, if that can vary."""
        self._xs.frombytes(x.tobytes())
        self._values.append(value)
        for name, entry in columns.items():
            self._more.setdefault(name, []).append(entry)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        more, values = dict(self._more), np.array(self._values)
        zs = more.pop("z", None) or [self._fidelities.high] * len(values)
        columns = _columns(self._bounds, self._xs) | _columns(self._fidelities, zs)
        return pd.DataFrame(columns | {"value": values, "failed": np.isnan(values)} | more)


def _columns(space: SearchSpace, points: Any) -> dict[str, "pd.Series[Any]"]:
    import pandas as pd

    columns = {}
    numbers = np.reshape(points, (-1, len(space))).T.tolist() if space else []
    for label, entry, column in zip(space.labels, space.ranges, numbers, strict=True):
        # pandas would turn None into NaN, and the integers beside it into floats.
        is_mixed = isinstance(entry, Choice) and len(set(map(type, entry.options))) > 1
        values = [entry.value(number) for number in column]
        columns[label] = pd.Series(values, dtype=object if is_mixed else None)
    return columns
