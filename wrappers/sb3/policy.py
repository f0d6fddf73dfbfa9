"""A trained policy, detached from its model: it draws from the generator that it is given."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, Space
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import (
    ActorCriticPolicy,
    BasePolicy,
    MultiInputActorCriticPolicy,
)
from stable_baselines3.common.utils import ConstantSchedule

from banditarium.arrays import Action, Observation
from banditarium.errors import SettingError


class FrozenPolicy:
    """Pickles as its settings and weights alone, which are the same in any process."""

    def __init__(
        self, kind: type[BasePolicy], keywords: dict[str, Any], weights: dict[str, Any]
    ) -> None:
        self._recipe = kind, keywords, weights
        self.observation_space: Space[Any] = keywords["observation_space"]
        self.action_space: Space[Any] = keywords["action_space"]
        with _seeded_torch(0):  # Building a network draws its first weights.
            self._network: Any = kind(lr_schedule=ConstantSchedule(0), **copy.deepcopy(keywords))
        self._network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        self._network.requires_grad_(False).set_training_mode(False)
        # State-dependent noise is drawn by the training loop, so such a policy plays its mean.
        self._has_state_noise = keywords.get("use_sde", False)
        self._is_plain = (
            kind in (ActorCriticPolicy, MultiInputActorCriticPolicy)
            and isinstance(self.action_space, Discrete | Box)
            and not self._has_state_noise
        )

    @classmethod
    def of(cls, model: BaseAlgorithm) -> Self:
        keywords = copy.deepcopy(model.policy_kwargs)
        if isinstance(model, OnPolicyAlgorithm):
            keywords["use_sde"] = model.use_sde
        for name in ("observation_space", "action_space"):
            keywords[name] = copy.deepcopy(getattr(model, name))
        weights = {name: w.cpu().numpy().copy() for name, w in model.policy.state_dict().items()}
        return cls(type(model.policy), keywords, weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._recipe

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """It never changes, so all runs share it."""
        return self

    def act(self, obs: Observation, rng: np.random.Generator, deterministic: bool) -> Action:
        if self._is_plain:
            return self._sample(self._head(obs), rng, deterministic)
        with _seeded_torch(int(rng.integers(2**63))):
            action, memory = self._network.predict(
                obs, deterministic=deterministic or self._has_state_noise
            )
        if memory is not None:
            raise SettingError("model must not be recurrent: give a policy its memory with History")
        return int(action) if isinstance(self.action_space, Discrete) else action

    def _head(self, obs: Observation) -> Any:
        """The logits or the mean. Most of `predict`'s time goes into building a distribution."""
        network = self._network
        batch = {k: _batch(v) for k, v in obs.items()} if isinstance(obs, dict) else _batch(obs)
        features = BasePolicy.extract_features(network, batch, network.pi_features_extractor)
        return network.action_net(network.mlp_extractor.forward_actor(features)).numpy()[0]

    def _sample(self, head: Any, rng: np.random.Generator, deterministic: bool) -> Action:
        space = self.action_space
        if not isinstance(space, Box):  # The Gumbel-max trick draws from the softmax.
            return int((head if deterministic else head + rng.gumbel(size=len(head))).argmax())
        if not deterministic:
            head = head + np.exp(self._network.log_std.numpy()) * rng.standard_normal(len(head))
        return head.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)


def _batch(obs: Observation) -> torch.Tensor:
    return torch.from_numpy(np.array([obs], dtype=np.float32))


@contextmanager
def _seeded_torch(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
