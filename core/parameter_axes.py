"""A parameter on the axis of a picture. Importing this loads Matplotlib."""

import textwrap

from matplotlib.axis import Axis

from banditarium.agent import brief
from banditarium.figures import plain
from banditarium.ranges import Choice
from banditarium.search_space import SearchSpace

MOST_TICKS = 8


def show_parameter(axis: Axis, space: SearchSpace, index: int) -> None:
    """Name the axis and scale it for the space's numbers, in which a choice is its index."""
    entry, letter = space.ranges[index], axis.axis_name  # type: ignore[attr-defined]
    margin = 0.5 * isinstance(entry, Choice)
    axis.axes.set(**{f"{letter}scale": "log" if entry.log else "linear"})
    axis.axes.set(**{f"{letter}lim": (entry.low - margin, entry.high + margin)})
    axis.set_label_text(plain(space.labels[index]))
    if isinstance(entry, Choice):
        ticks = range(0, len(entry.options), entry.high // MOST_TICKS + 1)
        texts = [o if isinstance(o, str) else brief(o) for o in entry.options[:: ticks.step]]
        labels = [plain(textwrap.fill(text, 9, max_lines=2, placeholder="…")) for text in texts]
        axis.set_ticks(ticks, labels, fontsize="small")
