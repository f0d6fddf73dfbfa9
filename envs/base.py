"""What all environments share: seeding, call order and rendering."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeAlias

import gymnasium as gym
import numpy as np

from banditarium import checks, seeding
from banditarium.arrays import Action, Info, Observation
from banditarium.envs.rendering.trace import Trace
from banditarium.envs.rendering.viewer import Viewer
from banditarium.errors import EpisodeError
from banditarium.tasks import Task

MAX_HORIZON = 10**10
RENDER_MODES = ["rgb_array", "human", "ansi"]
NOT_RUNNING = "no episode is running: call reset() before step()"

Step: TypeAlias = tuple[Observation, float, bool, bool, Info]


class BanditEnv(gym.Env[Observation, Action], ABC):
    """A bandit problem. A family sets `task` and writes `_begin` and `_step`.

    Args:
        instance_seed: Pins whatever a reset would draw anew, such as arm means or a GP sample.
        render_mode: "rgb_array", "human" or "ansi".
    """

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 8}  # noqa: RUF012
    scene: ClassVar[str]
    """The class in `rendering/` that draws this family."""

    is_slow_to_make: ClassVar[bool] = False
    """Then `compare` makes it once, and plays copies."""

    task: Task
    data: Any = None
    """What was read from files. Stored results depend on it, as they do on keywords."""

    def __init__(self, instance_seed: int | None, render_mode: str | None) -> None:
        if instance_seed is not None:
            instance_seed = seeding.resolve(instance_seed, "instance_seed")
        self.instance_seed = instance_seed
        self.render_mode = render_mode
        self._viewer = None
        if render_mode is not None:
            self._viewer = Viewer(
                checks.choice("render_mode", render_mode, RENDER_MODES), self.scene
            )
        self._running = self._has_begun = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if seed is not None:
            seed = seeding.resolve(seed)
        super().reset(seed=seed)
        self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self._noise_rng = seeding.stream(self._seed, "noise")
        start = self._begin(instance_stream(self._seed, self.instance_seed))
        self._running = self._has_begun = True
        if self._viewer is not None:
            self._viewer.begin(Trace(*start, has_arms=self.task.n_arms > 0))
            self._show()
        return start

    def step(self, action: Action) -> Step:
        if not self._running:
            raise EpisodeError(NOT_RUNNING)
        result = self._step(action)
        self._running = not result[2]
        if self._viewer is not None:
            self._viewer.trace.add(action, result[0], result[1], result[4])
            self._show()
        return result

    def render(self) -> Any:
        if self._viewer is None:
            raise checks.refusal("render_mode", None, f"one of {RENDER_MODES} in order to render")
        if not self._has_begun:
            raise EpisodeError("there is nothing to render: call reset() first")
        return self._viewer.render(self)

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()

    def recommendation_regret(self, action: Action) -> float | None:
        """How far an action falls short of the best, or None where the truth is not free."""
        return None

    def regret_bound(self) -> float | None:
        """The C for which no good agent's regret grows slower than C log t, where one is known."""
        return None

    def salvage(self) -> None:
        """Record the work that has ended since the last step, when no further step will come."""

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()

    def _set_task(self, task: Task) -> None:
        self.task = task
        self.action_space, self.observation_space = task.action_space, task.observation_space

    @abstractmethod
    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        """Draw the instance and clear the episode's state."""

    @abstractmethod
    def _step(self, action: Action) -> Step:
        """Take one step. If this raises, the episode must be as it was."""


def instance_stream(seed: int, instance_seed: int | None) -> np.random.Generator:
    return seeding.stream(seed if instance_seed is None else instance_seed, "instance")


def checked_horizon(horizon: int) -> int:
    return checks.integer("horizon", horizon, high=MAX_HORIZON)
