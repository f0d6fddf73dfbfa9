"""A parameter on the axis of a picture. Importing this loads Matplotlib."""

from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from banditarium.figures import plain
from banditarium.labels import brief
from banditarium.ranges import Choice
from banditarium.search_space import SearchSpace

MOST_TICKS, LONGEST, LONGEST_LEVEL = 8, 10, 4  # What fits along half of a frame.
GAP = 0.015  # Between a label and the picture's edge, as a share of the picture.


def show_parameter(axis: Axis, space: SearchSpace, index: int) -> None:
    """Name the axis and scale it for the space's numbers, in which a choice is its index."""
    entry, letter = space.ranges[index], axis.axis_name  # type: ignore[attr-defined]
    margin = entry.spacing / 2
    axis.axes.set(**{f"{letter}scale": "log" if entry.log else "linear"})
    axis.axes.set(**{f"{letter}lim": (entry.low - margin, entry.high + margin)})
    axis.set_label_text(plain(space.labels[index]))
    if isinstance(entry, Choice):
        _name_choices(axis, entry, letter == "x")
        _widen_margin(axis, letter == "x")
    elif entry.integer and not entry.log:
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _name_choices(axis: Axis, choice: Choice, is_below: bool) -> None:
    ticks = range(0, len(choice.options), choice.high // MOST_TICKS + 1)
    texts = [o if isinstance(o, str) else brief(o) for o in choice.options[:: ticks.step]]
    labels = [text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…" for text in texts]
    slant: dict[str, Any] = {}
    if is_below and max(map(len, labels)) > LONGEST_LEVEL:
        slant = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(ticks, list(map(plain, labels)), fontsize="x-small", **slant)


def _widen_margin(axis: Any, is_below: bool) -> None:
    """Our frames have fixed margins, since a layout engine is slow and makes them jump."""
    figure, side = axis.figure, "bottom" if is_below else "left"
    if figure.figure.get_layout_engine() is not None:
        return
    box = axis.get_tightbbox().transformed(figure.transFigure.inverted())
    if (lack := GAP - (box.y0 if is_below else box.x0)) > 0:
        figure.subplots_adjust(**{side: getattr(figure.subplotpars, side) + lack})
