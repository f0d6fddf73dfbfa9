"""Double Thompson sampling."""

from typing import Any

import numpy as np

from banditarium.agents import ties
from banditarium.agents.arms.duel_agent import DuelAgent
from banditarium.arrays import Array


class DoubleThompson(DuelAgent):
    """Choose each arm of a duel by a sample of its own from Beta posteriors (Wu and Liu, 2016).

    The first beats most arms in a sample of the matrix, among those that beat most by the upper
    bounds. The second does best against it in a fresh sample, among those not yet sure to beat it.
    It needs no Condorcet winner.
    """

    batched = True

    def setup(self) -> None:
        super().setup()
        self._above = np.triu_indices(self.task.n_arms, 1)

    def choose(self, upper: Array) -> tuple[Any, Any]:
        hopes = (upper > 0.5).sum(axis=1)
        first = ties.argmax(hopes * len(upper) + self._sampled_scores(), self.rng)
        wins, losses = self.column(self.wins, first), self.column(self.wins.swapaxes(0, 1), first)
        sample = self.rng.beta(1 + wins, 1 + losses)
        sample[first, *self._runs] = 0.5
        # The lower bound l_jc is 1 - u_cj.
        sample[self.column(upper.swapaxes(0, 1), first) < 0.5] = -1
        return first, ties.argmax(sample, self.rng)

    def _sampled_scores(self) -> Any:
        above, below = self._above, self._above[::-1]
        beats = np.zeros(self.wins.shape, bool)
        beats[above] = has_won = self.rng.beta(1 + self.wins[above], 1 + self.wins[below]) > 0.5
        beats[below] = ~has_won
        return beats.sum(axis=1)
