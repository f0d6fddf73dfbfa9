"""Rewards and regret against the round, for an environment that has no picture of its own."""

from typing import Any

import numpy as np

from banditarium.envs.rendering.scene import Scene, key, make_room
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import BLUE, GREY

WINDOW = 50
EACH: dict[str, Any] = {"color": GREY, "marker": ".", "ls": "", "ms": 2}


class RegretScene(Scene):
    """Draws the right panel."""

    def stage(self) -> None:
        self.right.set(xlabel="round", ylabel="cumulative regret", xlim=(0, self.env.task.horizon))

    def act(self, trace: Trace) -> None:
        if trace.last.number and "cumulative_regret" in trace.last.info:
            regrets = trace.column("cumulative_regret")
            make_room(self.right, "y", [0, *regrets])
            self.right.plot(trace.numbers, regrets, color=BLUE)


class CurvesScene(RegretScene):
    def stage(self) -> None:
        super().stage()
        self.left.set(xlabel="round", ylabel="reward", xlim=(0, self.env.task.horizon))
        key(self.left, {"each round": EACH, f"mean of the last {WINDOW}": {"color": BLUE}})

    def act(self, trace: Trace) -> None:
        super().act(trace)
        if rewards := [record.reward for record in trace.steps]:
            sums = np.convolve(rewards, np.ones(WINDOW))[: len(rewards)]
            means = sums / np.arange(1, len(rewards) + 1).clip(max=WINDOW)
            make_room(self.left, "y", rewards)
            self.left.plot(trace.numbers, rewards, **EACH)
            self.left.plot(trace.numbers, means, color=BLUE)
