"""All the seats of a `ParallelGame` as one environment, and all their agents as one agent."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

import gymnasium as gym

from banditarium import checks, seeding
from banditarium.agent import Agent, as_new
from banditarium.arrays import Action, Info, Observation
from banditarium.tasks import Task


def is_parallel(env: object) -> bool:
    """By its looks, since PettingZoo is an extra."""
    return hasattr(env, "possible_agents")


class AllSeats(gym.Env[Any, Any]):
    """An action is a list of every player's, and an observation a list of theirs.

    The reward and the numbers in `info` are means over the players, but for `equilibrium_gap`: the
    most that any player would have gained, for each round so far, by always playing one action.
    The joint play so far is a coarse correlated equilibrium to within exactly that.

    Attributes:
        rewards, infos: Each player's own, in the latest round.
    """

    def __init__(self, game: Any) -> None:
        if not (is_parallel(game) and hasattr(game, "task")):
            raise checks.refusal("the game", game, "a banditarium.envs.parallel.ParallelGame")
        self._game, self.players = game, list(game.possible_agents)
        self.task = replace(self.tasks[0], family="self-play game")
        self.data = getattr(game, "data", None)
        if spec := getattr(game, "spec", None):
            self.spec = replace(spec, id=f"SelfPlay/{spec.id}")

    @property
    def tasks(self) -> list[Task]:
        return [self._game.task(player) for player in self.players]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[Observation], Info]:
        observations, _ = self._game.reset(seed=seed)
        self._round = 0
        return [observations[player] for player in self.players], {}

    def step(self, action: list[Action]) -> tuple[list[Observation], float, bool, bool, Info]:
        moves = dict(zip(self.players, action, strict=True))
        observations, self.rewards, _, _, self.infos = self._game.step(moves)
        self._round += 1
        regrets = [info["cumulative_regret"] for info in self.infos.values()]
        info = {
            "true_value": fmean([info["true_value"] for info in self.infos.values()]),
            "cumulative_regret": fmean(regrets),
            "equilibrium_gap": max(*regrets, 0.0) / self._round,
        }
        seen = [observations[player] for player in self.players]
        return seen, fmean(self.rewards.values()), not self._game.agents, False, info


class Table(Agent):
    """Plays `AllSeats`, with a copy of an agent in each seat. Each learns from its own reward."""

    def __init__(self, env: AllSeats, agents: Agent | Mapping[str, Agent]) -> None:
        if isinstance(agents, Agent):
            agents = dict.fromkeys(env.players, agents)
        is_complete = isinstance(agents, Mapping) and set(agents) == set(env.players)
        if not is_complete or not all(isinstance(agent, Agent) for agent in agents.values()):
            raise checks.refusal("agents", agents, f"an Agent, or one for each of {env.players}")
        self._env = env
        self.agents = {player: copy.deepcopy(as_new(agents[player])) for player in env.players}

    def reset(self, task: Task, seed: int | None = None) -> None:
        seed = seeding.resolve(seed)
        for (player, agent), own in zip(self.agents.items(), self._env.tasks, strict=True):
            agent.reset(own, seeding.derive(seed, player))

    def act(self, obs: Observation) -> list[Action]:
        return [agent.act(own) for agent, own in zip(self.agents.values(), obs, strict=True)]

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for (player, agent), move, obs in zip(self.agents.items(), action, next_obs, strict=True):
            agent.update(move, self._env.rewards[player], obs)
