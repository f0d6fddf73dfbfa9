"""AdversarialGameBandit-v0"""

from collections.abc import Iterable
from typing import Any

from banditarium import checks
from banditarium.envs.games.continuous import ContinuousGame
from banditarium.envs.games.env import GameEnv
from banditarium.envs.games.game import Game
from banditarium.envs.games.matrix import MatrixGame
from banditarium.errors import SettingError


class AdversarialGameBandit(GameEnv):
    """Play a repeated two-player game whose payoffs you do not know. Moves are simultaneous.

    Action: `Discrete(K)`, or a `Box` if `payoffs` is a function.
    Observation: `opponent`, its last move; with full feedback also `payoffs`, noiseless, one for
    each own action.
    Reward: the noisy payoff.
    Info: `true_value`, and `cumulative_regret` against the best fixed action in hindsight.

    Args:
        payoffs: "gp-sample"; a classic game's name; a matrix, for a zero-sum game; a pair of
            matrices, both with the player's actions as rows; or a function `(a, b)` that returns
            the player's payoff, or both players'.
        opponent: "adaptive", which plays what would have hurt most so far; "uniform"; a list of
            probabilities; a sequence of moves; or an `Agent`.
        feedback: "bandit" or "full".
        n_arms: Each player's number of actions in a GP sample; 30 by default.
        lengthscale: Of a GP sample, in actions; by default a fifth of their number.
        bounds: The ranges of a, if `payoffs` is a function; by default one, (-1, 1).
        opponent_bounds: The ranges of b; by default the same.
        randomize: Shuffle the rows and columns of given matrices at each reset.
    """

    scene = "games:TwoPlayerScene"

    def __init__(
        self,
        payoffs: Any = "gp-sample",
        *,
        opponent: Any = "adaptive",
        noise: float = 1.0,
        horizon: int = 200,
        feedback: str = "bandit",
        n_arms: int | None = None,
        lengthscale: float | None = None,
        bounds: Iterable[Any] | None = None,
        opponent_bounds: Iterable[Any] | None = None,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        noise = checks.noise(noise)
        game: Game
        if callable(payoffs):
            _refuse(
                "a function", n_arms=n_arms, lengthscale=lengthscale, randomize=randomize or None
            )
            game = ContinuousGame(payoffs, bounds, opponent_bounds, noise, horizon, feedback)
        else:
            _refuse("a matrix", bounds=bounds, opponent_bounds=opponent_bounds)
            game = MatrixGame(payoffs, n_arms, lengthscale, noise, horizon, feedback, randomize)
        super().__init__(game, opponent, instance_seed, render_mode)


def _refuse(kind: str, **keywords: Any) -> None:
    for name, value in keywords.items():
        if value is not None:
            raise SettingError(f"{name}={value!r} does not apply when payoffs is {kind}")
