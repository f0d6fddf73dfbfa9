"""One episode of a game, for whichever of its players are keeping score."""

from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Box, Dict

from banditarium import spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.games.game import Game
from banditarium.tasks import Task


class Match:
    """Turns joint moves into each watched player's observation, noisy reward and regret."""

    def __init__(self, game: Game, watched: Sequence[int], noise_rng: np.random.Generator) -> None:
        self.game, self.watched, self._rng = game, watched, noise_rng
        self.round = 0
        self._noises = [game.tasks[player].noise or 0.0 for player in watched]
        # How much more each fixed option would have earned so far.
        self._regrets: list[Array] = [np.zeros(len(game.options(player))) for player in watched]

    @property
    def is_over(self) -> bool:
        return self.round == self.game.horizon

    def start(self) -> list[tuple[Observation, Info]]:
        return [
            (_blank(self.game.tasks[player]), {"true_value": 0.0, "cumulative_regret": 0.0})
            for player in self.watched
        ]

    def play(self, moves: list[Action]) -> list[tuple[Observation, float, Info]]:
        """The moves must have passed `checked_move`."""
        results = []
        for seat, (payoff, alternatives, seen) in enumerate(self.game.views(moves, self.watched)):
            regrets = self._regrets[seat]
            regrets += alternatives - payoff
            obs = {"opponent": seen}
            if self.game.full_feedback:
                obs["payoffs"] = alternatives.copy()
            reward = payoff + self._noises[seat] * self._rng.standard_normal()
            info = {"true_value": payoff, "cumulative_regret": regrets.item(regrets.argmax())}
            results.append((obs, reward, info))
        self.round += 1
        return results


def checked_move(action: Action, task: Task) -> Action:
    if task.n_arms:
        return spaces.checked_arm(action, task.n_arms)
    return spaces.checked_point(action, task.dim)


def _blank(task: Task) -> Observation:
    assert isinstance(task.observation_space, Dict)
    return {
        key: np.zeros(space.shape) if isinstance(space, Box) else 0
        for key, space in task.observation_space.items()
    }
