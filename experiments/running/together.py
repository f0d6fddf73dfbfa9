"""The loop for a game in which every player learns."""

import copy
from collections.abc import Mapping
from typing import Any

import pandas as pd

from banditarium import checks, seeding
from banditarium.agent import Agent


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
    seated = {player: copy.deepcopy(agents[player]) for player in env.agents}
    for player, agent in seated.items():
        agent.reset(env.task(player), seeding.derive(seed, player))
    rows, step = [], 0
    while env.agents:
        step += 1
        actions = {player: agent.act(observations[player]) for player, agent in seated.items()}
        observations, rewards, _, _, infos = env.step(actions)
        for player, agent in seated.items():
            action, reward = actions[player], rewards[player]
            agent.update(action, reward, observations[player])
            rows.append(
                dict(player=player, step=step, action=action, reward=reward, **infos[player])
            )
    return pd.DataFrame(rows)
