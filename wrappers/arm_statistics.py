"""ArmStatistics, for one environment and for the native vector environment."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Action, Array, Info, Observation
from banditarium.errors import SettingError
from banditarium.tasks import Encoding, Task
from banditarium.wrappers.base import BanditWrapper, Env, Step

PLAIN_ARMS = "single arms without contexts, changing features or delays"


class Tally:
    """Each arm's pulls and mean reward, in one run or in all of `task.runs`."""

    def __init__(self, task: Task) -> None:
        assert task.horizon is not None
        self._horizon = task.horizon
        self._counts = np.zeros((*task.runs, task.n_arms))
        self._means = np.zeros_like(self._counts)
        self._rows = tuple(np.arange(size) for size in task.runs)
        self._round = 0

    @property
    def is_over(self) -> bool:
        return self._round == self._horizon

    def add(self, arm: Action, reward: Any) -> None:
        cell = (*self._rows, arm)
        self._round += 1
        self._counts[cell] += 1
        self._means[cell] += (reward - self._means[cell]) / self._counts[cell]

    def observation(self) -> Array:
        n_arms = self._counts.shape[-1]
        obs = np.empty((*self._counts.shape[:-1], 2 * n_arms + 1))
        obs[..., :n_arms] = self._counts / self._horizon
        obs[..., n_arms:-1] = self._means
        obs[..., -1] = 1 - self._round / self._horizon
        return obs


def tally_space(n_arms: int) -> Box:
    sizes = n_arms, n_arms, 1
    low, high = np.repeat([0, -LARGEST_VALUE, 0], sizes), np.repeat([1, LARGEST_VALUE, 1], sizes)
    return Box(low, high, dtype=np.float64)


def _has_plain_arms(task: Task) -> bool:
    return task.arms is not None and not (task.feedback.context_dim or task.delayed or task.duels)


class TallyEncoding(Encoding):
    """The reward is still the pull's value, but nothing else can be read."""

    remark = " inside ArmStatistics, which hides the environment's own observation"


class ArmStatistics(BanditWrapper):
    """Show what a K-armed rule decides from, so that a policy without memory can learn one.

    Observation: 2K + 1 numbers. Each arm's pulls as a share of the horizon; each arm's mean reward,
    0 before its first pull; and the share of the horizon left.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        task = self.inner_task
        if not _has_plain_arms(task):
            raise self._refusal(f"{PLAIN_ARMS} (History takes any task)")
        self._check_size(2 * task.n_arms + 1)
        self._replace(TallyEncoding(env.action_space, tally_space(task.n_arms)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        self._tally = Tally(self.inner_task)
        return self._tally.observation(), info

    def step(self, action: Action) -> Step:
        _, reward, terminated, truncated, info = self.env.step(action)
        self._tally.add(int(action), reward)
        return self._tally.observation(), reward, terminated, truncated, info


class VectorArmStatistics(VectorWrapper):
    """`ArmStatistics` for all runs of `gymnasium.make_vec("KArmedBandit-v0", n)` at once."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(env, VectorEnv) or not hasattr(env, "task"):
            raise checks.refusal("env", env, "a native K-armed vector environment, unwrapped")
        super().__init__(env)
        self._task: Task = env.task
        if not _has_plain_arms(self._task):
            raise SettingError(
                f"VectorArmStatistics needs {PLAIN_ARMS}, got {self._task.description}"
            )
        self.single_observation_space = tally_space(self._task.n_arms)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        self._tally = Tally(self._task)
        return self._tally.observation(), info

    def step(self, actions: Action) -> tuple[Observation, Any, Any, Any, Info]:
        _, rewards, terminated, truncated, info = self.env.step(actions)
        if self._tally.is_over:  # The filler step of an autoreset is no pull.
            self._tally = Tally(self._task)
        else:
            self._tally.add(actions, rewards)
        return self._tally.observation(), rewards, terminated, truncated, info
