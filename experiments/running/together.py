"""A game in which every player learns."""

import copy
from collections.abc import Mapping
from typing import Any

import pandas as pd

from banditarium import checks, seeding
from banditarium.agent import Agent, as_new
from banditarium.arrays import Action, Observation
from banditarium.experiments.episode import steps


def play_together(
    env: Any, agents: Agent | Mapping[str, Agent], seed: int | None = None
) -> pd.DataFrame:
    """Play one episode of a `ParallelGame`.

    Args:
        agents: One for each player, by name, or one for all. Every player gets its own copy.

    Returns:
        One row for each player and step: player, step, action, reward, and the info.
    """
    if isinstance(agents, Agent):
        agents = dict.fromkeys(env.possible_agents, agents)
    if set(agents) != set(env.possible_agents):
        raise checks.refusal("agents", agents, f"one for each of {env.possible_agents}")
    seed = seeding.resolve(seed)
    observations, _ = env.reset(seed=seed)
    seated = {player: copy.deepcopy(as_new(agents[player])) for player in env.agents}
    for player, agent in seated.items():
        agent.reset(env.task(player), seeding.derive(seed, player))
    table = _Table(env, seated)
    return pd.DataFrame(
        dict(player=player, step=step, action=action, reward=rewards[player], **infos[player])
        for step, actions, rewards, infos, _ in steps(table, table, observations)
        for player, action in actions.items()
    )


class _Table:
    """All seats as one player, and their game as one environment."""

    def __init__(self, env: Any, seated: dict[str, Agent]) -> None:
        self._env, self._seated = env, seated

    def step(self, actions: dict[str, Action]) -> tuple[Any, ...]:
        observations, rewards, _, _, infos = self._env.step(actions)
        return observations, rewards, not self._env.agents, False, infos

    def act(self, obs: Observation) -> dict[str, Action]:
        return {player: agent.act(obs[player]) for player, agent in self._seated.items()}

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None:
        for player, agent in self._seated.items():
            agent.update(action[player], reward[player], next_obs[player])
