"""Many agents of one class, each in a run of its own, that move as one."""

import pickle
from collections.abc import Callable, Sequence
from typing import Protocol

from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.experiments.course.actions import action_checker
from banditarium.tasks import Task


class Players(Protocol):
    """One agent for each run."""

    def begin(
        self, runs: Sequence[int], tasks: list[Task], seen: list[Observation]
    ) -> list[Action]:
        """The first action of each run."""

    def advance(self, results: list[tuple[Observation, float, bool]]) -> list[Action]:
        """The next action of each run that is not over."""

    def recommend(self) -> list[Action]:
        """Each run's recommendation. Without one, its last action stands in."""

    def begin_histories(
        self, runs: Sequence[int], tasks: list[Task], seen: list[bytes]
    ) -> list[Action]:
        """The first action of agents that will each be shown a history.

        What they see is pickled, so that many can share it, and each still gets its own copy.
        """

    def show(self, steps: list[bytes | None]) -> list[Action]:
        """Each one's action after its step, whatever it had chosen. None ends its history."""


class Team:
    """`Players` in this process. If they `may_pass`, None stands for a choice that is left open."""

    def __init__(self, make_agent: Callable[[], Agent], may_pass: bool = False) -> None:
        self._make_agent, self._may_pass = make_agent, may_pass

    def begin(
        self, runs: Sequence[int], tasks: list[Task], seen: list[Observation]
    ) -> list[Action]:
        self._checked = action_checker(tasks[0].action_space)
        self._everyone = self._agents = [self._make_agent() for _ in runs]
        self._last: dict[int, Action] = {}
        for run, agent, task in zip(runs, self._agents, tasks, strict=True):
            agent.reset(task, run)  # Not derived from the secret seed, so it cannot give it away.
        return self._act(seen)

    def advance(self, results: list[tuple[Observation, float, bool]]) -> list[Action]:
        playing, seen = [], []
        for agent, action, result in zip(self._agents, self._actions, results, strict=True):
            obs, reward, is_over = result
            agent.update(action, reward, obs)
            if is_over:
                self._last[id(agent)] = action
            else:
                playing.append(agent)
                seen.append(obs)
        self._agents = playing
        return self._act(seen)

    def recommend(self) -> list[Action]:
        chosen = [(agent.recommend(), self._last[id(agent)]) for agent in self._everyone]
        return [self._checked(last if best is None else best) for best, last in chosen]

    def begin_histories(
        self, runs: Sequence[int], tasks: list[Task], seen: list[bytes]
    ) -> list[Action]:
        return self.begin(runs, tasks, list(map(pickle.loads, seen)))

    def show(self, steps: list[bytes | None]) -> list[Action]:
        playing, seen = [], []
        for agent, step in zip(self._agents, steps, strict=True):
            if step is not None:
                action, reward, obs = pickle.loads(step)
                agent.update(action, reward, obs)
                playing.append(agent)
                seen.append(obs)
        self._agents = playing
        return self._act(seen)

    def _act(self, seen: list[Observation]) -> list[Action]:
        self._actions = [agent.act(obs) for agent, obs in zip(self._agents, seen, strict=True)]
        if self._may_pass:
            return [None if action is None else self._checked(action) for action in self._actions]
        return list(map(self._checked, self._actions))
