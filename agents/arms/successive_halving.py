"""Best-arm identification within a fixed number of pulls."""

import math
from typing import Any

import numpy as np

from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


class SuccessiveHalving(ArmAgent):
    """Pull the surviving arms equally often, drop the worse half, and repeat (Karnin et al., 2013).

    Each of the ceil(log2 K) phases gets an equal share of the horizon, and is judged on its own
    rewards alone. Measure it by `recommendation_regret`: it makes no effort to earn on the way.
    """

    batched = True

    def setup(self) -> None:
        super().setup()
        self._phases = max(math.ceil(math.log2(self.task.n_arms)), 1)
        # In random order, which the stable sort below turns into random tie-breaking.
        self.survivors = self.rng.random(self.means.shape).argsort(axis=0)
        self._begin_phase()

    def act(self, obs: Observation) -> Action:
        return self.survivors[(self.t - self._began_at) % len(self.survivors)]

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._sums.ravel()[cell] += reward
        if self.received == self._ends_at and len(self.survivors) > 1:
            counts = self.counts - self._counts_before  # A long delay can leave an arm with none.
            means = np.where(counts > 0, self._sums / np.maximum(counts, 1), self.means)
            scores = np.take_along_axis(means, self.survivors, axis=0)
            better = (-scores).argsort(axis=0, kind="stable")[: (len(scores) + 1) // 2]
            self.survivors = np.take_along_axis(self.survivors, better, axis=0)
            self._begin_phase()

    def recommend(self) -> Action:
        """The last survivor or, if the horizon was too short for that, the best mean so far."""
        return self.survivors[0] if len(self.survivors) == 1 else self.best_tried()

    def _begin_phase(self) -> None:
        alive = len(self.survivors)
        length = alive * max((self.task.horizon or 1) // (alive * self._phases), 1)
        self._began_at, self._ends_at = self.t, self.received + length
        self._sums, self._counts_before = self.table(0.0), self.counts.copy()
