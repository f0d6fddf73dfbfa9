"""The task of an environment, which other libraries' wrappers may have made untrue."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Observation
from banditarium.errors import SettingError, TaskError
from banditarium.tasks.encoding import Encoding
from banditarium.tasks.records import Evaluation, Queries, Query
from banditarium.tasks.task import Task


def task_of(env: Any) -> Task:
    """An agent that handles a foreign wrapper's spaces by itself can play. Any other is refused."""
    if isinstance(task := getattr(env, "task", None), Task):
        return task
    if not isinstance(env, gym.Wrapper):
        raise SettingError(
            f"env must be a Banditarium environment, or a subclass of bt.Environment, got {env}"
        )
    task = task_of(env.env)
    changes_actions = isinstance(env, gym.ActionWrapper) or env.action_space != task.action_space
    changes_actions &= not isinstance(env, gym.wrappers.ClipAction)  # Ours are within bounds.
    changes_observations = (
        isinstance(env, gym.ObservationWrapper) or env.observation_space != task.observation_space
    )
    if not (changes_actions or changes_observations):
        return task
    spaces, changes = (
        (env.action_space, env.observation_space),
        (changes_actions, changes_observations),
    )
    return replace(task, encoding=ForeignEncoding(*spaces, task, env.class_name(), *changes))


def hides_actions(task: Task) -> bool:
    """Whether a foreign wrapper keeps us from telling what an action means."""
    encoding = task.encoding
    return isinstance(encoding, ForeignEncoding) and (
        encoding.changes_actions or hides_actions(encoding.inner)
    )


@dataclass(frozen=True, eq=False)
class ForeignEncoding(Encoding):
    """Translates what the wrapper leaves alone, and refuses the rest in the wrapper's name."""

    inner: Task
    wrapper: str
    changes_actions: bool
    changes_observations: bool

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        self._check("actions", self.changes_actions)
        return self.inner.action(point, fidelity)

    def query(self, task: Task, action: Action) -> Query:
        self._check("actions", self.changes_actions)
        return self.inner.query(action)

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        self._check("actions", self.changes_actions)
        return self.inner.evaluations(action, reward, self._own(next_obs))

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        return self.inner.arms_pulled(action, self._own(next_obs))

    def running(self, task: Task, obs: Observation) -> Queries:
        return self.inner.running(self._own(obs))

    def read(self, obs: Observation) -> Observation:
        return self.inner.read(self._own(obs))

    def shows(self, name: str) -> bool:
        return self.inner.shows(name)  # So that the refusal is the one that names the wrapper.

    def _own(self, obs: Observation) -> Observation:
        if self.inner.observation_space == Discrete(1):  # There is nothing to lose.
            return 0
        self._check("observations", self.changes_observations)
        return obs

    def _check(self, what: str, is_changed: bool) -> None:
        if is_changed:
            raise TaskError(
                f"{self.wrapper} changes the {what} in a way that the task cannot undo: play the "
                f"environment without it. A policy trained under it takes it as SB3Agent's wrap="
            )
