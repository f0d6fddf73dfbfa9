"""A game as a Gymnasium environment: the agent takes the first seat."""

from typing import Any

import numpy as np

from banditarium.arrays import Action, Info, Observation
from banditarium.envs.base import BanditEnv, Step
from banditarium.envs.games.game import Game
from banditarium.envs.games.match import Match, checked_move
from banditarium.envs.games.opponents import opponents_for


class GameEnv(BanditEnv):
    def __init__(
        self, game: Game, opponent: Any, instance_seed: int | None, render_mode: str | None
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.game = game
        self.opponents = opponents_for(opponent, game)
        self._set_task(game.tasks[0])

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self.game.draw(instance_rng)
        self.task = self.game.tasks[0]
        self.opponents.begin(self.game, self._seed)
        watched = range(len(self.game.tasks) if self.opponents.keep_score else 1)
        self._match = Match(self.game, watched, self._noise_rng)
        start, *others = self._match.start()
        self.opponents.greet(others)
        self._replies: list[Action] | None = None
        return start

    def _step(self, action: Action) -> Step:
        move = checked_move(action, self.task)
        if self._replies is None:  # Kept, in case the payoff function raises.
            self._replies = self.opponents.move(self._match.round)
        moves = [move, *self._replies]
        (obs, reward, info), *others = self._match.play(moves)
        self._replies = None
        self.opponents.learn(moves, others)
        return obs, reward, self._match.is_over, False, info
