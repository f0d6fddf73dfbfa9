"""Who plays the other seats of a game. None of them sees the current move of the first player."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from banditarium import checks, seeding
from banditarium.agent import Agent, as_new
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.games.game import Game
from banditarium.envs.games.match import checked_move
from banditarium.errors import ActionError, AgentError, SettingError
from banditarium.tasks import Task

WANTED = "'uniform', 'adaptive', an Agent, a list of probabilities or a sequence of moves"


class Opponents:
    """All players but the first. By themselves they play uniformly at random."""

    keep_score = False

    def begin(self, game: Game, seed: int) -> None:
        self._game, self._tasks = game, game.tasks[1:]
        self._rng = seeding.stream(seed, "opponent")

    def greet(self, starts: list[tuple[Observation, Info]]) -> None:
        """Take the first observations, if they keep score."""

    def move(self, round_number: int) -> list[Action]:
        if self._tasks and not self._tasks[0].n_arms:
            return [self._rng.uniform(-1, 1, task.dim) for task in self._tasks]
        return [int(self._rng.random() * task.n_arms) for task in self._tasks]

    def learn(self, moves: list[Action], results: list[tuple[Observation, float, Info]]) -> None:
        """Take in the round just played; their own results, if they keep score."""


class Adaptive(Opponents):
    """Each plays what would have served it best against all rounds so far."""

    def begin(self, game: Game, seed: int) -> None:
        super().begin(game, seed)
        sizes = np.array([len(game.options(1 + i)) for i in range(len(self._tasks))])
        self._totals = np.where(np.arange(sizes.max(initial=1)) < sizes[:, None], 0, -np.inf)

    def move(self, round_number: int) -> list[Action]:
        is_best = self._totals == self._totals.max(axis=1, keepdims=True)
        picks = (is_best + self._rng.random(is_best.shape)).argmax(axis=1).tolist()
        return [self._game.options(1 + i)[pick] for i, pick in enumerate(picks)]

    def learn(self, moves: list[Action], results: list[tuple[Observation, float, Info]]) -> None:
        for totals, incentive in zip(self._totals, self._game.incentives(moves), strict=True):
            totals[: len(incentive)] += incentive


class Mixed(Opponents):
    def __init__(self, probabilities: Any, task: Task) -> None:
        array = checks.array("opponent", probabilities, 1)
        if len(array) != task.n_arms or array.min() < 0 or abs(array.sum() - 1) > 1e-6:
            raise checks.refusal(
                "opponent", probabilities, f"{task.n_arms} probabilities, summing to 1"
            )
        self._edges: Array = array.cumsum()[:-1] / array.sum()

    def move(self, round_number: int) -> list[Action]:
        return [int(self._edges.searchsorted(self._rng.random(), side="right"))]


class Scripted(Opponents):
    """A sequence of moves, from the start again when it runs out."""

    def __init__(self, moves: Any, task: Task) -> None:
        checks.array("opponent", moves, 1, 2)
        try:
            self._moves = [checked_move(move, task) for move in moves]
        except ActionError as error:
            raise SettingError(f"opponent: {error}") from None

    def move(self, round_number: int) -> list[Action]:
        return [self._moves[round_number % len(self._moves)]]


class Learners(Opponents):
    """A fresh copy of one agent in every seat, because envs may share the keyword's object."""

    keep_score = True

    def __init__(self, agent: Agent, tasks: list[Task]) -> None:
        self._template = copy.deepcopy(as_new(agent))
        needs = f" (it needs {agent.needs})" if agent.needs else ""
        for task in tasks:
            if not type(agent).plays(task):
                raise checks.refusal("opponent", agent, f"able to play {task.description}{needs}")

    def begin(self, game: Game, seed: int) -> None:
        super().begin(game, seed)
        self.agents = [copy.deepcopy(self._template) for _ in self._tasks]
        for seat, (agent, task) in enumerate(zip(self.agents, self._tasks, strict=True)):
            agent.reset(task, seeding.derive(seed, "opponent", seat))

    def greet(self, starts: list[tuple[Observation, Info]]) -> None:
        self._observations = [obs for obs, _ in starts]

    def move(self, round_number: int) -> list[Action]:
        seats = zip(self.agents, self._observations, self._tasks, strict=True)
        try:
            return [checked_move(agent.act(obs), task) for agent, obs, task in seats]
        except ActionError as error:
            raise AgentError(f"the opponent {self._template!r} failed: {error}") from None

    def learn(self, moves: list[Action], results: list[tuple[Observation, float, Info]]) -> None:
        for agent, move, (obs, reward, _) in zip(self.agents, moves[1:], results, strict=True):
            agent.update(move, reward, obs)
        self._observations = [obs for obs, _, _ in results]


def opponents_for(opponent: Any, game: Game) -> Opponents:
    if isinstance(opponent, Agent):
        return Learners(opponent, game.tasks[1:])
    if isinstance(opponent, str) or len(game.tasks) != 2:
        name = checks.choice("opponent (if not an Agent)", opponent, ["uniform", "adaptive"])
        return Adaptive() if name == "adaptive" else Opponents()
    task = game.tasks[1]
    if isinstance(opponent, Mapping):
        if list(opponent) not in (["mixed"], ["sequence"]):
            raise checks.refusal("opponent", opponent, "{'mixed': ...} or {'sequence': ...}")
        ((kind, values),) = opponent.items()
        return Mixed(values, task) if kind == "mixed" else Scripted(values, task)
    try:
        array = np.array(opponent)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "iuf" or array.ndim == 0:
        raise checks.refusal("opponent", opponent, WANTED)
    if task.n_arms and array.dtype.kind == "f":
        return Mixed(opponent, task)
    if array.shape == (task.n_arms,) and array.sum() == 1:
        raise SettingError(
            f"opponent={opponent!r} could be probabilities or a sequence of moves: "
            f"write {{'mixed': {opponent!r}}} or {{'sequence': {opponent!r}}}"
        )
    return Scripted(opponent, task)
