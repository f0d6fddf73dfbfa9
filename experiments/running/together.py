"""A game in which every player learns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from banditarium import seeding
from banditarium.agent import Agent
from banditarium.arrays import Action
from banditarium.experiments.episode import steps
from banditarium.experiments.running.play import seeded_globals
from banditarium.experiments.running.seats import AllSeats, Table
from banditarium.tasks import Task


class JointPlay(pd.DataFrame):
    """A row for each player and step: player, step, action, reward, and the info.

    A selection of its rows or columns is a plain DataFrame, without these attributes.

    Attributes:
        agents: Each player's, as it was after the last round.
        strategies: Each player's average strategy: the share of the rounds in which it played
            each arm, or each distinct point.
        equilibrium_gap: By step, the distance of the joint play so far from a coarse correlated
            equilibrium: the highest regret per round of any player, and at least 0.
    """

    _metadata = ["agents", "strategies", "equilibrium_gap"]  # noqa: RUF012
    agents: dict[str, Agent]
    strategies: "dict[str, pd.Series[float]]"
    equilibrium_gap: "pd.Series[float]"


def play_together(
    env: Any, agents: Agent | Mapping[str, Agent], seed: int | None = None
) -> JointPlay:
    """Play one episode of a `ParallelGame`.

    Args:
        agents: One for each player, by name, or one for all. Every player gets its own copy.
    """
    seats, seed = AllSeats(env), seeding.resolve(seed)
    table, rows, gaps, moves = Table(seats, agents), [], {}, []
    with seeded_globals(seed):
        observations, _ = seats.reset(seed=seed)
        table.reset(seats.task, seed)
        for step, actions, _, info, _ in steps(seats, table, observations):
            gaps[step] = info["equilibrium_gap"]
            moves.append(actions)
            for player, action in zip(seats.players, actions, strict=True):
                own = {"action": action, "reward": seats.rewards[player], **seats.infos[player]}
                rows.append({"player": player, "step": step, **own})
    played = JointPlay(rows)
    played.agents = table.agents
    strategies = map(_average_strategy, seats.tasks, zip(*moves, strict=True))
    played.strategies = dict(zip(seats.players, strategies, strict=True))
    played.equilibrium_gap = pd.Series(gaps, name="equilibrium_gap").rename_axis("step")
    return played


def _average_strategy(task: Task, actions: tuple[Action, ...]) -> "pd.Series[float]":
    """Points are in their natural units, with a level of the index for each coordinate."""
    if task.bounds is None:
        counts = np.bincount(actions, minlength=task.n_arms)
        return pd.Series(counts / len(actions), name="share").rename_axis("action")
    points = task.to_natural(np.array([np.ravel(action) for action in actions]))
    frame = pd.DataFrame(points, columns=list(task.bounds.labels))
    return frame.groupby(list(frame.columns)).size().rename("share") / len(actions)
