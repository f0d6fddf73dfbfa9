"""What the wrappers share: a task that stays true, and refusals that name their cause."""

from dataclasses import replace
from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs

from banditarium import checks
from banditarium.arrays import Action, Info, Observation
from banditarium.errors import SettingError
from banditarium.spaces import box_actions
from banditarium.tasks import Encoding, Task, task_of
from banditarium.tasks.lookup import ForeignEncoding
from banditarium.wrappers.layer import Layer

MAX_OBSERVATION = 10**7

Env: TypeAlias = gym.Env[Observation, Action]
Step: TypeAlias = tuple[Observation, SupportsFloat, bool, bool, Info]


class BanditWrapper(gym.Wrapper[Observation, Action, Observation, Action], RecordConstructorArgs):
    """A subclass calls `_replace` with its new parts, and passes its keywords up for `spec`."""

    def __init__(self, env: Env, **keywords: Any) -> None:
        RecordConstructorArgs.__init__(self, **keywords)
        if not isinstance(env, gym.Env) or not env.has_wrapper_attr("task"):
            raise checks.refusal("env", env, "a single Banditarium environment")
        gym.Wrapper.__init__(self, env)
        self._inner_task: Task | None = None
        if isinstance(task_of(env).encoding, ForeignEncoding):
            raise SettingError(
                f"{self.class_name()} must go inside other libraries' wrappers that change "
                f"actions or observations, got {env}"
            )
        layer = env
        while isinstance(layer, gym.Wrapper) and not isinstance(self, gym.ActionWrapper):
            if isinstance(layer, gym.wrappers.Autoreset):  # Our memory would miss its resets.
                raise SettingError(f"{self.class_name()} must go inside Autoreset, got {env}")
            layer = layer.env

    @property
    def inner_task(self) -> Task:
        """Looked up each time, since a game's task can change at a reset."""
        task: Task = self.env.get_wrapper_attr("task")
        return task

    @property
    def task(self) -> Task:
        if (inner := self.inner_task) is not self._inner_task:
            self._inner_task, self._task = inner, replace(inner, **self._parts)
        return self._task

    def _replace(self, encoding: Encoding, **parts: Any) -> None:
        """The task keeps all other parts."""
        self.action_space, self.observation_space = (
            encoding.action_space,
            encoding.observation_space,
        )
        self._parts = {"encoding": encoding, **parts}

    def _refusal(self, wanted: str) -> SettingError:
        return SettingError(
            f"{self.class_name()} needs {wanted}, got {self.inner_task.description}"
        )

    def recommendation_regret(self, action: Action) -> float | None:
        regret: float | None = self.env.get_wrapper_attr("recommendation_regret")(action)
        return regret

    def _check_size(self, size: int) -> int:
        name = f"the length of {self.class_name()}'s observation"
        return checks.integer(name, size, high=MAX_OBSERVATION)


class BanditActionWrapper(BanditWrapper, gym.ActionWrapper[Observation, Action, Action]):
    """A wrapper that changes the actions alone."""

    _layer: Layer

    def action(self, action: Action) -> Action:
        return self._layer.inner_action(action)

    def recommendation_regret(self, action: Action) -> float | None:
        return super().recommendation_regret(self.action(action))

    def _check_plain_actions(self, wanted: str) -> None:
        task = self.inner_task
        is_plain = task.action_space == box_actions(task.dim + task.fidelity_dim)
        if not is_plain or (task.fidelity and task.fidelity.levels is not None):
            raise self._refusal(f"{wanted} whose actions no other wrapper has changed")
