"""Legends that leave the curves in sight."""

import math
import textwrap
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from banditarium.figures import plain

Lines: TypeAlias = dict[str, Line2D]

NAME_WIDTH, COLUMN_LINES = 40, 18
MOST_INSIDE = 6


def legends_beside(figure: Figure, panels: list[Axes], lines: list[Lines], columns: int) -> None:
    """Widens the figure to hold them. Neighbours with the same lines share the right one's."""
    widths = [0.0] * columns
    for index, (panel, own) in enumerate(zip(panels, lines, strict=True)):
        _name(own)
        column, neighbour = index % columns, lines[index + 1 : index + 2]
        if (
            column + 1 < columns
            and neighbour
            and _looks(neighbour[0]).items() >= _looks(own).items()
        ):
            continue
        width = _legend(panel, own, is_beside=True).get_window_extent().width / figure.dpi
        widths[column] = max(widths[column], width)
    figure.set_figwidth(figure.get_figwidth() + sum(widths))


def legend_for(ax: Axes, lines: Lines) -> None:
    """In the user's own figure, which may have no room beside it, a short one stays inside."""
    _name(lines)
    is_long = len(lines) > MOST_INSIDE or max(map(len, lines)) > NAME_WIDTH
    _legend(ax, lines, is_beside=is_long)


def _name(lines: Lines) -> None:
    for name, line in lines.items():
        line.set_label(plain(name))


def _looks(lines: Lines) -> dict[str, Any]:
    return {name: (line.get_color(), line.get_linestyle()) for name, line in lines.items()}


def _legend(ax: Axes, lines: Lines, is_beside: bool) -> Legend:
    names = [textwrap.fill(name, NAME_WIDTH) for name in lines]
    options: dict[str, Any] = {"frameon": False, "fontsize": "small"}
    if is_beside:
        count = math.ceil(sum(1 + name.count("\n") for name in names) / COLUMN_LINES)
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": count}
    # Named afterwards, since Matplotlib 3.9 leaves out a label that starts with an underscore.
    legend = ax.legend(lines.values(), [""] * len(lines), **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(plain(name))
    return legend
