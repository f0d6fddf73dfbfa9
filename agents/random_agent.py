"""The baseline that every agent should beat."""

import math

from banditarium.agent import Agent
from banditarium.arrays import Action, Observation


class RandomAgent(Agent):
    """Play uniformly at random, at the target fidelity. On a box, that is random search."""

    batched = True

    def setup(self) -> None:
        self._best_value = -math.inf
        self._best_action: Action | None = None

    def act(self, obs: Observation) -> Action:
        if self.task.n_arms:
            return self.rng.integers(self.task.n_arms, size=self.task.runs or None)
        return self.task.action(self.rng.uniform(-1, 1, self.task.dim))

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        if self.task.n_arms:
            return
        for result in self.task.evaluations(action, reward, next_obs):
            if not result.failed and result.value > self._best_value:
                self._best_value, self._best_action = result.value, self.task.action(result.point)

    def recommend(self) -> Action | None:
        """On a box, the point with the highest observed value."""
        return self._best_action
