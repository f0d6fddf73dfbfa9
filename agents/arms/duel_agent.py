"""The base of the agents that choose pairs of arms, in one run or a batch of them."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task


class DuelAgent(Agent):
    """Counts who beat whom. A subclass writes `choose`.

    Tables have the shape (arms, arms), or (arms, arms, runs) for a batch.

    Args:
        alpha: The width of the confidence bounds. The papers' proofs need more than 1/2.

    Attributes:
        t: The number of rounds played.
        wins: How often the row's arm has beaten the column's.
    """

    needs = "duels"

    def __init__(self, alpha: float = 0.51) -> None:
        self.alpha = checks.positive("alpha", alpha, 1e6)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return task.duels

    @abstractmethod
    def choose(self, upper: Array) -> tuple[Any, Any]:
        """The two arms, given the upper bounds."""

    def setup(self) -> None:
        n_arms, runs = self.task.n_arms, self.task.runs
        self.t, self.wins = 0, np.zeros((n_arms, n_arms, *runs))
        # The papers take x / 0 to be 1, so an untried pair's bound is 2.
        self._shares, self._widths = self.wins + 2, self.wins.copy()
        self._shares[range(n_arms), range(n_arms)] = 0.5
        self._runs = tuple(np.arange(size) for size in runs)

    def act(self, obs: Observation) -> Action:
        return np.array(self.choose(self.upper_bounds())).T

    def upper_bounds(self) -> Array:
        """u_ij = w_ij / n_ij + sqrt(alpha ln t / n_ij), with u_ii = 1/2."""
        upper = self._widths * math.sqrt(self.alpha * math.log(self.t + 1))
        upper += self._shares
        return upper

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None:
        self.t += 1
        if self.task.delayed:
            for result in self.task.evaluations(action, reward, next_obs):
                self._count(result.point.astype(np.intp), result.value)
        else:
            self._count(action, reward)

    def column(self, table: Array, arm: Any) -> Array:
        """A copy of every arm's entry against one arm, (arms,) or (arms, runs)."""
        entries: Array = table[:, arm, *self._runs].copy()
        return entries

    def recommend(self) -> Action:
        """The arm that leads most others, against itself. Of several, the one that won most."""
        beaten, won = (self.wins > self.wins.swapaxes(0, 1)).sum(axis=1), self.wins.sum(axis=1)
        best = (beaten + won / (self.t + 1)).argmax(axis=0)
        return np.array([best, best]).T

    def _count(self, duel: Action, reward: Any) -> None:
        first, second = np.transpose(duel)
        runs, is_real = self._runs, first != second
        if not runs and not is_real:
            return
        if runs:  # Late in a run, most duels are of an arm with itself.
            runs = is_real.nonzero()
            first, second, reward = first[runs], second[runs], reward[runs]
        ahead, behind = (first, second, *runs), (second, first, *runs)
        self.wins[ahead] = won = self.wins[ahead] + reward
        self.wins[behind] = lost = self.wins[behind] + 1 - reward
        count = won + lost
        self._shares[ahead], self._shares[behind] = won / count, lost / count
        self._widths[ahead] = self._widths[behind] = count**-0.5
