"""A part's runs, played side by side, so that a step of all of them takes one message."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from banditarium import seeding, spaces
from banditarium.agent import Agent
from banditarium.arrays import Action, Array, Observation
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.episode import steps
from banditarium.tasks import Task, task_of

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


def grading_seed(seed: int, part: "Part", run: int) -> int:
    return seeding.derive(seed, "grading", part.name, run)


def play_part(part: "Part", seed: int, players: Players) -> Played:
    played = Played(np.empty(part.runs), [None] * part.runs)
    envs = [part.make_env().unwrapped for _ in range(min(part.runs, RUNS_AT_ONCE))]
    for start in range(0, part.runs, RUNS_AT_ONCE):
        runs = range(start, min(start + RUNS_AT_ONCE, part.runs))
        _Batch(part, players, dict(zip(runs, envs, strict=False)), played).play(seed, runs)
    return played


class _Batch:
    """The runs that are not over as one environment, and their players as one player."""

    def __init__(
        self, part: "Part", players: Players, envs: dict[int, Any], played: Played
    ) -> None:
        self._part, self._players, self._envs, self._played = part, players, envs, played

    def play(self, seed: int, runs: range) -> None:
        envs, step = self._envs, 1
        seen = [env.reset(seed=grading_seed(seed, self._part, run))[0] for run, env in envs.items()]
        try:
            self._actions = self._players.begin(runs, list(map(task_of, envs.values())), seen)
            for step, *_ in steps(self, self, None):  # noqa: B007
                pass
        except Failure as failure:
            failure.step = step
            raise

    def step(self, actions: list[Action]) -> tuple[Any, ...]:
        results, played = [], self._played
        for (run, env), action in zip(list(self._envs.items()), actions, strict=True):
            obs, reward, is_over, _, info = env.step(action)
            results.append((obs, reward, is_over))
            if is_over:
                played.regrets[run], played.last_actions[run] = info[self._part.metric], action
                del self._envs[run]
        return results, None, not self._envs, False, None

    def act(self, obs: Observation) -> list[Action]:
        return self._actions

    def update(self, action: Action, reward: None, next_obs: Observation) -> None:
        self._actions = self._players.advance(next_obs)  # One message brings the next actions too.
