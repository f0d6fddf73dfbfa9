"""Exact Thompson draws for many Beta arms, of which only those that could win are made."""

import math
from collections import deque

import numpy as np

from banditarium.agents.arms.draws_ahead import DrawsAhead
from banditarium.agents.arms.posteriors import Beta, Posterior
from banditarium.arrays import Array

ARMS = range(50, 50_000)  # With fewer it does not pay, and with more it takes much memory.
FEWEST_ROUNDS, MOST_ROUNDS = 48, 192
RECENT_ROUNDS = 300
OUTSIDE_CHANCE = 0.5  # An arm that may pass the level more often than this is drawn in full.
TRIES = 64
EDGE = 1e-12


class ScreenedDraws(DrawsAhead):
    """Keeps the draws that pass a level, the lowest recent winner. An entry below it says no more.

    In the rare round that no draw passes it, all are made after all, given that they lie below it.
    """

    _posterior: Beta

    def __init__(self, posterior: Beta, n_arms: int, rng: np.random.Generator) -> None:
        super().__init__(posterior, n_arms, rng)
        self._table, self._rounds, self._redraws = np.zeros((MOST_ROUNDS, n_arms)), FEWEST_ROUNDS, 0
        self._log_norms, self._changed = np.zeros(n_arms), set(range(n_arms))
        self._winners = deque([1.0], RECENT_ROUNDS)

    def highest(self) -> int:
        if not self._unused:
            self._refill()
        self._unused -= 1
        draws, level = self._draws[self._unused], self._level
        while (draw := draws.item(arm := int(draws.argmax()))) > level and arm in self._failures:
            count, share = self._failures[arm]
            if self._rng.random() < share * ((1 - draw) / (1 - level)) ** count:
                break
            draws[arm] = 0
        if draw <= level:
            draws = self._draws_below(level)
            draw = draws.item(arm := int(draws.argmax()))
            self._unused = 0  # The level has become too high.
        self._winners.append(draw)
        return arm

    def renew(self, arm: int, reward: float) -> None:
        """A failure multiplies the density at x by (1 - x) (a + b - 1) / (b - 1), with the new b.

        If that is at most 1 above the level, it is the chance with which a draw there stands.
        `highest` flips that coin, and only for a draw that would win.
        """
        self._changed.add(arm)
        if not self._unused:
            return
        a, b = self._posterior.a.item(arm), self._posterior.b.item(arm)
        if not reward and (share := (1 - self._level) * (a + b - 1) / (b - 1)) <= 1:
            count, earlier = self._failures.get(arm, (0, 1.0))
            self._failures[arm] = count + 1, earlier * share
        else:
            self._failures.pop(arm, None)
            self._draws[: self._unused, arm] = self._rng.beta(a, b, self._unused)
            self._redraws += 1

    def draws_above(self, level: float) -> Array:
        """Draws for the coming rounds, (rounds, arms), of which those below the level may be 0.

        The log density is concave, so it lies under its tangent at the level. From there up to 1,
        where it has risen by `rise`, that tangent is the envelope of a rejection sampler.
        """
        rng, a, b, room = self._rng, self._posterior.a, self._posterior.b, 1 - level
        for arm in self._changed:
            self._log_norms[arm] = _log_beta(a.item(arm), b.item(arm))
        self._changed.clear()
        wins, losses = a - 1, b - 1
        density = np.exp(wins * math.log(level) + losses * math.log(room) - self._log_norms)
        rise = np.minimum(wins * (room / level) - losses, 1)
        rise[rise == 0] = EDGE
        growth = np.expm1(rise)
        mass = density * growth * room / rise
        (contenders,) = ((mass > OUTSIDE_CHANCE) | (rise == 1)).nonzero()
        mass[contenders] = 0
        draws = self._table[: self._rounds]
        draws.fill(0)
        for arm in contenders:
            draws[:, arm] = rng.beta(a.item(arm), b.item(arm), len(draws))
        # With Poisson numbers of proposals, a round gets one or more with just the envelope's mass.
        rates = np.log1p(-mass).cumsum() * -len(draws)
        place, turn, height, chance = rng.random((4, rng.poisson(rates[-1])))
        arms = rates.searchsorted(np.sort(place) * rates[-1])
        lift = np.log1p(height * growth[arms])
        share = np.minimum(lift / rise[arms], 1 - 1e-16)  # Of the way from the level to 1.
        gain = wins[arms] * np.log1p(share * (room / level)) + losses[arms] * np.log1p(-share)
        is_accepted = chance < np.exp(gain - lift)
        draws[(turn * len(draws)).astype(np.intp), arms] = (level + share * room) * is_accepted
        return draws

    def _draws_below(self, level: float) -> Array:
        draws: Array = self._posterior.draw()
        for arm in (draws > level).nonzero()[0].tolist():
            while draws.item(arm) > level:  # A leading arm can need hundreds of tries.
                tries = self._posterior.draw(arm, TRIES)
                draws[arm] = tries[(tries <= level).argmax()]
        return draws

    def _refill(self) -> None:
        # A longer block spreads its fixed cost, but makes each redraw dearer.
        rounds = FEWEST_ROUNDS * math.sqrt(self._rounds / (self._redraws + 1))
        self._rounds, self._redraws = min(round(rounds), MOST_ROUNDS), 0
        self._level = min(max(min(self._winners), EDGE), 1 - EDGE)
        self._draws, self._unused = self.draws_above(self._level), self._rounds
        self._failures: dict[int, tuple[int, float]] = {}


def draws_ahead(posterior: Posterior, n_arms: int, rng: np.random.Generator) -> DrawsAhead:
    if isinstance(posterior, Beta) and n_arms in ARMS:
        prior = np.array([posterior.a, posterior.b])
        # Below 1 the log density is not concave, and far above, rounding spoils it.
        if prior.min() >= 1 and prior.max() <= 1e9:
            return ScreenedDraws(posterior, n_arms, rng)
    return DrawsAhead(posterior, n_arms, rng)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
