"""The base class of agents that choose points."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.errors import ActionError
from banditarium.feasible import FeasiblePoints
from banditarium.tasks import Evaluation, Query, Task


class SearchAgent(Agent):
    """Subclass this and write `suggest` and `observe`, and it plays every kind of search.

    It must make good use of results that it never asked for, in any order. That gives it warm
    starts, delays and many workers.

    Attributes:
        last_obs: What `act` last saw, for an agent that plans by the budget left. None before that.
    """

    needs: ClassVar[str] = "a search space or arms with features, and no opponent"
    last_obs: Observation

    @classmethod
    def plays(cls, task: Task) -> bool:
        has_points = task.bounds is not None or task.features is not None
        return has_points and task.feedback.opponent is None

    @abstractmethod
    def suggest(self, pending: Sequence[Query]) -> Query:
        """What to evaluate next, while the results of `pending` are still to come."""

    @abstractmethod
    def observe(self, result: Evaluation) -> None:
        """Learn from one result."""

    def reset(self, task: Task, seed: int | None = None) -> None:
        vars(self).pop("_feasible", None)
        super().reset(task, seed)
        self.last_obs = None

    def act(self, obs: Observation) -> Action:
        self.last_obs = obs
        query = self.suggest(self.task.running(obs))
        if not isinstance(query, Query):
            raise ActionError(f"suggest() must return Query(point, fidelity), got {query!r}")
        return self.task.action(*query)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            self.observe(result)

    def note_feasibility(self, result: Evaluation) -> None:
        """For `observe`, so that `best_feasible` knows of this result."""
        if self.task.n_constraints:
            self._feasible_points().add(result)

    def best_feasible(self, points: ArrayLike, scores: ArrayLike) -> Action | None:
        """For `recommend`: the point with the highest score, among those seen to be feasible.

        If none of them was, it is the feasible point with the best value, or else None.
        """
        point = self._feasible_points().best_of(np.asarray(points), np.asarray(scores))
        return None if point is None else self.task.action(point)

    def _feasible_points(self) -> FeasiblePoints:
        """Made on first use, since `setup` may observe results."""
        if "_feasible" not in vars(self):
            self._feasible = FeasiblePoints(self.task.n_constraints > 0)
        return self._feasible
