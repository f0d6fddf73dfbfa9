"""Drawing frames quickly: what stays the same is drawn once, and only the rest each time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from banditarium.envs.rendering.text import headline
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import Picture, tidy

FRAME_INCHES = 8.0, 4.0  # 800 by 400 pixels: video codecs want even sides.


class Scene(ABC):
    """One episode's picture in two panels. A subclass writes `stage` and `act`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self._figure = Picture(*FRAME_INCHES, layout="none", dpi=100)
        self._figure.subplots_adjust(left=0.09, right=0.97, bottom=0.13, top=0.8, wspace=0.3)
        self._panels = [tidy(ax) for ax in self._figure.subplots(1, 2)]
        self.left, self.right = self._panels
        self._heading = self._figure.text(0.5, 0.94, "", ha="center", va="center", animated=True)
        self.stage()
        for ax in self._panels:
            ax.set_autoscale_on(False)
        self._fixed = set(self._artists())
        self._limits: list[Any] = []

    @abstractmethod
    def stage(self) -> None:
        """Draw what holds for the whole episode."""

    @abstractmethod
    def act(self, trace: Trace) -> None:
        """Draw this frame's artists. They are removed again afterwards."""

    def frame(self, trace: Trace) -> NDArray[np.uint8]:
        self.act(trace)
        passing = [artist for artist in self._artists() if artist not in self._fixed]
        canvas: Any = self._figure.canvas
        limits = [ax.axis() for ax in self._panels]
        if limits != self._limits:
            for artist in passing:
                artist.set_animated(True)
            canvas.draw()
            self._limits, self._background = limits, canvas.copy_from_bbox(self._figure.bbox)
        canvas.restore_region(self._background)
        self._heading.set_text(headline(self.env.task, trace))
        for artist in [*passing, self._heading]:
            self._figure.draw_artist(artist)
        for artist in passing:
            artist.remove()
        return np.array(canvas.buffer_rgba())[..., :3].copy()

    def _artists(self) -> list[Artist]:
        return [artist for ax in self._panels for artist in ax.get_children()]


def key(ax: Axes, entries: dict[str, dict[str, Any]]) -> None:
    """A legend above the panel, from each label's line style."""
    for label, style in entries.items():
        ax.plot([], [], label=label, solid_capstyle="butt", **style)
    options: dict[str, Any] = {"frameon": False, "fontsize": "small", "handletextpad": 0.3}
    ax.legend(loc="lower left", bbox_to_anchor=(-0.03, 1), ncols=3, columnspacing=0.8, **options)


def make_room(ax: Axes, axis: str, values: ArrayLike) -> None:
    """Widen an axis, generously, if the values do not fit. Each change redraws the background."""
    array = np.asarray(values, dtype=np.float64)
    if not array.size:
        return
    low, high = getattr(ax, f"get_{axis}lim")()
    is_untouched = (low, high) == (0, 1)
    least, most = array.min(), array.max()
    if is_untouched or least < low or most > high:
        slack = 0.3 * (most - least) or 0.3 * abs(most) or 1.0
        low = least - slack / 6 if is_untouched or least < low else low
        high = most + slack if is_untouched or most > high else high
        getattr(ax, f"set_{axis}lim")(low, high)
