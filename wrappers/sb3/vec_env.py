"""The native vector environment, in the form that Stable-Baselines3 trains on."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import iterate
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from banditarium import checks
from banditarium.arrays import Action, Info, Observation


class SB3VecEnv(VecEnv):
    """Adapt `gymnasium.make_vec("KArmedBandit-v0", n)`, bare or in `VectorArmStatistics`.

    A run's `info` is filled at its last step only, since a dict for each run costs more than the
    step. All runs are one object, so they share every attribute.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(env, VectorEnv) or not hasattr(env.unwrapped, "task"):
            wanted = "a native K-armed vector environment (for others, use SB3's make_vec_env)"
            raise checks.refusal("env", env, wanted)
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Observation:
        # SB3 gives run i the seed `seed + i`, as the environment does.
        obs, info = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        self.reset_infos = self._by_run(info)
        return obs

    def step_async(self, actions: Action) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, terminated, truncated, info = self.env.step(self._actions)
        rewards, dones = rewards.astype(np.float32), terminated | truncated
        if not dones[0]:  # The runs end together.
            return obs, rewards, dones, [{} for _ in range(self.num_envs)]
        last = list(iterate(self.env.observation_space, obs))
        ending = {"terminal_observation": last, "TimeLimit.truncated": truncated & ~terminated}
        # SB3 expects the reset within the last step, not in a filler step after it.
        return self.reset(), rewards, dones, self._by_run(info | ending)

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._check_all(indices)
        setattr(self.env.unwrapped, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        self._check_all(indices)
        return [getattr(self.env.unwrapped, method_name)(*args, **keywords)] * self.num_envs

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """No single-environment wrapper can be inside."""
        return [False for _ in self._get_indices(indices)]

    def _check_all(self, indices: VecEnvIndices) -> None:
        if indices is not None:
            raise checks.refusal("indices", indices, "None, since all runs are one object")

    def _by_run(self, info: Info) -> list[Info]:
        columns = {name: column for name, column in info.items() if not name.startswith("_")}
        return [
            {name: column[run] for name, column in columns.items()} for run in range(self.num_envs)
        ]
