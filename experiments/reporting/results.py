"""What `compare` returns and `load` reads."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from banditarium.experiments.reporting.finished_runs import FinishedRuns

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Results(FinishedRuns):
    """Tables and plots of a comparison. pandas and Matplotlib load when a method needs them."""

    def summary(self, metric: str | None = None, baseline: str | None = None) -> pd.DataFrame:
        """One row for each agent on each environment, best first, with 95% bootstrap intervals.

        Args:
            metric: By default the `ranking_metric`, at the end of each run.
            baseline: The agent from which `difference` is taken, run by run; by default the best.
        """
        from banditarium.experiments.reporting.tables import summarise

        return summarise(self, metric, baseline)

    def scores(
        self, baseline: str | None = None, *, env: str | Collection[str] | None = None
    ) -> pd.DataFrame:
        """One row for each agent over many environments, best first, with 95% intervals.

        `score` is the geometric mean of each run's regret as a share of the baseline's mean on its
        environment. `rank` is the mean place among the agents, run by run.

        Args:
            baseline: By default a `RandomAgent`, or else the worst agent on each environment.
            env: Which environments, by label; all by default.
        """
        from banditarium.experiments.reporting.tables import scores

        return scores(self, self.chosen_envs(env), baseline)

    def to_frame(self, *, final: bool = False) -> pd.DataFrame:
        """Columns env, agent, run and step, then the metrics: a row for each recorded step.

        With `final`, only each run's last step, with `total_reward`, `mean_reward`, `cpu_seconds`
        and `recommendation_regret`.
        """
        from banditarium.experiments.reporting.tables import as_frame

        return as_frame(self, final)

    def plot(
        self,
        kind: str | None = None,
        *,
        env: str | Collection[str] | None = None,
        metric: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """A panel for each environment, with 95% bands.

        Args:
            kind: A metric such as "cumulative_regret", "simple_regret", "reward" or "optimal";
                "study" for a sweep; or "rank" or "targets", in one panel for all environments. By
                default each environment's `ranking_metric`.
            env: Which environments, by label; all by default.
            metric: What a study shows at the end of the runs; by default the `ranking_metric`.
            ax: Draw the one panel here.
        """
        from banditarium.experiments.reporting.plots import plot

        return plot(self, kind, env, metric, ax)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from banditarium.experiments.reporting.report import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        from banditarium.experiments.reporting.tables import readable, readable_scores

        tables = [f"{env}\n{readable(self, env).to_string(index=False)}" for env in self.envs]
        if self.has_standings:
            caption, table = readable_scores(self)
            tables.append(f"{caption}\n{table.to_string(index=False)}")
        return "\n\n".join(tables) or "Results with no finished run"

    def _repr_html_(self) -> str:
        from banditarium.experiments.reporting.report import fragment

        return fragment(self)
