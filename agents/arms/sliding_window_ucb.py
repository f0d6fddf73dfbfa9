"""UCB for arms that change."""

import math
from collections import deque
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


class SlidingWindowUCB(ArmAgent):
    """UCB on the last `window` rounds only (Garivier and Moulines, 2011).

    A_t = argmax Q_w(a) + c * sqrt(ln min(t, window) / N_w(a))

    Args:
        window: By default 2 sqrt(T ln T), the paper's choice for one change, and at least 4 K.
    """

    batched = True

    def __init__(self, window: int | None = None, *, c: float = math.sqrt(2)) -> None:
        self.window = None if window is None else checks.integer("window", window)
        self.c = checks.number("c", c, low=0)

    def setup(self) -> None:
        super().setup()
        horizon = self.task.horizon or 1
        suited = max(round(2 * math.sqrt(horizon * math.log(horizon))), 4 * self.task.n_arms)
        self._window = self.window or suited
        self._recent: deque[tuple[Any, Any]] = deque()
        self.recent_counts, self.recent_sums = self.table(0.0), self.table(0.0)

    def act(self, obs: Observation) -> Action:
        width = self.c * math.sqrt(math.log(min(self.t + 1, self._window)))
        counts = np.maximum(self.recent_counts, 1.0)
        bounds = (self.recent_sums + width * np.sqrt(counts)) / counts
        bounds[self.recent_counts == 0] = np.inf
        if self._is_delayed and not self.counts.all():
            return self.best_untried_first(self.means)
        return self.best(bounds)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        counts, sums = self.recent_counts.ravel(), self.recent_sums.ravel()
        counts[cell] += 1
        sums[cell] += reward
        self._recent.append((cell, reward))
        if len(self._recent) > self._window:
            cell, reward = self._recent.popleft()
            counts[cell] -= 1
            sums[cell] -= reward

    def recommend(self) -> Action:
        return self.recent_counts.argmax(axis=0)
