"""Wrappers on the agent's side of the loop, where there is no environment to wrap."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from banditarium import checks
from banditarium.arrays import Action, Info, Observation
from banditarium.errors import ActionError
from banditarium.tasks import Task
from banditarium.wrappers.base import Env, Step


class StandIn(gym.Env[Observation, Action]):
    """Repeats what the real environment has just said. Its `info` is empty, like an agent's."""

    obs: Observation
    reward: float
    received: Action

    def __init__(self, task: Task) -> None:
        self.task = task
        self.action_space, self.observation_space = task.action_space, task.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        return self.obs, {}

    def step(self, action: Action) -> Step:
        self.received = action
        return self.obs, self.reward, False, False, {}


class Relay:
    """Passes one episode of a task through the wrappers that `wrap` applies."""

    def __init__(self, task: Task, wrap: Callable[[Env], Env] | None) -> None:
        self._stand_in = StandIn(task)
        self.env: Env = self._stand_in if wrap is None else wrap(self._stand_in)
        if not isinstance(self.env, gym.Env) or self.env.unwrapped is not self._stand_in:
            raise checks.refusal("wrap's result", self.env, "the environment given to it, wrapped")
        self._decoders: list[Callable[[Action], Action]] = []
        layer = self.env
        while isinstance(layer, gym.Wrapper):
            if isinstance(layer, gym.ActionWrapper):
                self._decoders.append(layer.action)
            layer = layer.env

    def begin(self, obs: Observation, seed: int) -> Observation:
        """The first observation, as the wrappers show it."""
        self._stand_in.obs = obs
        return self.env.reset(seed=seed)[0]

    def decode(self, choice: Action) -> Action:
        """The real action for a choice in the wrappers' action space."""
        for decoder in self._decoders:
            choice = decoder(choice)
        return choice

    def advance(self, choice: Action, action: Action, reward: float, obs: Observation) -> Any:
        """The observation after a choice that was played as `action`, as the wrappers show it."""
        self._stand_in.obs, self._stand_in.reward = obs, reward
        shown = self.env.step(choice if self._decoders else action)[0]
        received = self._stand_in.received
        if received is not action and not np.array_equal(received, action):
            raise ActionError(
                f"action {action!r} was played, but the wrappers gave {received!r}: one that "
                "changes actions must be a gymnasium.ActionWrapper without state"
            )
        return shown
