"""The baseline that every agent should beat."""

import math
from collections.abc import Sequence

from banditarium.arrays import Action, Observation, Point
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query, Task


class RandomAgent(SearchAgent):
    """Play uniformly at random, at the target fidelity. On a box, that is random search."""

    batched = True

    @classmethod
    def plays(cls, task: Task) -> bool:
        return True

    def setup(self) -> None:
        self._best_value = -math.inf
        self._best_point: Point | None = None

    def suggest(self, pending: Sequence[Query]) -> Query:
        if self.task.n_arms:
            return self.task.query(self.act(None))
        return Query(self.rng.uniform(-1, 1, self.task.dim))

    def observe(self, result: Evaluation) -> None:
        self.note_feasibility(result)
        if result.value > self._best_value and result.is_at_target and result.is_feasible:
            self._best_value, self._best_point = result.value, result.point

    def act(self, obs: Observation) -> Action:
        if self.task.n_arms:  # Arms need not have points, and may come in a batch of runs.
            size = (*self.task.runs, 2) if self.task.duels else self.task.runs
            return self.rng.integers(self.task.n_arms, size=size or None)
        return self.task.action(self.suggest(()).point)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        if not self.task.n_arms:
            super().update(action, reward, next_obs)

    def recommend(self) -> Action | None:
        """In a search space, the feasible point with the highest observed value."""
        return None if self._best_point is None else self.best_feasible([self._best_point], [0])
