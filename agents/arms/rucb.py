"""Relative upper confidence bounds."""

from typing import Any

from banditarium.agents import ties
from banditarium.agents.arms.duel_agent import DuelAgent
from banditarium.arrays import Array


class RUCB(DuelAgent):
    """Duel a plausible Condorcet winner with its most plausible conqueror (Zoghi et al., 2014).

    The first arm c is drawn from those with u_cj >= 1/2 for all j, or from all if there is none.
    The second is argmax_j u_jc, which is c itself once no other arm could beat it. Without a
    Condorcet winner its regret grows linearly.
    """

    batched = True

    def choose(self, upper: Array) -> tuple[Any, Any]:
        first = ties.argmax((upper >= 0.5).all(axis=1), self.rng)
        against = self.column(upper, first)
        against[first, *self._runs] -= 1e-12  # It loses a tie.
        return first, ties.argmax(against, self.rng)
