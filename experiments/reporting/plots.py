"""Results as Matplotlib figures."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter, ScalarFormatter

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.reporting.bands import (
    Band,
    aligned,
    evened,
    mean_band,
    median_band,
    pooled,
)
from banditarium.experiments.reporting.finished_runs import FinishedRuns
from banditarium.experiments.reporting.legends import Lines, legend_for, legends_beside
from banditarium.experiments.reporting.numerals import numeral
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
BY_MEDIAN = {"simple_regret", "best_value", "pulls_to_stop"}
OVER_ALL = ["rank", "targets"]  # One panel for all the environments.
LINE_STYLES = ["-", "--", ":", "-."]
PANEL_SIZE, COLUMNS = (6.4, 4.2), 2
MOST_TICKS, LABEL_CHARACTERS = 12, 55  # What fits along a panel.


def plot(
    results: FinishedRuns,
    kind: str | None,
    env: str | Collection[str] | None,
    metric: str | None,
    ax: Axes | None,
) -> Figure:
    envs = results.chosen_envs(env)
    if kind == "study":
        groups = _study_groups(results, envs)
    else:
        groups = [envs] if kind in OVER_ALL else [[label] for label in envs]
    panels, lines = _panels(len(groups), ax), []
    for panel, group in zip(panels, groups, strict=True):
        shown = metric or results.ranking_metric(group[0])
        if kind != "study" and shown == "total_reward":  # It has no curve of its own.
            shown = "reward"
        if kind == "study":
            lines.append(_study(panel, results, group, shown))
        elif kind in OVER_ALL:
            lines.append(_standings(panel, results, group, kind))
        else:
            lines.append(_curves(panel, results, group[0], kind or shown))
    figure = panel.figure.figure  # The root, if the panel is in a subfigure.
    assert figure is not None
    if ax is None:
        legends_beside(figure, panels, lines, COLUMNS)
    else:
        legend_for(ax, lines[0])
    return figure


def _panels(count: int, ax: Axes | None) -> list[Axes]:
    if ax is not None:
        if count > 1:
            raise SettingError(f"ax takes one panel, but there are {count}: choose one with env=")
        return [ax]
    columns = min(count, COLUMNS)
    rows = math.ceil(count / columns)
    figure = Picture(PANEL_SIZE[0] * columns, PANEL_SIZE[1] * rows)
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _curves(ax: Axes, results: FinishedRuns, env: str, metric: str) -> Lines:
    record, agents = results.manifest.envs[env], results.agents(env)
    checks.choice("kind", metric, [*results.blocks[env, agents[0]][0].metrics, "study", *OVER_ALL])
    axis, before = record.axis, results.before_first_step(env, metric)
    bands, end = {}, 0.0
    for agent in agents:
        curves = aligned(results.blocks[env, agent], metric, axis, before)
        end = max(end, curves[0][-1])
        if metric in PER_STEP:
            are_means = metric == "reward" and axis == "step"
            x, values = evened(*curves, are_means)
            curves = pooled(x, values, curves[0][-1] / len(x) if are_means else 1)
        bands[agent] = _band(metric, *curves)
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
    ax.set_xlim(0, end)
    _label(ax, env, _x_label(record), _y_label(metric))
    return lines


def _standings(ax: Axes, results: FinishedRuns, envs: list[str], kind: str) -> Lines:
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
    _label(ax, envs[0] if len(envs) == 1 else f"{len(envs)} environments", x_label, _y_label(kind))
    return lines


def _x_label(record: EnvRecord) -> str:
    if (record.axis, record.metric) == ("step", "simple_regret"):
        return "evaluations"
    return X_LABELS.get(record.axis, record.axis)


def _study_groups(results: FinishedRuns, envs: list[str]) -> list[list[str]]:
    """A panel for each swept keyword of the environments, and for each with swept agents alone."""
    manifest, by_keyword, alone, level = results.manifest, defaultdict(list), [], []
    for env in envs:
        if swept := manifest.envs[env].swept:
            by_keyword[swept.parameter].append(env)
        elif any(manifest.agents[agent].swept for agent in results.agents(env)):
            alone.append([env])
        else:
            level.append(env)
    if not (groups := [*by_keyword.values(), *alone]):
        raise SettingError('plot("study") needs agents or environments from a numeric sweep')
    return [group + level for group in groups]


def _study(ax: Axes, results: FinishedRuns, envs: list[str], metric: str) -> Lines:
    """The final result against the swept parameter: of the environments, or else of the agents.

    What was not swept is a level line.
    """
    manifest = results.manifest
    env_sweeps = {swept.curve: None for env in envs if (swept := manifest.envs[env].swept)}
    points: dict[str, list[Array]] = defaultdict(list)
    parameters: dict[str, None] = {}
    for env, agent in (key for key in results.blocks if key[0] in envs):
        swept = manifest.envs[env].swept if env_sweeps else manifest.agents[agent].swept
        if swept is None:
            curve = agent if env == envs[0] else f"{agent}, {env}"
        elif env_sweeps:
            curve = agent if len(env_sweeps) == 1 else f"{agent}, {swept.curve}"
        else:
            curve = f"{swept.curve}: {swept.parameter}"
        x, values = swept.value if swept else np.nan, results.finals(env, agent, metric)[1]
        if metric in ("pulls_to_stop", "wrong") and np.isnan(values).all():
            continue  # It has no stopping rule.
        points[curve].append(np.ravel(_band(metric, np.array([x]), values[None])))
        parameters |= {swept.parameter: None} if swept else {}
    rows = {curve: np.array(sorted(own, key=lambda row: row[0])) for curve, own in points.items()}
    xs = np.unique([row[0] for own in rows.values() for row in own if np.isfinite(row[0])])
    lines: Lines = {}
    for curve, own in rows.items():
        if is_level := np.isnan(own[0, 0]):
            own = np.array([[x, *own[0, 1:]] for x in xs[[0, -1]]])
        marker = "" if is_level and len(xs) > 1 else "o"
        lines |= _draw(ax, {curve: Band(*own.T)}, list(rows), marker=marker, markersize=4)
    _show_values(ax, xs)
    y_label = _y_label(metric)
    if metric.endswith(("regret", "gap")):
        y_label = f"final {y_label}"
    _label(ax, ", ".join(env_sweeps) or envs[0], ", ".join(parameters), y_label)
    return lines


def _show_values(ax: Axes, xs: Array) -> None:
    """The scale and ticks of a study: on the swept values, unless their labels would touch."""
    is_log = len(xs) > 0 and xs[0] > 0 and xs[-1] >= 8 * xs[0]
    places = np.log(xs) if is_log else xs
    if is_log:
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: _number(value, 3)))
        ax.minorticks_off()
    digits = next(n for n in range(4, 18) if len({_number(x, n) for x in xs}) == len(xs))
    labels = [_number(x, digits) for x in xs]
    room = min(MOST_TICKS, LABEL_CHARACTERS / (1 + max(map(len, labels), default=0)))
    if len(xs) < 2 or np.diff(places).min() * room >= np.ptp(places):
        ax.set_xticks(xs, labels)
    elif not is_log:
        is_whole = bool((xs == xs.round()).all())
        ax.xaxis.set_major_locator(MaxNLocator(int(room), integer=is_whole, steps=[1, 2, 5, 10]))


def _number(value: float, digits: int = 12) -> str:
    return numeral(value, digits, ",")


def _band(metric: str, x: Array, values: Array) -> Band:
    return (median_band if metric in BY_MEDIAN else mean_band)(x, values)


def _draw(ax: Axes, bands: dict[str, Band], order: list[str], **style: Any) -> Lines:
    lines = {}
    for label, band in bands.items():
        dashes, hue = divmod(order.index(label), len(PALETTE))
        colour, dash = PALETTE[hue], LINE_STYLES[dashes % len(LINE_STYLES)]
        (lines[label],) = ax.plot(band.x, band.centre, dash, color=colour, linewidth=1.5, **style)
        ax.fill_between(band.x, band.low, band.high, color=colour, alpha=0.15, linewidth=0)
    return lines


def _y_label(metric: str) -> str:
    return Y_LABELS.get(metric, metric.replace("_", " ")) + " (median)" * (metric in BY_MEDIAN)


def _label(ax: Axes, title: str, x_label: str, y_label: str) -> None:
    tidy(ax).set(
        title=plain(textwrap.fill(title, 60)), xlabel=plain(x_label), ylabel=plain(y_label)
    )
    ax.grid(alpha=0.2)
    for axis in (ax.xaxis, ax.yaxis):  # Matplotlib's own has offsets and powers of ten.
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(FuncFormatter(lambda value, _: _number(value)))
