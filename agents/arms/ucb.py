"""Upper confidence bounds."""

import math
from typing import Any

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


class UCB(ArmAgent):
    """Pull the arm with the highest upper confidence bound (Auer et al., 2002).

    A_t = argmax Q(a) + c * sqrt(ln t / N(a))

    Args:
        c: As in Sutton and Barto. The default gives UCB1.
    """

    batched = True

    def __init__(self, c: float = math.sqrt(2)) -> None:
        self.c = checks.number("c", c, low=0)

    def setup(self) -> None:
        super().setup()
        self._widths = self.table(0.0)  # 1 / sqrt(N), which changes for one arm a round.

    def act(self, obs: Observation) -> Action:
        bounds = self._widths * (self.c * math.sqrt(math.log(self.t + 1)))
        bounds += self.means
        return self.best_untried_first(bounds)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._widths.ravel()[cell] = count**-0.5
