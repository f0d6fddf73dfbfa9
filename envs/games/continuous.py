"""Two-player games given by a payoff function on continuous actions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from banditarium import checks, spaces
from banditarium.arrays import LARGEST_VALUE, Action, Array
from banditarium.envs.games.game import Game, View, padded
from banditarium.errors import ObjectiveError
from banditarium.grids import covering
from banditarium.problem import as_python
from banditarium.ranges import Range
from banditarium.search_space import SearchSpace
from banditarium.tasks import Opponent

# The best action in hindsight is sought among so many: on a line, and in more dimensions.
GRID_POINTS = 129, 512
RANGE_PROBES = 17  # For each player; twice as many off a line. The range only scales rewards.
MOST_REMEMBERED = 1_024  # Moves, each with a payoff for every grid point.


class ContinuousGame(Game):
    """`payoffs(a, b)` gives the first player's payoff in a zero-sum game, or both players'.

    The best action in hindsight is sought on a grid, once for each new move of the other side.
    """

    def __init__(
        self,
        payoffs: Callable[[Array, Array], Any],
        bounds: Iterable[Any] | None,
        opponent_bounds: Iterable[Any] | None,
        noise: float,
        horizon: int,
        feedback: str,
        grid_points: int | None,
    ) -> None:
        super().__init__(horizon, feedback)
        if self.full_feedback:
            raise checks.refusal("feedback", feedback, "'bandit' when actions are continuous")
        self._function = payoffs
        own = other = _side("bounds", [(-1, 1)] if bounds is None else bounds)
        if opponent_bounds is not None:
            other = _side("opponent_bounds", opponent_bounds)
        self._bounds = own, other
        if grid_points is not None:
            grid_points = checks.integer("grid_points", grid_points, 2, 10**5)
        self._grids = [
            _grid(side, grid_points or GRID_POINTS[len(side) > 1]) for side in self._bounds
        ]
        self._natural_grids = [own.decode(self._grids[0]), other.decode(self._grids[1])]
        self._remembered: dict[tuple[int, bytes], Array] = {}
        probes = min(RANGE_PROBES, grid_points or RANGE_PROBES)
        first, second = (
            side.decode(_grid(side, probes * min(len(side), 2))) for side in self._bounds
        )
        probed = self._payoffs((a, b) for a in first for b in second)
        self.tasks = [
            self._task(
                mine,
                spaces.numbers(len(theirs), -1, 1),
                Opponent(len(mine) + len(theirs)),
                padded(values.min(), values.max()),
                noise,
            )
            for mine, theirs, values in [(own, other, probed[:, 0]), (other, own, probed[:, 1])]
        ]

    def draw(self, rng: np.random.Generator) -> None:
        self._remembered.clear()  # So that no run depends on those before it.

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
        key, grid = (player, fixed.tobytes()), self._natural_grids[player]
        if key not in self._remembered:
            if len(self._remembered) == MOST_REMEMBERED:
                self._remembered.clear()
            pairs = ((fixed, own) if player else (own, fixed) for own in grid)
            self._remembered[key] = self._payoffs(pairs)
        return self._remembered[key]

    def _payoffs(self, pairs: Iterable[tuple[Array, Array]]) -> Array:
        """Shape (pairs, 2). The function gets copies, since it may change them."""
        results = [self._function(a.copy(), b.copy()) for a, b in pairs]
        if not all(isinstance(result, float) for result in results):
            results = [
                list(map(as_python, result))
                if isinstance(result, tuple | list)
                else as_python(result)
                for result in results
            ]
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


def _side(keyword: str, bounds: Iterable[Any]) -> SearchSpace:
    side = SearchSpace(keyword, bounds)
    if side.names or not side or not all(isinstance(entry, Range) for entry in side.ranges):
        raise checks.refusal(keyword, bounds, "a list of one or more (low, high) pairs or Ranges")
    return side


def _grid(side: SearchSpace, most: int) -> Array:
    return side.snap(covering(len(side), most, most))
