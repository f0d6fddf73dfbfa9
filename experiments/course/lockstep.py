"""A part's runs, played side by side, so that a step of all of them takes one message."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from banditarium import seeding, spaces
from banditarium.agent import Agent
from banditarium.arrays import Action, Array, Observation
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.running.play import task_of
from banditarium.tasks import Task

if TYPE_CHECKING:  # A submission's process would start a third slower with pydantic.
    from banditarium.experiments.course.rubric import Part

RUNS_AT_ONCE = 100  # Bounds the memory that a part takes, however many runs it has.


class Players(Protocol):
    """One agent for each run. Both methods return an action for each run that is not over."""

    def begin(self, runs: range, tasks: list[Task], seen: list[Observation]) -> list[Action]: ...

    def advance(self, results: list[tuple[Observation, float, bool]]) -> list[Action]: ...


class Team:
    """`Players` in this process. Its actions are plain numbers and lists, which JSON can carry."""

    def __init__(self, make_agent: Callable[[], Agent]) -> None:
        self._make_agent = make_agent

    def begin(self, runs: range, tasks: list[Task], seen: list[Observation]) -> list[Action]:
        self._task = tasks[0]
        self._agents = [self._make_agent() for _ in runs]
        for run, agent, task in zip(runs, self._agents, tasks, strict=True):
            agent.reset(task, run)  # Not derived from the secret seed, so it cannot give it away.
        return self._act(seen)

    def advance(self, results: list[tuple[Observation, float, bool]]) -> list[Action]:
        playing, seen = [], []
        for agent, action, result in zip(self._agents, self._actions, results, strict=True):
            obs, reward, is_over = result
            agent.update(action, reward, obs)
            if not is_over:
                playing.append(agent)
                seen.append(obs)
        self._agents = playing
        return self._act(seen)

    def _act(self, seen: list[Observation]) -> list[Action]:
        self._actions = [agent.act(obs) for agent, obs in zip(self._agents, seen, strict=True)]
        n_arms, size = self._task.n_arms, self._task.dim + self._task.fidelity_dim
        if n_arms:
            return [spaces.checked_arm(action, n_arms) for action in self._actions]
        return [spaces.checked_point(action, size).tolist() for action in self._actions]


@dataclass(frozen=True, eq=False)
class Played:
    """The final value of the part's metric in each run, and each run's last action."""

    regrets: Array
    last_actions: list[Action]


def env_seed(seed: int, part: "Part", run: int) -> int:
    return seeding.derive(seed, "grading", part.name, run)


def play_part(part: "Part", seed: int, players: Players) -> Played:
    played = Played(np.empty(part.runs), [None] * part.runs)
    envs = [part.make_env().unwrapped for _ in range(min(part.runs, RUNS_AT_ONCE))]
    for start in range(0, part.runs, RUNS_AT_ONCE):
        runs = range(start, min(start + RUNS_AT_ONCE, part.runs))
        _play_batch(part, seed, players, runs, envs[: len(runs)], played)
    return played


def _play_batch(
    part: "Part", seed: int, players: Players, runs: range, envs: list[Any], played: Played
) -> None:
    playing = list(zip(runs, envs, strict=True))
    seen = [env.reset(seed=env_seed(seed, part, run))[0] for run, env in playing]
    step = 1
    try:
        actions = players.begin(runs, [task_of(env) for env in envs], seen)
        while playing:
            results, unfinished = [], []
            for (run, env), action in zip(playing, actions, strict=True):
                obs, reward, is_over, _, info = env.step(action)
                results.append((obs, reward, is_over))
                if is_over:
                    played.regrets[run], played.last_actions[run] = info[part.metric], action
                else:
                    unfinished.append((run, env))
            playing = unfinished
            actions = players.advance(results)
            step += 1
    except Failure as failure:
        failure.step = step
        raise
