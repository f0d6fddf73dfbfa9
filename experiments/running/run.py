"""What `play` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from banditarium.arrays import Action, Array, Indices, Info
from banditarium.errors import TaskError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from banditarium.envs.evaluation_log import EvaluationLog


@dataclass(frozen=True, eq=False)
class Run:
    """One episode or, as an exception's `run`, the part of it that was played.

    Attributes:
        info: The last step's, with `recommendation_regret` where the truth is free to compute. An
            agent with a stopping rule adds `pulls_to_stop`, and `wrong` if it stopped in error.
        recommendation: The action that the agent's `recommend()` gave at the end.
        best: The same as an arm, or as the function would get it. Without a recommendation, or if
            it was seen to be infeasible, the feasible point with the best observed value. None if
            there is neither.
        steps: The recorded steps, counted from 1; `actions` and `curves` follow them.
        curves: `reward`, and every number in `info`. Where steps are skipped, `reward` is the
            mean since the step recorded before.
    """

    info: Info
    recommendation: Action | None
    best: Any
    total_reward: float
    cpu_seconds: float
    steps: Indices = field(repr=False)
    actions: list[Action] = field(repr=False)
    curves: dict[str, NDArray[Any]] = field(repr=False)
    _log: EvaluationLog | None = field(repr=False)

    @property
    def rewards(self) -> Array:
        """At each of `steps`."""
        return self.curves["reward"]

    @cached_property
    def evaluations(self) -> pd.DataFrame | None:
        """A row for each evaluation of a `Problem`. None for arms and games, which have none.

        The columns are the parameters and fidelities, `value` and `failed`, and where they apply
        `constraint0` and the rest, `feasible`, `cost`, `started_at` and `ended_at`.
        """
        return None if self._log is None else self._log.to_frame()

    def plot(self, kind: str | list[str] = "best", *, ax: Axes | None = None) -> Figure:
        """A picture of the search of a `Problem`.

        Args:
            kind: "best" for the best value against the budget spent; "parameters" for the value
                against each parameter; the name of a parameter or fidelity; or a list of names.
            ax: Where to draw, if there is one panel.
        """
        from banditarium.experiments.reporting.run_plots import plot_search  # Loads Matplotlib.

        if self._log is None:
            raise TaskError("only the search of a Problem has this plot: draw run.curves instead")
        return plot_search(self._log, kind, ax)
