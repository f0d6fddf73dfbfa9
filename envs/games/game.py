"""What a match needs from a game."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Discrete

from banditarium import checks, spaces
from banditarium.arrays import Action, Array
from banditarium.envs.base import checked_horizon
from banditarium.search_space import SearchSpace
from banditarium.tasks import Arms, Encoding, Feedback, Opponent, Prior, Schedule, Task


class View(NamedTuple):
    """A round, as it went for one player.

    Attributes:
        payoff: Noiseless.
        alternatives: What each of the player's `options` would have paid instead.
        seen: What the player observes of the others.
    """

    payoff: float
    alternatives: Array
    seen: Any


class Game(ABC):
    """The rules, and the current instance, of a game with simultaneous moves.

    Attributes:
        tasks: One for each player. `draw` may replace them, but their spaces stay the same.
    """

    tasks: list[Task]

    def __init__(self, horizon: int, feedback: str) -> None:
        self.horizon = checked_horizon(horizon)
        self.full_feedback = checks.choice("feedback", feedback, ["bandit", "full"]) == "full"

    def draw(self, rng: np.random.Generator) -> None:  # noqa: B027  (most games are fixed)
        """Draw whatever is random in the game."""

    def options(self, player: int) -> Sequence[Action] | Array:
        """The actions among which the best in hindsight is sought."""
        return range(self.tasks[player].n_arms)

    @abstractmethod
    def views(self, moves: list[Action], players: Sequence[int]) -> list[View]:
        """The round from the side of each of the given players."""

    @abstractmethod
    def incentives(self, moves: list[Action]) -> list[Array]:
        """For each player but the first, how much an adaptive opponent likes each option."""

    def _task(
        self,
        domain: Arms | SearchSpace,
        seen: Space[Any],
        opponent: Opponent,
        reward_range: tuple[float, float],
        noise: float,
        prior: Prior | None = None,
    ) -> Task:
        """One player's, who observes the others' moves in the space `seen`."""
        arms, bounds = (domain, None) if isinstance(domain, Arms) else (None, domain)
        fields = Dict(opponent=seen)
        if arms and self.full_feedback:
            fields["payoffs"] = spaces.numbers(arms.count)
        actions = Discrete(arms.count) if arms else spaces.box_actions(len(bounds or ()))
        return Task(
            family="game",
            encoding=Encoding(actions, fields),
            arms=arms,
            bounds=bounds,
            schedule=Schedule(horizon=self.horizon),
            feedback=Feedback(
                reward_family="gaussian", reward_range=reward_range, noise=noise, opponent=opponent
            ),
            prior=prior,
        )


def padded(low: float, high: float) -> tuple[float, float]:
    """A reward range that is never empty."""
    return float(low), float(high if high > low else low + max(abs(low), 1.0))
