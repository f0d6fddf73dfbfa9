"""Multiplicative weights on the rewards of all actions."""

import math
from typing import Literal, TypeAlias

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents import weights
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

Rate: TypeAlias = float | Literal["paper", "adaptive"]


def checked_rate(rate: Rate) -> Rate:
    if isinstance(rate, str):
        checks.choice("rate (if not a number)", rate, ["paper", "adaptive"])
    else:
        checks.positive("rate", rate)
    return rate


class MultiplicativeWeights:
    """w(a) is proportional to exp(eta * sum of a's rewards), with rewards in [0, 1].

    "paper" is eta = sqrt(8 ln K / T). "adaptive" is AdaHedge (de Rooij et al., 2014):
    eta = ln K / Delta, where Delta sums how far each round's mix reward exceeded its expected one.
    """

    def __init__(self, size: int, rate: Rate, horizon: int) -> None:
        self._is_adaptive = rate == "adaptive"
        self.eta = math.sqrt(8 * math.log(size) / horizon) if isinstance(rate, str) else rate
        self.totals = np.zeros(size)
        # AdaHedge starts with an infinite rate. A tiny Delta stands in for 0.
        self._gap = 1e-12

    @property
    def probabilities(self) -> Array:
        return weights.softmax(self.totals, self.eta)

    def draw(self, rng: np.random.Generator) -> int:
        """The winner of a race, in which a takes an exponential time with the rate w(a)."""
        log_times = np.log(rng.standard_exponential(len(self.totals)))
        return int((log_times - self.eta * self.totals).argmin())

    def update(self, rewards: Array) -> None:
        if not self._is_adaptive or len(rewards) == 1:
            self.totals += rewards
            return
        eta, totals = math.log(len(rewards)) / self._gap, self.totals + rewards
        mixed = _soft_maximum(totals, eta) - _soft_maximum(self.totals, eta)
        self._gap += max(mixed - float(self.probabilities @ rewards), 0.0)
        self.eta = math.log(len(rewards)) / self._gap
        self.totals = totals - totals.max()  # Or a huge rate would round a draw's times away.


def _soft_maximum(totals: Array, eta: float) -> float:
    top = float(totals.max())
    return top + math.log(np.exp(eta * (totals - top)).sum()) / eta


class Hedge(Agent):
    """Multiplicative weights with full feedback (Freund and Schapire, 1997).

    w(a) <- w(a) * exp(eta * r(a)), with the payoffs r scaled to [0, 1]

    Args:
        rate: "paper" for eta = sqrt(8 ln K / T), "adaptive" for AdaHedge, or a number.
    """

    needs = "a game with feedback='full'"

    def __init__(self, rate: Rate = "paper") -> None:
        self.rate = checked_rate(rate)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return task.shows("payoffs")

    def setup(self) -> None:
        self.weights = MultiplicativeWeights(self.task.n_arms, self.rate, self.task.horizon or 1)
        self._scale = weights.UnitScale(self.task.reward_range)

    def act(self, obs: Observation) -> Action:
        return self.weights.draw(self.rng)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self.weights.update(self._scale(self.task.read(next_obs)["payoffs"]))

    def recommend(self) -> Action:
        return int(self.weights.totals.argmax())
