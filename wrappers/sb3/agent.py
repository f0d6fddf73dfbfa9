"""A trained Stable-Baselines3 model as an agent."""

import os
import warnings
from collections.abc import Callable
from typing import Literal

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from banditarium import checks
from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.errors import SettingError, TaskError
from banditarium.wrappers.base import Env
from banditarium.wrappers.relay import Relay
from banditarium.wrappers.sb3.normalizer import Normalizer, seems_normalized
from banditarium.wrappers.sb3.policy import FrozenPolicy


class SB3Agent(Agent):
    """Play a copy of a model's policy on the unwrapped environment, beside any other agent.

    Args:
        model: A trained PPO, A2C, DQN, SAC or the like. Further training does not change the agent.
        wrap: What wrapped the training environment, such as `ArmStatistics` or
            `lambda env: History(DiscreteFidelity(env))`.
        normalize: The `VecNormalize` of the training, or the file that it saved. By default the
            model's own, which a loaded model has lost. False plays on unscaled observations.
        deterministic: Play the likeliest action instead of drawing one. DQN always does.
    """

    def __init__(
        self,
        model: BaseAlgorithm,
        *,
        wrap: Callable[[Env], Env] | None = None,
        normalize: VecNormalize | str | os.PathLike[str] | Literal[False] | None = None,
        deterministic: bool = False,
    ) -> None:
        if not isinstance(model, BaseAlgorithm):
            raise checks.refusal("model", model, "a Stable-Baselines3 model, as from PPO.load")
        if wrap is not None and not callable(wrap):
            raise checks.refusal("wrap", wrap, "a function that wraps an environment")
        self.name = type(model).__name__
        self.wrap = wrap
        self.deterministic = checks.flag("deterministic", deterministic)
        self._policy = FrozenPolicy.of(model)
        statistics = model.get_vec_normalize_env() if normalize is None else normalize
        was_scaled = statistics is None and seems_normalized(model)
        if was_scaled is None:
            warnings.warn(
                f"this {self.name} was given a new environment, which erased the only sign of "
                "whether it was trained under VecNormalize. It will play on unscaled observations. "
                "Load it without env=, or pass normalize= the saved statistics or False.",
                stacklevel=2,
            )
        if was_scaled:
            raise SettingError(
                f"this {self.name} was trained under VecNormalize, whose statistics a model does "
                "not save. Pass normalize= the file from VecNormalize.save, or normalize=False if "
                "its observations were not scaled."
            )
        self._normalizer = None
        if statistics is not None and statistics is not False:
            self._normalizer = Normalizer(statistics)

    def setup(self) -> None:
        self._relay = Relay(self.task, self.wrap)
        self._shown: Observation | None = None
        for name in ("observation_space", "action_space"):
            trained, found = getattr(self._policy, name), getattr(self._relay.env, name)
            if trained != found:
                raise TaskError(
                    f"{self.name} cannot play {self.task.description}. Pass the wrappers of its "
                    "training as wrap=, and play the unwrapped environment. Here the "
                    f"{name} is {found}; in training it was {trained}."
                )

    def act(self, obs: Observation) -> Action:
        if self._shown is None:
            self._shown = self._relay.begin(obs, int(self.rng.integers(2**63)))
        seen = self._shown if self._normalizer is None else self._normalizer(self._shown)
        self._choice = self._policy.act(seen, self.rng, self.deterministic)
        return self._relay.decode(self._choice)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self._shown = self._relay.advance(self._choice, action, reward, next_obs)
