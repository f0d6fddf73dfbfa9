"""Thompson draws for one run, made for many rounds at once.

A pull changes one posterior only. The other arms' draws for later rounds stay valid, since no
choice has depended on them.
"""

import numpy as np

from banditarium.agents import ties
from banditarium.agents.arms.posteriors import Posterior

MOST_ROUNDS = 32
MOST_DRAWS = 8_192


class DrawsAhead:
    def __init__(self, posterior: Posterior, n_arms: int, rng: np.random.Generator) -> None:
        self._posterior, self._rng = posterior, rng
        self._shape = max(min(MOST_DRAWS // n_arms, MOST_ROUNDS), 1), n_arms
        self._unused = 0

    def highest(self) -> int:
        """The arm with the highest draw in the next round."""
        if not self._unused:
            self._draws, self._unused = self._posterior.draw(size=self._shape), self._shape[0]
        self._unused -= 1
        arm: int = ties.argmax(self._draws[self._unused], self._rng)
        return arm

    def renew(self, arm: int, reward: float) -> None:
        """Draw again for an arm whose posterior has taken a reward."""
        if self._unused:
            self._draws[: self._unused, arm] = self._posterior.draw(arm, self._unused)
