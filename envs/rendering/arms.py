"""Arms and pulls."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from banditarium.envs.rendering.scene import Scene, key, make_room
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import BLUE, GREY, RED

MOST_DRAWN = 2_000


class ArmsScene(Scene):
    def stage(self) -> None:
        n_arms = self.env.task.n_arms
        self._width = float(np.clip(150 / n_arms, 1, 14))
        dot = max(self._width / 2.5, 2)
        self._true: dict[str, Any] = {
            "color": GREY,
            "marker": "_",
            "ls": "",
            "ms": 3 * dot,
            "mew": 2,
        }
        self._seen: dict[str, Any] = {"color": BLUE, "marker": "o", "ls": "", "ms": dot}
        self._last: dict[str, Any] = {"color": RED, "marker": "o", "ls": "", "ms": 6}
        for ax, label in [(self.left, "reward"), (self.right, "pulls")]:
            ax.set(xlabel="arm", ylabel=label, xlim=(-0.6, n_arms - 0.4))
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        self.right.set_ylim(0, 10)
        key(self.left, {"true mean": self._true, "mean so far": self._seen, "pulled": self._last})

    def act(self, trace: Trace) -> None:
        means = self.env.means
        shown = np.arange(0, len(means), len(means) // MOST_DRAWN + 1)
        arms = [arm for arm, _ in trace.pulls.most_common(MOST_DRAWN)]
        seen = [trace.earned[arm] / trace.pulls[arm] for arm in arms]
        # The true means set the scale, so that one lucky pull does not flatten them.
        reach = 0.3 * np.ptp(means)
        make_room(self.left, "y", [means.min() - reach, means.max() + reach])
        seen = np.clip(seen, *self.left.get_ylim()).tolist()
        self.left.plot(shown, means[shown], **self._true)
        self.left.plot(arms, seen, **self._seen)
        pulls = [trace.pulls[arm] for arm in arms]
        make_room(self.right, "y", [0, *pulls])
        colours = [RED if arm == trace.last.action else BLUE for arm in arms]
        if arms:
            self.right.vlines(arms, 0, pulls, colors=colours, linewidth=self._width)
            last = trace.last.action
            height = np.clip(trace.earned[last] / trace.pulls[last], *self.left.get_ylim())
            self.left.plot(last, height, **self._last)
