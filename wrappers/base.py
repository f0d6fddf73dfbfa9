"""What the wrappers share: a task that stays true, and refusals that name their cause."""

from typing import Any, SupportsFloat, TypeAlias

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs

from banditarium import checks
from banditarium.arrays import Action, Info, Observation
from banditarium.errors import SettingError
from banditarium.tasks import Task
from banditarium.wrappers.task import Translation, wrapped_type

MAX_OBSERVATION = 10**7

Env: TypeAlias = gym.Env[Observation, Action]
Step: TypeAlias = tuple[Observation, SupportsFloat, bool, bool, Info]


class BanditWrapper(gym.Wrapper[Observation, Action, Observation, Action], RecordConstructorArgs):
    """A subclass sets its spaces and its `translation`, and passes its keywords up for `spec`."""

    translation = Translation()

    def __init__(self, env: Env, **keywords: Any) -> None:
        RecordConstructorArgs.__init__(self, **keywords)
        if not isinstance(env, gym.Env) or not env.has_wrapper_attr("task"):
            raise checks.refusal("env", env, "a single Banditarium environment")
        gym.Wrapper.__init__(self, env)
        task = self.inner_task
        if (task.action_space, task.observation_space) != (env.action_space, env.observation_space):
            raise SettingError(
                f"{self.class_name()} must go inside other libraries' wrappers that change the "
                f"spaces, got {env}"
            )

    @property
    def inner_task(self) -> Task:
        """Looked up each time, since a game's task can change at a reset."""
        task: Task = self.env.get_wrapper_attr("task")
        return task

    @property
    def task(self) -> Task:
        inner = self.inner_task
        return wrapped_type(inner)(
            inner, self.class_name(), self.translation, self.action_space, self.observation_space
        )

    def recommendation_regret(self, action: Action) -> float | None:
        inner_regret = self.env.get_wrapper_attr("recommendation_regret")
        regret: float | None = inner_regret(self.translation.inner_action(action))
        return regret

    def _refusal(self, wanted: str) -> SettingError:
        return SettingError(
            f"{self.class_name()} needs {wanted}, got {self.inner_task.description}"
        )

    def _check_size(self, size: int) -> int:
        name = f"the length of {self.class_name()}'s observation"
        return checks.integer(name, size, high=MAX_OBSERVATION)


class BanditActionWrapper(BanditWrapper, gym.ActionWrapper[Observation, Action, Action]):
    """A wrapper that changes the actions alone."""

    def action(self, action: Action) -> Action:
        return self.translation.inner_action(action)
