"""The look that all pictures share. Importing this loads Matplotlib."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#777777"
PALETTE = [BLUE, RED, GREEN, ORANGE, PINK, SKY, "#000000"]


class Picture(Figure):
    """A figure that needs no window, leaves nothing behind in pyplot, and shows in a notebook."""

    def __init__(self, width: float, height: float, **options: Any) -> None:
        super().__init__((width, height), **{"layout": "constrained", **options})
        FigureCanvasAgg(self)

    def show(self, warn: bool = True) -> None:
        """Open a window, and wait until it is closed."""
        import matplotlib.pyplot as plt

        # plt.figure(self) adopts a figure only from Matplotlib 3.11 on.
        adopt: Any = lambda **options: self  # noqa: E731
        plt.figure(FigureClass=adopt)
        plt.show()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plain(text: str) -> str:
    """Users' text, safe from Matplotlib's mathematics."""
    return text.replace("$", r"\$")


def tidy(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax
