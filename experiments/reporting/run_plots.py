"""One run's search as Matplotlib figures."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from banditarium import checks
from banditarium.arrays import Array
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.rendering.objective import BEST, CHEAP, FAILED, INFEASIBLE, LATEST, QUERY
from banditarium.errors import SettingError
from banditarium.experiments.reporting.plots import PANEL_SIZE
from banditarium.figures import Picture, tidy
from banditarium.parameter_axes import show_parameter

COLUMNS, SMALL_PANEL = 3, (3.4, 2.8)
MOST_PANELS = 60  # More are too small to read, and slow to lay out.
WIDE_RANGE = 30  # Losses that span more than this factor hide the best few on a linear scale.
FAR_OFF = 100  # In gaps from the best value to the median. A value beyond would flatten the rest.


def plot_search(log: EvaluationLog, kind: str | list[str], ax: Axes | None) -> Figure:
    labels = [*log.bounds.labels, *log.fidelities.labels]
    if isinstance(kind, list) and kind:
        names = [checks.choice("each name in kind", name, labels) for name in kind]
    else:
        kind = checks.choice("kind", kind, ["best", "parameters", *labels])
        names = {"best": [], "parameters": list(log.bounds.labels)}.get(kind, [kind])
    if len(names) > 1:
        if ax is not None or len(names) > MOST_PANELS:
            room = "ax takes one panel" if ax else f"a figure takes {MOST_PANELS} panels"
            raise SettingError(f"{room}, but there are {len(names)}: pass one parameter's name")
        return _all_parameters(log, names)
    ax = ax or Picture(*PANEL_SIZE).add_subplot()
    if names:
        _one_parameter(ax, log, names[0])
        ax.set_ylabel("value")
    else:
        _best_so_far(ax, log)
    if ax.get_legend_handles_labels()[0]:  # Above the panel, where no marker can pass for data.
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, fontsize="small"
        )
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


def _all_parameters(log: EvaluationLog, names: list[str]) -> Figure:
    count = len(names)
    rows = math.ceil(count / COLUMNS)
    columns = math.ceil(count / rows)
    figure = Picture(SMALL_PANEL[0] * columns, SMALL_PANEL[1] * rows)
    for index, name in enumerate(names):
        _one_parameter(ax := figure.add_subplot(rows, columns, index + 1), log, name)
        ax.set_ylabel("" if index % columns else "value")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    return figure


def _one_parameter(ax: Axes, log: EvaluationLog, name: str) -> None:
    space, points = (log.bounds, log.xs) if name in log.bounds.labels else (log.fidelities, log.zs)
    xs, counted = points[:, index := space.labels.index(name)], log.counted_values
    _scatter(ax, log, xs)
    if not np.isnan(counted).all():
        best = np.nanargmin(counted) if log.minimize else np.nanargmax(counted)
        ax.plot(xs[best], counted[best], **LATEST, clip_on=False, label="best")
    show_parameter(ax.xaxis, space, index)


def _scatter(ax: Axes, log: EvaluationLog, xs: Any) -> None:
    values, at_target = log.values, log.at_target
    failed = np.isnan(values)
    known = values[~failed]
    is_wide = log.minimize and len(known) and 0 < WIDE_RANGE * known.min() < known.max()
    is_off = np.zeros(len(values), bool) if is_wide else _are_off_the_scale(values, log.minimize)
    is_shown = ~failed & ~is_off
    feasible = is_shown & ~log.is_violation
    for chosen, style, label in [
        (~feasible & is_shown, INFEASIBLE, "infeasible"),
        (~at_target & feasible, CHEAP, "cheaper"),
        (at_target & feasible, QUERY, "evaluation" if at_target.all() else "at the target"),
    ]:
        if chosen.any():
            ax.plot(xs[chosen], values[chosen], **style, clip_on=False, label=label)
    off_style = QUERY | {"marker": "^" if log.minimize else "v"}
    for chosen, style, label in [(failed, FAILED, "failed"), (is_off, off_style, "off the scale")]:
        if chosen.any():  # They lie along the worst edge.
            edge, along = np.full(chosen.sum(), float(log.minimize)), ax.get_xaxis_transform()
            ax.plot(xs[chosen], edge, **style, transform=along, clip_on=False, label=label)
    if is_wide:
        ax.set_yscale("log")
    if is_off.any():
        ax.set_ylim(ax.get_ylim())  # Or the best so far, which may start far off, would widen it.
    tidy(ax).grid(alpha=0.2)


def _are_off_the_scale(values: Array, minimize: bool) -> Any:
    losses = values if minimize else -values
    if np.isnan(losses).all():
        return np.zeros(len(values), bool)
    gaps = losses - np.nanmin(losses)
    return gaps > FAR_OFF * (np.nanmedian(gaps) or np.inf)
