"""Explore, then commit."""

import math

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


class ExploreThenCommit(ArmAgent):
    """Pull every arm equally often, then the one with the best mean for good.

    Args:
        pulls: For each arm. By default (T / K)^(2/3), which suits unknown gaps.
    """

    batched = True

    def __init__(self, pulls: int | None = None) -> None:
        self.pulls = None if pulls is None else checks.integer("pulls", pulls)

    def setup(self) -> None:
        super().setup()
        self._choice: Action = None
        share = (self.task.horizon or 1) / self.task.n_arms
        self._commit_at = self.task.n_arms * (self.pulls or math.ceil(share ** (2 / 3) - 1e-9))

    def act(self, obs: Observation) -> Action:
        if self.received < self._commit_at:
            return self.best(-self._pulls)
        if self._choice is None:
            self._choice = self.best(self.means)
        return self._choice

    def recommend(self) -> Action:
        return self.best_tried() if self._choice is None else self._choice
