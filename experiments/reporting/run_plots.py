"""One run's search as Matplotlib figures."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from banditarium import checks
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.rendering.objective import BEST, CHEAP, FAILED, INFEASIBLE, LATEST, QUERY
from banditarium.errors import SettingError
from banditarium.experiments.reporting.plots import PANEL_SIZE
from banditarium.figures import Picture, tidy
from banditarium.parameter_axes import show_parameter

COLUMNS, SMALL_PANEL = 3, (3.4, 2.8)
MOST_PANELS = 60  # More are too small to read, and slow to lay out.
WIDE_RANGE = 30  # Losses that span more than this factor hide the best few on a linear scale.


def plot_search(log: EvaluationLog, kind: str, ax: Axes | None) -> Figure:
    labels = log.bounds.labels
    if checks.choice("kind", kind, ["best", "parameters", *labels]) == "best":
        ax = ax or Picture(*PANEL_SIZE).add_subplot()
        _best_so_far(ax, log)
    elif kind == "parameters" and len(labels) > 1:
        if ax is not None or len(labels) > MOST_PANELS:
            room = "ax takes one panel" if ax else f"a figure takes {MOST_PANELS} panels"
            raise SettingError(f"{room}, but there are {len(labels)}: pass one parameter's name")
        return _all_parameters(log)
    else:
        ax = ax or Picture(*PANEL_SIZE).add_subplot()
        _one_parameter(ax, log, labels.index(kind) if kind in labels else 0)
        ax.set_ylabel("value")
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize="small")
    figure = ax.figure.figure  # The root, if the panel is in a subfigure.
    assert figure is not None
    return figure


def _best_so_far(ax: Axes, log: EvaluationLog) -> None:
    spent = log.costs.cumsum()
    _scatter(ax, log, spent)
    ax.plot(spent, log.best_so_far, **BEST, label="best so far")
    is_priced = bool((log.costs != 1).any())
    ax.set(xlabel="cost spent" if is_priced else "evaluations", ylabel="value", xlim=(0, None))
    if not is_priced:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _all_parameters(log: EvaluationLog) -> Figure:
    count = len(log.bounds)
    rows = math.ceil(count / COLUMNS)
    columns = math.ceil(count / rows)
    figure = Picture(SMALL_PANEL[0] * columns, SMALL_PANEL[1] * rows)
    for index in range(count):
        _one_parameter(ax := figure.add_subplot(rows, columns, index + 1), log, index)
        ax.set_ylabel("" if index % columns else "value")
    handles, names = ax.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=5, frameon=False)
    return figure


def _one_parameter(ax: Axes, log: EvaluationLog, index: int) -> None:
    xs, counted = log.xs[:, index], log.counted_values
    _scatter(ax, log, xs)
    if not np.isnan(counted).all():
        best = np.nanargmin(counted) if log.minimize else np.nanargmax(counted)
        ax.plot(xs[best], counted[best], **LATEST, clip_on=False, label="best")
    show_parameter(ax.xaxis, log.bounds, index)


def _scatter(ax: Axes, log: EvaluationLog, xs: Any) -> None:
    values, at_target = log.values, log.at_target
    failed = np.isnan(values)
    feasible = ~failed & ~log.is_violation
    for chosen, style, label in [
        (~feasible & ~failed, INFEASIBLE, "infeasible"),
        (~at_target & feasible, CHEAP, "cheaper"),
        (at_target & feasible, QUERY, "evaluation" if at_target.all() else "at the target"),
    ]:
        if chosen.any():
            ax.plot(xs[chosen], values[chosen], **style, clip_on=False, label=label)
    if failed.any():  # They have no value, so they lie along the worst edge.
        edge = np.full(failed.sum(), float(log.minimize))
        along = ax.get_xaxis_transform()
        ax.plot(xs[failed], edge, **FAILED, transform=along, clip_on=False, label="failed")
    known = values[~failed]
    if log.minimize and len(known) and 0 < WIDE_RANGE * known.min() < known.max():
        ax.set_yscale("log")
    tidy(ax).grid(alpha=0.2)
