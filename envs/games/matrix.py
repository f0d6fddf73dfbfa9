"""Two-player games given by payoff matrices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Action, Array, read_only
from banditarium.blas import one_thread
from banditarium.envs.games.game import Game, View, padded
from banditarium.tasks import Arms, Opponent, Prior

MAX_ACTIONS = 3_000
GP_SAMPLE = "gp-sample"

# The row player's payoffs or, for a general-sum game, both players'.
CLASSIC: dict[str, Any] = {
    "rock-paper-scissors": [[0, -1, 1], [1, 0, -1], [-1, 1, 0]],
    "matching-pennies": [[1, -1], [-1, 1]],
    "prisoners-dilemma": ([[3, 0], [5, 1]], [[3, 5], [0, 1]]),
    "battle-of-the-sexes": ([[3, 0], [0, 2]], [[2, 0], [0, 3]]),
    "chicken": ([[0, -1], [1, -10]], [[0, 1], [-1, -10]]),
    "stag-hunt": ([[4, 0], [3, 3]], [[4, 3], [0, 3]]),
}


class MatrixGame(Game):
    """`matrices[p][a, b]` is player p's payoff when player 0 plays a and player 1 plays b."""

    def __init__(
        self,
        payoffs: Any,
        n_arms: int | None,
        lengthscale: float | None,
        noise: float,
        horizon: int,
        feedback: str,
        randomize: bool,
    ) -> None:
        super().__init__(horizon, feedback)
        self._randomize = checks.flag("randomize", randomize)
        self._given: Array | None = None
        prior = None
        if isinstance(payoffs, str) and payoffs == GP_SAMPLE:
            from banditarium.kernels import SquaredExponential  # Loads SciPy.

            size = checks.integer("n_arms", 30 if n_arms is None else n_arms, 2, MAX_ACTIONS)
            length = checks.positive(
                "lengthscale", size / 5 if lengthscale is None else lengthscale
            )
            self._root = _kernel_root(size, length)
            prior = Prior(SquaredExponential(2 * length / (size - 1)), noise)
            shape = size, size
        else:
            checks.unused(f"unless payoffs={GP_SAMPLE!r}", n_arms=n_arms, lengthscale=lengthscale)
            self._given = _both_matrices(payoffs)
            shape = self._given.shape[1:]
        features = [read_only(np.linspace(-1, 1, size)[:, None]) for size in shape]
        unknown = -1.0, 1.0  # The payoffs' range, until `draw` knows better.
        self.tasks = [
            self._task(
                Arms(len(own), own), Discrete(len(other)), Opponent(2, other), unknown, noise, prior
            )
            for own, other in (features, features[::-1])
        ]

    def draw(self, rng: np.random.Generator) -> None:
        if self._given is None:
            with one_thread:
                payoffs = self._root @ rng.standard_normal(self._root.shape) @ self._root
            self.matrices = np.stack([payoffs, -payoffs])
        elif self._randomize:
            rows, columns = map(rng.permutation, self._given.shape[1:])
            self.matrices = self._given[:, rows][:, :, columns]
        else:
            self.matrices = self._given
        self._against = self.matrices[0].T, self.matrices[1]  # A row for each move of the other.
        ranges = [padded(matrix.min(), matrix.max()) for matrix in self.matrices]
        self.tasks = [
            replace(task, feedback=replace(task.feedback, reward_range=ends))
            for task, ends in zip(self.tasks, ranges, strict=True)
        ]

    def views(self, moves: list[Action], players: Sequence[int]) -> list[View]:
        a, b = moves
        views = []
        for player in players:
            payoffs = self._against[player][a if player else b]
            views.append(View(payoffs.item(moves[player]), payoffs, a if player else b))
        return views

    def incentives(self, moves: list[Action]) -> list[Array]:
        return [-self.matrices[0, moves[0]]]


def _both_matrices(payoffs: Any) -> Array:
    if isinstance(payoffs, str):
        payoffs = CLASSIC[checks.choice("payoffs", payoffs, [GP_SAMPLE, *CLASSIC])]
    if isinstance(payoffs, tuple | list) and len(payoffs) == 2 and np.ndim(payoffs[0]) == 2:
        payoffs = [checks.array("payoffs", part, 2, max_size=MAX_ACTIONS**2) for part in payoffs]
    array = checks.array("payoffs", payoffs, 2, 3, max_size=2 * MAX_ACTIONS**2)
    if array.ndim == 3 and len(array) != 2:
        raise checks.refusal("the shape of payoffs", array.shape, "(K, L), or (2, K, L)")
    checks.integer("the number of actions in payoffs", max(array.shape), high=MAX_ACTIONS)
    checks.number("the size of payoffs", float(np.abs(array).max()), high=LARGEST_VALUE)
    return array if array.ndim == 3 else np.stack([array, -array])


@lru_cache(maxsize=2)
@one_thread
def _kernel_root(size: int, lengthscale: float) -> Array:
    """The symmetric square root of the SE kernel on the indices."""
    indices = np.arange(size) / lengthscale
    values, vectors = np.linalg.eigh(np.exp(-((indices[:, None] - indices) ** 2) / 2))
    root: Array = vectors * np.sqrt(values.clip(0)) @ vectors.T
    return root
