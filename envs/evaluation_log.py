"""Every evaluation of a search, as the user's function saw it."""

from array import array
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from banditarium.arrays import Array
from banditarium.problem import Problem
from banditarium.ranges import Choice
from banditarium.search_space import SearchSpace

if TYPE_CHECKING:
    import pandas as pd


class EvaluationLog:
    """Rows in the order in which they ended. A failed evaluation's value is NaN.

    Points and fidelities are in the search space's numbers.
    """

    def __init__(self, problem: Problem) -> None:
        self.bounds, self.fidelities = problem.bounds, problem.fidelities
        self.minimize = problem.minimize
        self._xs, self._values = array("d"), array("d")  # A tenth of the memory of lists.
        self._constraint_labels, self._constraints = problem.constraint_labels, array("d")
        self._more: dict[str, list[Any]] = {}

    def add(
        self, x: Array, value: float, constraints: tuple[float, ...], columns: dict[str, Any]
    ) -> None:
        """`columns` has the same keys each time. Its `z` is the fidelity, if that can vary."""
        self._xs.frombytes(x.tobytes())
        self._values.append(value)
        self._constraints.extend(constraints)
        for name, entry in columns.items():
            self._more.setdefault(name, []).append(entry)

    def __len__(self) -> int:
        return len(self._values)

    @property
    def xs(self) -> Array:
        return np.array(self._xs).reshape(-1, len(self.bounds))

    @property
    def zs(self) -> Array:
        zs = self._more.get("z") or [self.fidelities.high] * len(self)
        return np.reshape(zs, (len(self), len(self.fidelities)))

    @property
    def values(self) -> Array:
        return np.array(self._values)

    @property
    def constraints(self) -> Array:
        """A column for each. A failed evaluation's may be NaN."""
        return np.array(self._constraints).reshape(len(self), len(self._constraint_labels))

    @property
    def is_violation(self) -> NDArray[np.bool_]:
        return np.array((self.constraints > 0).any(axis=1))

    @property
    def counted_values(self) -> Array:
        """NaN, unless feasible and at the target."""
        return np.where(self.at_target & ~self.is_violation, self.values, np.nan)

    @property
    def at_target(self) -> NDArray[np.bool_]:
        return np.array((self.zs == self.fidelities.high).all(axis=1))

    @property
    def costs(self) -> Array:
        """1 for each evaluation, where the fidelity cannot vary."""
        return np.array(self._more.get("cost") or np.ones(len(self)))

    @property
    def best_so_far(self) -> Array:
        """After each row, among those that count. NaN until there is one."""
        return (np.fmin if self.minimize else np.fmax).accumulate(self.counted_values)

    def tried_at_target(self) -> Array:
        """The distinct points."""
        return np.unique(self.xs[self.at_target], axis=0)

    def rules_out(self, x: Array) -> bool:
        """Whether this point has broken a constraint at the target."""
        return bool((self.xs[self.is_violation & self.at_target] == x).all(axis=1).any())

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        more, values = {k: v for k, v in self._more.items() if k != "z"}, self.values
        columns = _columns(self.bounds, self.xs) | _columns(self.fidelities, self.zs)
        results: dict[str, Any] = {"value": values, "failed": np.isnan(values)}
        if self._constraint_labels:
            results |= dict(zip(self._constraint_labels, self.constraints.T, strict=True))
            results["feasible"] = ~(results["failed"] | self.is_violation)
        return pd.DataFrame(columns | results | more)


def _columns(space: SearchSpace, points: Array) -> dict[str, "pd.Series[Any]"]:
    import pandas as pd

    columns = {}
    numbers = points.T.tolist()
    for label, entry, column in zip(space.labels, space.ranges, numbers, strict=True):
        # pandas would turn None into NaN, and the integers beside it into floats.
        is_mixed = isinstance(entry, Choice) and len(set(map(type, entry.options))) > 1
        values = [entry.value(number) for number in column]
        columns[label] = pd.Series(values, dtype=object if is_mixed else None)
    return columns
