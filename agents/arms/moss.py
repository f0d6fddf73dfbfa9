"""MOSS."""

from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.weights import UnitScale, gaussian_noise
from banditarium.arrays import Action, Observation


class MOSS(ArmAgent):
    """UCB whose worst regret over all instances is of order sqrt(K T) (Audibert and Bubeck, 2009).

    A_t = argmax Q(a) + c * sqrt(max(0, ln(T / (K N(a)))) / N(a))

    Args:
        c: By default the width of the rewards' range, or twice the noise of Gaussian rewards. Where
            neither is known, the width of the range seen so far.
    """

    batched = True

    def __init__(self, c: float | None = None) -> None:
        self.c = None if c is None else checks.number("c", c, low=0)

    def setup(self) -> None:
        super().setup()
        noise = gaussian_noise(self.task)
        self._c = 2 * noise if self.c is None and noise is not None else self.c
        self._range = UnitScale(self.task.reward_range)
        self._share = (self.task.horizon or 1) / self.task.n_arms
        self._bonuses = self.table(0.0)

    @property
    def bounds(self) -> Any:
        """Each arm's index."""
        return self.means + self._bonuses * (self._range.span if self._c is None else self._c)

    def act(self, obs: Observation) -> Action:
        return self.best_untried_first(self.bounds if self.received else self.means)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._bonuses.ravel()[cell] = (np.log(np.maximum(self._share / count, 1.0)) / count) ** 0.5
        if self._c is None:
            self._range.widen(reward, reward)
