"""AdversarialGameBandit-v0"""

from collections.abc import Iterable
from typing import Any

from banditarium import checks
from banditarium.envs.games.continuous import ContinuousGame
from banditarium.envs.games.env import GameEnv
from banditarium.envs.games.game import Game
from banditarium.envs.games.matrix import MatrixGame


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
        noise: A standard deviation: 1 in a named game, and none in your own.
        feedback: "bandit" or "full".
        n_arms: Each player's number of actions in a GP sample; 30 by default.
        lengthscale: Of a GP sample, in actions; by default a fifth of their number.
        bounds: The ranges of a, if `payoffs` is a function; by default one, (-1, 1).
        opponent_bounds: The ranges of b; by default the same.
        grid_points: Among how many actions the best in hindsight is sought, at a call of the
            function each: 129 on a line, else 512.
        randomize: Shuffle the rows and columns of given matrices at each reset.
    """

    scene = "games:TwoPlayerScene"

    def __init__(
        self,
        payoffs: Any = "gp-sample",
        *,
        opponent: Any = "adaptive",
        noise: float | None = None,
        horizon: int = 200,
        feedback: str = "bandit",
        n_arms: int | None = None,
        lengthscale: float | None = None,
        bounds: Iterable[Any] | None = None,
        opponent_bounds: Iterable[Any] | None = None,
        grid_points: int | None = None,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        is_ours = isinstance(payoffs, str)
        noise = checks.noise(float(is_ours) if noise is None else noise)
        game: Game
        if callable(payoffs):
            for_matrices = {"n_arms": n_arms, "lengthscale": lengthscale}
            checks.unused("on a payoff function", **for_matrices)
            if checks.flag("randomize", randomize):
                wanted = "False with a payoff function, which has no rows or columns to shuffle"
                raise checks.refusal("randomize", randomize, wanted)
            game = ContinuousGame(
                payoffs, bounds, opponent_bounds, noise, horizon, feedback, grid_points
            )
        else:
            for_functions = {"bounds": bounds, "opponent_bounds": opponent_bounds}
            checks.unused("on a matrix", **for_functions, grid_points=grid_points)
            game = MatrixGame(payoffs, n_arms, lengthscale, noise, horizon, feedback, randomize)
        super().__init__(game, opponent, instance_seed, render_mode)
