"""Who beats whom, and who has duelled."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from banditarium.envs.rendering.scene import Scene, key, make_room
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import BLUE, GREY

LAST: dict[str, Any] = {"color": "black", "marker": "o", "ls": "", "ms": 8, "mfc": "white"}


class DuelScene(Scene):
    def stage(self) -> None:
        n_arms = self.env.task.n_arms
        self._width = float(np.clip(150 / n_arms, 1, 14))
        self.left.imshow(self.env.preferences, "RdBu", vmin=0, vmax=1, aspect="auto")
        self.left.set(xlabel="second arm", ylabel="first arm, which wins where blue")
        self.right.set(xlabel="arm", ylabel="duels", xlim=(-0.6, n_arms - 0.4), ylim=(0, 10))
        for axis in (self.left.xaxis, self.left.yaxis, self.right.xaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
        key(self.left, {"last duel": LAST})
        key(self.right, {"won": {"color": BLUE, "lw": 6}, "lost": {"color": GREY, "lw": 6}})

    def act(self, trace: Trace) -> None:
        if arms := list(trace.pulls):
            make_room(self.right, "y", [0, *trace.pulls.values()])
            duels, wins = [trace.pulls[arm] for arm in arms], [trace.earned[arm] for arm in arms]
            for tops, colour in [(np.array(duels), GREY), (np.array(wins), BLUE)]:
                self.right.vlines(arms, 0, tops, colors=colour, linewidth=self._width)
            self.left.plot(*trace.last.action[::-1], **LAST)
