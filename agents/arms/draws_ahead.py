"""Thompson draws for one run, made for many rounds at once.

A pull changes one posterior only. The other arms' draws for later rounds stay valid, since no
choice has depended on them.
"""

import math

import numpy as np

from banditarium.agents import ties
from banditarium.agents.arms.posteriors import Beta, Posterior
from banditarium.arrays import Array

MOST_ROUNDS = 32
MOST_DRAWS = 8_192
SCREENED_ROUNDS = 64
SCREENED_ARMS = range(50, 100_000)  # With fewer it does not pay; with more it takes much memory.
OUTSIDE_CHANCE = 0.25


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

    def renew(self, arm: int) -> None:
        """Draw again for an arm whose posterior has changed."""
        if self._unused:
            self._draws[: self._unused, arm] = self._posterior.draw(arm, self._unused)


class ScreenedDraws(DrawsAhead):
    """Among many Beta arms, most draws are too low to win. These are left at 0, and not made.

    The level is the lowest recent winner. In a round that no draw passes it, the missing draws are
    made after all, given that they lie below it. So the choice is exactly Thompson sampling's.
    """

    _posterior: Beta

    def __init__(self, posterior: Beta, n_arms: int, rng: np.random.Generator) -> None:
        super().__init__(posterior, n_arms, rng)
        self._log_norms, self._changed = np.zeros(n_arms), set(range(n_arms))
        self._lowest_winner = 0.5

    def highest(self) -> int:
        if not self._unused:
            self._level, self._lowest_winner = min(max(self._lowest_winner, 1e-12), 1 - 1e-12), 1.0
            self._draws, self._unused = self.draws_above(self._level), SCREENED_ROUNDS
        self._unused -= 1
        draws = self._draws[self._unused]
        arm = int(draws.argmax())
        if draws[arm] < self._level:
            while len(missing := np.flatnonzero(draws == 0)):
                found = self._posterior.draw(missing)
                draws[missing] = found * (found <= self._level)
            arm = int(draws.argmax())
        self._lowest_winner = min(self._lowest_winner, draws[arm])
        return arm

    def renew(self, arm: int) -> None:
        self._changed.add(arm)
        super().renew(arm)

    def draws_above(self, level: float) -> Array:
        """Draws for the coming rounds, (rounds, arms), of which those below the level may be 0.

        The log density is concave, so past the level it lies under its tangent there. That is an
        exponential tail of mass density / decay, which serves as a rejection sampler's envelope.
        """
        rng, a, b = self._rng, self._posterior.a, self._posterior.b
        while self._changed:
            arm = self._changed.pop()
            self._log_norms[arm] = _log_beta(a.item(arm), b.item(arm))
        wins, losses = a - 1, b - 1
        density = np.exp(wins * math.log(level) + losses * math.log1p(-level) - self._log_norms)
        decay = losses / (1 - level) - wins / level
        is_outsider = density < OUTSIDE_CHANCE * decay
        (outsiders,), (contenders,) = is_outsider.nonzero(), (~is_outsider).nonzero()
        draws = np.zeros((SCREENED_ROUNDS, len(a)))
        draws[:, contenders] = self._posterior.draw(contenders, (len(draws), len(contenders)))
        # With Poisson numbers of proposals, a round gets one or more with just the envelope's mass.
        rates = -np.log1p(-density[outsiders] / decay[outsiders])
        arms = outsiders.repeat(rng.poisson(len(draws) * rates))
        depth, slack = rng.standard_exponential((2, len(arms)))
        x = np.minimum(level + depth / decay[arms], 1 - 1e-16)
        fall = wins[arms] * np.log(level / x) + losses[arms] * np.log((1 - level) / (1 - x))
        is_accepted = (fall - depth < slack) & (x < 1 - 1e-16)
        draws[rng.integers(len(draws), size=len(arms)), arms] = x * is_accepted
        return draws


def draws_ahead(posterior: Posterior, n_arms: int, rng: np.random.Generator) -> DrawsAhead:
    is_log_concave = isinstance(posterior, Beta) and np.min([posterior.a, posterior.b]) >= 1
    if isinstance(posterior, Beta) and is_log_concave and n_arms in SCREENED_ARMS:
        return ScreenedDraws(posterior, n_arms, rng)
    return DrawsAhead(posterior, n_arms, rng)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
