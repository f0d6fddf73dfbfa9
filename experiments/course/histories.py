"""Scripted histories: steps of a real environment, whose actions a submission did not choose."""

import copy
import pickle
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from banditarium import seeding
from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.experiments.course.lockstep import grading_seed
from banditarium.experiments.course.parts import MethodPart
from banditarium.experiments.episode import steps
from banditarium.tasks import Task, task_of

# The share of random actions, by turns. A rule's own choices keep its scores level, so that a small
# slip changes the winner. Random ones reach states in which other terms of its formula decide.
DETOURS = (0.3, 0.0, 1.0, 0.1)
SHOWN_STEPS, SHOWN_WIDTH = 30, 160

Step = tuple[Action, float, Observation]


@dataclass(frozen=True, eq=False)
class History:
    """An agent is asked to act at the start, and after each step."""

    seed: int
    task: Task
    start: Observation
    steps: list[Step]

    @cached_property
    def pickles(self) -> list[bytes]:
        """The start and then each step, as they are sent."""
        return [pickle.dumps(shown) for shown in (self.start, *self.steps)]

    def told(self, length: int) -> str:
        """Its first steps, for a student to replay."""
        lines = [f"from env.reset(seed={self.seed})"]
        for number, (action, reward, obs) in enumerate(self.steps[:length], 1):
            seen = f", next_obs {brief(obs)}" if isinstance(obs, dict) or np.size(obs) > 1 else ""
            line = f"{number}. action {brief(action)}, reward {brief(reward)}{seen}"
            lines.append(line if len(line) <= SHOWN_WIDTH else line[: SHOWN_WIDTH - 3] + "...")
        if length > SHOWN_STEPS:
            actions = ", ".join(brief(step[0]) for step in self.steps[:length])
            lines[1:] = [f"with the actions {actions}"]
        return "\n".join(f"  {line}" for line in lines)


def script(part: MethodPart, seed: int, number: int) -> History:
    env_seed = grading_seed(seed, part, number)
    with part.make_env() as env:
        obs, _ = env.reset(seed=env_seed)
        task, start = task_of(env), copy.deepcopy(obs)
        guide = _Guide(part.make_agent(part.reference), DETOURS[number % len(DETOURS)])
        guide.reset(task, seeding.derive(env_seed, "guide"))
        # No action follows the last step, so the guide is not told of it.
        for *_, done in islice(steps(env, guide, obs), part.steps + 1):
            if done:
                break
    return History(env_seed, task, start, guide.taken)


def brief(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {brief(entry)}" for key, entry in value.items()) + "}"
    if np.ndim(value):
        return "[" + ", ".join(map(brief, value)) + "]"
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)


class _Guide(Agent):
    """The reference, with detours."""

    def __init__(self, reference: Agent, detours: float) -> None:
        self._reference, self._detours = reference, detours

    def setup(self) -> None:
        self._reference.reset(self.task, int(self.rng.integers(2**63)))
        self._space = copy.deepcopy(self.task.action_space)
        self._space.seed(int(self.rng.integers(2**63)))
        self.taken: list[Step] = []
        # Rules for bare arms may open with one pull of each, and rely on that from then on.
        self._opening = 0 if self.task.dim else self.task.n_arms

    def act(self, obs: Observation) -> Action:
        action = self._reference.act(obs)
        is_detour = len(self.taken) >= self._opening and self.rng.random() < self._detours
        if action is None or is_detour:
            action = self._space.sample()
        return action.item() if isinstance(action, np.generic) else action

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self.taken.append(copy.deepcopy((action, reward, next_obs)))
        self._reference.update(action, reward, next_obs)
