"""Results as Matplotlib figures."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.reporting.bands import Band, aligned, mean_band, median_band, pooled
from banditarium.experiments.reporting.finished_runs import FinishedRuns
from banditarium.experiments.reporting.standings import Standings
from banditarium.experiments.storage.manifest import EnvRecord
from banditarium.figures import GREY, PALETTE, Picture, plain, tidy

X_LABELS = {"spent": "cost spent", "step": "round"}
Y_LABELS = {
    "reward": "average reward",
    "optimal": "share of optimal pulls",
    "rank": "mean rank",
    "targets": "share of targets reached",
}
PER_STEP = {"reward", "optimal", "true_value"}
BY_MEDIAN = {"simple_regret", "best_value"}
OVER_ALL = ["rank", "targets"]  # One panel for all the environments.
LINE_STYLES = ["-", "--", ":", "-."]
PANEL_SIZE = 6.4, 4.2


def plot(
    results: FinishedRuns,
    kind: str | None,
    env: str | Collection[str] | None,
    metric: str | None,
    ax: Axes | None,
) -> Figure:
    envs = results.chosen_envs(env)
    is_env_study = kind == "study" and all(results.manifest.envs[label].swept for label in envs)
    groups = [envs] if is_env_study or kind in OVER_ALL else [[label] for label in envs]
    for panel, group in zip(_panels(len(groups), ax), groups, strict=True):
        if kind == "study":
            _study(panel, results, group, metric or results.ranking_metric(group[0]))
        elif kind in OVER_ALL:
            _standings(panel, results, group, kind)
        else:
            _curves(panel, results, group[0], kind or metric or results.ranking_metric(group[0]))
    figure = panel.figure.figure  # The root, if the panel is in a subfigure.
    assert figure is not None
    return figure


def _panels(count: int, ax: Axes | None) -> list[Axes]:
    if ax is not None:
        if count > 1:
            raise SettingError(f"ax takes one panel, but there are {count}: choose one with env=")
        return [ax]
    columns = min(count, 2)
    rows = math.ceil(count / columns)
    figure = Picture(PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows)
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _curves(ax: Axes, results: FinishedRuns, env: str, metric: str) -> None:
    record, agents = results.manifest.envs[env], results.agents(env)
    checks.choice("kind", metric, [*results.blocks[env, agents[0]][0].metrics, "study", *OVER_ALL])
    axis, before = record.axis, results.before_first_step(env, metric)
    bands = {}
    for agent in agents:
        curves = aligned(results.blocks[env, agent], metric, axis, before)
        bands[agent] = _band(metric, *(pooled(*curves) if metric in PER_STEP else curves))
    # An agent keeps its colour from one panel to the next.
    lines = _draw(ax, bands, list(results.manifest.agents))
    centres = np.concatenate([band.centre for band in bands.values()])
    positive = centres[np.isfinite(centres) & (centres > 0)]
    if metric == "simple_regret" and len(positive):
        ax.set_yscale("log")
        ax.set_ylim(positive.min() / 2, positive.max() * 2)
    if metric == "optimal":
        ax.set_ylim(0, 1)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if metric == "cumulative_regret" and record.regret_bound:
        x = bands[agents[0]].x
        (line,) = ax.plot(x, record.regret_bound * np.log(x), "--", color=GREY, linewidth=1.2)
        lines["Lai-Robbins bound (asymptotic)"] = line
    ax.set_xlim(0, max(band.x[-1] for band in bands.values()))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    _label(ax, env, _x_label(record), metric, lines)


def _standings(ax: Axes, results: FinishedRuns, envs: list[str], kind: str) -> None:
    standings = Standings(results, envs)
    bands = standings.rank_bands() if kind == "rank" else standings.target_bands()
    lines = _draw(ax, bands, list(results.manifest.agents))
    budget = standings.common_budget()
    ax.set_xlim(0, budget[1] if budget else 1)
    if budget is None:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    if kind == "rank":
        ax.set_ylim(len(bands) + 0.1, 0.9)
    else:
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    x_label = _x_label(results.manifest.envs[envs[0]]) if budget else "share of the budget"
    _label(ax, envs[0] if len(envs) == 1 else f"{len(envs)} environments", x_label, kind, lines)


def _x_label(record: EnvRecord) -> str:
    if (record.axis, record.metric) == ("step", "simple_regret"):
        return "evaluations"
    return X_LABELS.get(record.axis, record.axis)


def _study(ax: Axes, results: FinishedRuns, envs: list[str], metric: str) -> None:
    """The final result against the swept parameter: of the environments, or else of the agents."""
    manifest = results.manifest
    env_sweeps = {swept.curve for env in envs if (swept := manifest.envs[env].swept)}
    points: dict[str, list[Array]] = defaultdict(list)
    parameters: dict[str, None] = {}
    for env, agent in results.blocks:
        swept = manifest.envs[env].swept or manifest.agents[agent].swept
        if env not in envs or swept is None:
            continue
        curve = f"{swept.curve}: {swept.parameter}"
        if env_sweeps:
            curve = agent if len(env_sweeps) == 1 else f"{agent}, {swept.curve}"
        values = results.finals(env, agent, metric)[1]
        points[curve].append(np.ravel(_band(metric, np.array([swept.value]), values[None])))
        parameters[swept.parameter] = None
    if not points:
        raise SettingError('plot("study") needs agents or environments from a numeric sweep')
    bands = {
        curve: Band(*np.array(sorted(rows, key=lambda row: row[0])).T)
        for curve, rows in points.items()
    }
    lines = _draw(ax, bands, list(bands), marker="o", markersize=4)
    xs = np.concatenate([band.x for band in bands.values()])
    if xs.min() > 0 and xs.max() >= 8 * xs.min():
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    _label(ax, ", ".join(sorted(env_sweeps)) or envs[0], ", ".join(parameters), metric, lines)


def _band(metric: str, x: Array, values: Array) -> Band:
    return (median_band if metric in BY_MEDIAN else mean_band)(x, values)


def _draw(ax: Axes, bands: dict[str, Band], order: list[str], **style: Any) -> dict[str, Any]:
    lines = {}
    for label, band in bands.items():
        dashes, hue = divmod(order.index(label), len(PALETTE))
        colour, dash = PALETTE[hue], LINE_STYLES[dashes % len(LINE_STYLES)]
        (lines[label],) = ax.plot(band.x, band.centre, dash, color=colour, linewidth=1.5, **style)
        ax.fill_between(band.x, band.low, band.high, color=colour, alpha=0.15, linewidth=0)
    return lines


def _label(ax: Axes, title: str, x_label: str, metric: str, lines: dict[str, Any]) -> None:
    y_label = Y_LABELS.get(metric, metric.replace("_", " ")) + " (median)" * (metric in BY_MEDIAN)
    tidy(ax).set(
        title=plain(textwrap.fill(title, 60)), xlabel=plain(x_label), ylabel=plain(y_label)
    )
    ax.grid(alpha=0.2)
    for label, line in lines.items():
        line.set_label(plain(label))
    # Named afterwards, since Matplotlib 3.9 leaves out a label that starts with an underscore.
    legend = ax.legend(lines.values(), [""] * len(lines), frameon=False, fontsize="small")
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set_text(plain(name))
