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
        return self.survivors[self._pulls % len(self.survivors)]

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._sums[self._pulls % len(self.survivors)] += reward
        self._pulls += 1
        if self._pulls == self._phase_length and len(self.survivors) > 1:
            better = (-self._sums).argsort(axis=0, kind="stable")[: (len(self._sums) + 1) // 2]
            self.survivors = np.take_along_axis(self.survivors, better, axis=0)
            self._begin_phase()

    def recommend(self) -> Action:
        """The last survivor or, if the horizon was too short for that, the best mean so far."""
        return self.survivors[0] if len(self.survivors) == 1 else self.best_tried()

    def _begin_phase(self) -> None:
        alive = len(self.survivors)
        self._phase_length = alive * max((self.task.horizon or 1) // (alive * self._phases), 1)
        self._sums = np.zeros(self.survivors.shape)
        self._pulls = 0
