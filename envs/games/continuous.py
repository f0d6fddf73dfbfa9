"""Two-player games given by a payoff function on continuous actions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from banditarium import checks, spaces
from banditarium.arrays import Action, Array
from banditarium.envs.games.game import Game, View, padded
from banditarium.errors import ObjectiveError
from banditarium.grids import covering
from banditarium.problem import LARGEST_VALUE
from banditarium.ranges import Coordinates
from banditarium.tasks import BoxGameTask

HINDSIGHT_PER_AXIS = 129
HINDSIGHT_MOST = 512
RANGE_PROBES = 33


class ContinuousGame(Game):
    """`payoffs(a, b)` gives the first player's payoff in a zero-sum game, or both players'.

    The best action in hindsight is sought on a grid, and the payoff range on a coarser one.
    """

    def __init__(
        self,
        payoffs: Callable[[Array, Array], Any],
        bounds: Iterable[Any] | None,
        opponent_bounds: Iterable[Any] | None,
        noise: float,
        horizon: int,
        feedback: str,
    ) -> None:
        super().__init__(horizon, feedback)
        if self.full_feedback:
            raise checks.refusal("feedback", feedback, "'bandit' when actions are continuous")
        self._function = payoffs
        own = other = Coordinates("bounds", [(-1, 1)] if bounds is None else bounds)
        if opponent_bounds is not None:
            other = Coordinates("opponent_bounds", opponent_bounds)
        self._bounds = own, other
        for side in self._bounds:
            checks.integer("the number of bounds", len(side))
        self._grids = [
            side.snap(covering(len(side), HINDSIGHT_PER_AXIS, HINDSIGHT_MOST))
            for side in self._bounds
        ]
        self._natural_grids = [own.decode(self._grids[0]), other.decode(self._grids[1])]
        first, second = (
            side.decode(covering(len(side), RANGE_PROBES, 2 * RANGE_PROBES))
            for side in self._bounds
        )
        probed = self._payoffs((a, b) for a in first for b in second)
        self.tasks = [
            BoxGameTask(
                action_space=spaces.box_actions(len(mine)),
                observation_space=self._observation_space(spaces.numbers(len(theirs), -1, 1), 0),
                dim=len(mine),
                horizon=self.horizon,
                bounds=mine,
                outcome_dim=len(mine) + len(theirs),
                reward_family="gaussian",
                reward_range=padded(values.min(), values.max()),
                noise=noise,
                full_feedback=False,
            )
            for mine, theirs, values in [(own, other, probed[:, 0]), (other, own, probed[:, 1])]
        ]

    def options(self, player: int) -> Array:
        return self._grids[player]

    def views(self, moves: list[Action], players: Sequence[int]) -> list[View]:
        a, b = (side.decode(move) for side, move in zip(self._bounds, moves, strict=True))
        (played,) = self._payoffs([(a, b)])
        return [
            View(
                float(played[player]),
                self._across(player, (b, a)[player])[:, player],
                self._bounds[1 - player].snap(moves[1 - player]),
            )
            for player in players
        ]

    def incentives(self, moves: list[Action]) -> list[Array]:
        return [-self._across(1, self._bounds[0].decode(moves[0]))[:, 0]]

    def _across(self, player: int, fixed: Array) -> Array:
        """Both payoffs for each of a player's options, against one move of the other."""
        grid = self._natural_grids[player]
        return self._payoffs((fixed, own) if player else (own, fixed) for own in grid)

    def _payoffs(self, pairs: Iterable[tuple[Array, Array]]) -> Array:
        """Shape (pairs, 2). The function gets copies, since it may change them."""
        results = [self._function(a.copy(), b.copy()) for a, b in pairs]
        try:
            table = np.array(results, dtype=np.float64).reshape(len(results), -1)
        except (TypeError, ValueError):
            table = np.empty((0, 0))
        if table.shape[1] not in (1, 2) or not np.abs(table).max() <= LARGEST_VALUE:
            raise ObjectiveError(
                "payoffs must return one finite number everywhere, or one for each player; "
                f"got {results[int(np.abs(table).max(axis=1).argmax()) if table.size else 0]!r}"
            )
        return table if table.shape[1] == 2 else np.hstack([table, -table])
