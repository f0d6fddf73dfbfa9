"""The environments on arms behind `gymnasium.make_vec`: a whole batch in one array operation."""

import reprlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from banditarium import checks, seeding
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.arms_env import ArmsEnv
from banditarium.envs.base import NOT_RUNNING, instance_stream
from banditarium.envs.contextual import ContextualBandit
from banditarium.envs.dueling import DuelingBandit
from banditarium.envs.k_armed import AdBandit, KArmedBandit
from banditarium.envs.linear import LinearBandit
from banditarium.envs.smooth import SmoothKArmedBandit
from banditarium.envs.testbed import Testbed
from banditarium.errors import ActionError, EpisodeError
from banditarium.tasks import Arms

MAX_CELLS = 10**8


class KArmedVectorEnv(VectorEnv[Observation, Action, Any]):
    """`num_envs` runs in step. All end together, and the step after that resets them all.

    Run i has the instance that a single env has with the seed `seed + i`, or `seed[i]` for a list.
    The noise comes from one stream, so it agrees with single runs in distribution only.

    Attributes:
        task: For the built-in agents that play the whole batch at once.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [],
    }

    def __init__(self, family: type[ArmsEnv], num_envs: int = 1, **keywords: Any) -> None:
        if keywords.get("render_mode") is not None:
            wanted = "None here; vectorization_mode='sync' can render"
            raise checks.refusal("render_mode", keywords["render_mode"], wanted)
        self._single = family(**keywords)
        task = self._single.task
        self.num_envs = checks.integer("num_envs", num_envs, high=MAX_CELLS // task.cells)
        self.single_action_space = self._single.action_space
        self.single_observation_space = self._single.observation_space
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        # Shuffled features differ from run to run, so only agents that ignore them can play.
        arms = task.arms if self._single.unshuffled is None else Arms(task.n_arms)
        self.task = replace(task, runs=(self.num_envs,), arms=arms, prior=None)
        self._testbed: Testbed | None = None

    @property
    def means(self) -> Array:
        """The true means of the coming round, (num_envs, arms)."""
        return self._running().means.T.copy()

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if not np.all(mask := (options or {}).get("reset_mask", True)):
            wanted = "all True, since the runs go in step; vectorization_mode='sync' can reset some"
            raise checks.refusal("reset_mask", mask, wanted)
        seeds = self._seeds(seed)
        super().reset(seed=None if seed is None else seeds[0])
        self._testbed = self._single.testbed(
            (instance_stream(one, self._single.instance_seed) for one in seeds),
            seeding.stream(seeds[0], "noise", self.num_envs),
            self.num_envs,
        )
        info = self._testbed.first_info()
        present = np.broadcast_to(True, self.num_envs)
        self._masks = {f"_{key}": present for key in info}
        return self._testbed.first_observation(), info | self._masks

    def step(self, actions: Action) -> tuple[Observation, Any, Any, Any, Info]:
        testbed, size = self._running(), self.num_envs
        if testbed.round == self.task.horizon:  # The filler step of an autoreset is no pull.
            obs, info = self.reset()
            return obs, np.zeros(size), np.zeros(size, bool), np.zeros(size, bool), info
        obs, rewards, info = testbed.pull(self._checked(actions))
        info |= self._masks
        ended = (np.ones if testbed.round == self.task.horizon else np.zeros)(size, bool)
        return obs, rewards, ended, np.zeros(size, bool), info

    def recommendation_regret(self, actions: Action) -> Array | None:
        regrets: Array | None = self._running().shortfall(self._checked(actions))
        return regrets

    def _running(self) -> Testbed:
        if self._testbed is None:
            raise EpisodeError(NOT_RUNNING)
        return self._testbed

    def _seeds(self, seed: int | Sequence[int] | None) -> list[int]:
        if seed is None:
            return list(map(int, self.np_random.integers(2**63, size=self.num_envs)))
        if not isinstance(seed, Sequence | np.ndarray):
            return list(range(seeding.resolve(seed), seed + self.num_envs))
        if len(seed) != self.num_envs:
            raise checks.refusal("seed", seed, f"one number, or a list of {self.num_envs}")
        return [seeding.resolve(one) for one in seed]

    def _checked(self, actions: Action) -> Action:
        arms = np.asarray(actions)
        if arms.shape == self.action_space.shape and arms.dtype.kind in "iu":
            arms = arms.astype(np.int64, copy=False)
            if arms.view(np.uint64).max() < self.task.n_arms:  # Negative ones wrap round.
                return arms
        space = f"{self.num_envs} times {self.single_action_space}"
        raise ActionError(f"action {reprlib.repr(actions)} is not in {space}")


k_armed = partial(KArmedVectorEnv, KArmedBandit)
ads = partial(KArmedVectorEnv, AdBandit)
smooth = partial(KArmedVectorEnv, SmoothKArmedBandit)
contextual = partial(KArmedVectorEnv, ContextualBandit)
linear = partial(KArmedVectorEnv, LinearBandit)
dueling = partial(KArmedVectorEnv, DuelingBandit)
