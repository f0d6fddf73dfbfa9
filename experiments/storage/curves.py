"""What is kept of finished runs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from banditarium.arrays import Indices


class Moves(NamedTuple):
    """What an agent did in run 0, or at the start of the first batch.

    `states` has a row for each step in which the environment drew from the global generators: the
    step, then their state before it.
    """

    actions: NDArray[Any]
    states: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Curves:
    """One or more consecutive runs that were recorded at the same steps.

    Attributes:
        runs: Their numbers.
        steps: The recorded steps, counted from 1. The last step always is one.
        metrics: Each of shape (steps, runs). `reward` is the mean since the step recorded before;
            the others are the numbers in that step's `info`.
        totals: Each of shape (runs,): `total_reward`, `cpu_seconds` and, where it is known,
            `recommendation_regret`.
    """

    runs: range
    steps: Indices
    metrics: dict[str, NDArray[Any]]
    totals: dict[str, NDArray[Any]]

    def finals(self) -> dict[str, NDArray[Any]]:
        """Every metric at the last step, the totals, and `mean_reward` over all steps."""
        last = {name: curve[-1] for name, curve in self.metrics.items()}
        return last | self.totals | {"mean_reward": self.totals["total_reward"] / self.steps[-1]}

    def only(self, runs: range) -> "Curves":
        """The part that lies within the given runs."""
        kept = range(max(runs.start, self.runs.start), min(runs.stop, self.runs.stop))
        columns = slice(kept.start - self.runs.start, kept.stop - self.runs.start)
        return Curves(
            kept,
            self.steps,
            {name: curve[:, columns] for name, curve in self.metrics.items()},
            {name: total[columns] for name, total in self.totals.items()},
        )
