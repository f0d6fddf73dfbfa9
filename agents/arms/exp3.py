"""Exponential weights on bandit feedback."""

import math
from typing import Any

from banditarium import checks
from banditarium.agents import weights
from banditarium.agents.arms.softmax_agent import SoftmaxAgent
from banditarium.arrays import Action


class Exp3(SoftmaxAgent):
    """Exponential weights on importance-weighted rewards, scaled to [0, 1] (Auer et al., 2002).

    p(a) = (1 - gamma) * w(a) / sum w + gamma / K
    w(A) <- w(A) * exp(rate * reward / p(A))

    Args:
        gamma: The share of uniform play. By default sqrt(K ln K / ((e - 1) T)), at most 1.
        rate: The learning rate. By default gamma / K, the highest that the paper's bound allows.
    """

    batched = True

    def __init__(self, gamma: float | None = None, *, rate: float | None = None) -> None:
        self.gamma = None if gamma is None else checks.positive("gamma", gamma, 1)
        self.rate = None if rate is None else checks.positive("rate", rate, 1e6)

    def rates(self, k: int, horizon: int) -> tuple[float, float, float]:
        """The share of uniform play, the learning rate, and a bonus on every arm's reward."""
        gamma = self.gamma or min(1, math.sqrt(k * math.log(k) / ((math.e - 1) * horizon)))
        return gamma, self.rate or gamma / k, 0.0

    def setup(self) -> None:
        super().setup()
        self._gamma, self._eta, self._bonus = self.rates(self.task.n_arms, self.task.horizon or 1)
        self._scale = weights.UnitScale(self.task.reward_range)
        self.log_weights = self.table(0.0)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._scale.widen(reward, reward)
        drawn_from = self.drawn_from()
        estimate = self._scale(reward) / drawn_from.ravel()[cell]
        self.log_weights.ravel()[cell] += self._eta * estimate
        if self._bonus:
            self.log_weights += self._eta * self._bonus / drawn_from
        self.probabilities = (1 - self._gamma) * weights.softmax(self.log_weights)
        self.probabilities += self._gamma / self.task.n_arms

    def recommend(self) -> Action:
        return self.log_weights.argmax(axis=0)


class Exp3P(Exp3):
    """Exp3 with optimistic estimates, whose bound holds with probability 1 - delta.

    Every arm's estimate is (reward * 1[a was pulled] + beta) / p(a). The rates are those of Bubeck
    and Cesa-Bianchi (2012): beta = sqrt(ln(K / delta) / (K T)), eta = 0.95 sqrt(ln K / (K T)) and
    gamma = 1.05 sqrt(K ln K / T).
    """

    batched = True

    def __init__(
        self, gamma: float | None = None, *, rate: float | None = None, delta: float = 0.01
    ) -> None:
        super().__init__(gamma, rate=rate)
        self.delta = checks.positive("delta", delta, 1)

    def rates(self, k: int, horizon: int) -> tuple[float, float, float]:
        gamma = self.gamma or min(1, 1.05 * math.sqrt(k * math.log(k) / horizon))
        eta = self.rate or 0.95 * math.sqrt(math.log(k) / (k * horizon))
        return gamma, eta, math.sqrt(math.log(k / self.delta) / (k * horizon))
