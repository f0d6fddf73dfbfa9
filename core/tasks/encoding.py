"""How a query becomes an action, and how a step becomes results."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium.spaces import Dict, Space
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Observation
from banditarium.errors import EpisodeError
from banditarium.spaces import clipped
from banditarium.tasks.records import Evaluation, Queries, Query

if TYPE_CHECKING:
    from banditarium.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Encoding:
    """By default an action is an arm, or a point and then a fidelity, and its value is the reward.

    An environment or a wrapper that differs overrides some of these. `Task` describes them.
    """

    action_space: Space[Any]
    observation_space: Space[Any]
    remark: ClassVar[str] = ""  # For refusals, if it hides something.

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        """The action that asks for this query."""
        if task.arms is not None:
            return task.arms.nearest(point)
        if task.fidelity is None:
            return clipped("point", point, task.dim).astype(np.float32)
        action = np.ones(task.dim + task.fidelity_dim, dtype=np.float32)
        action[: task.dim] = clipped("point", point, task.dim)
        if fidelity is not None:
            action[task.dim :] = clipped("fidelity", fidelity, task.fidelity_dim)
        return action

    def query(self, task: Task, action: Action) -> Query:
        """What an action asks for, once rounded."""
        if task.bounds is None:
            features = task.features
            return Query(np.array([float(action)]) if features is None else features[action])
        coordinates = np.asarray(action, dtype=np.float64).reshape(-1)
        if task.fidelity is None or len(coordinates) == task.dim:
            return Query(task.bounds.snap(coordinates))
        point, fidelity = coordinates[: task.dim], coordinates[task.dim :]
        return Query(task.bounds.snap(point), task.fidelity.snap(fidelity))

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        """The results that a step brought back."""
        if task.feedback.context_dim:
            return [Evaluation(next_obs["played_context"], reward)]
        return [Evaluation(self.query(task, action).point, reward)]

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        """The arms whose rewards a step brought back."""
        return [int(action)]

    def running(self, task: Task, obs: Observation) -> Queries:
        """The queries whose results are still to come."""
        return task.no_queries

    def read(self, obs: Observation) -> Observation:
        """The innermost environment's observation."""
        return obs

    def shows(self, name: str) -> bool:
        """Whether `read` gives this field."""
        return isinstance(self.observation_space, Dict) and name in self.observation_space.spaces


def no_step_error() -> EpisodeError:
    """For an observation from `reset`, which holds no result, in the place of a step's."""
    return EpisodeError(
        "this observation is from reset(), and update() takes a step's. To tell an agent a result "
        "from elsewhere, call agent.observe(agent.task.evaluation(x, value))"
    )
