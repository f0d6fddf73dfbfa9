"""KL-UCB."""

from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.arms.divergences import NEEDS, TINY, divergence_for, has_divergence
from banditarium.arrays import Action, Observation
from banditarium.tasks import Task

REFRESH_GROWTH = 0.01


class KLUCB(ArmAgent):
    """Pull the arm with the highest mean that is still plausible (Garivier and Cappe, 2011).

    A_t = argmax max { q : N(a) * KL(Q(a), q) <= ln t + c ln ln t }

    The divergence is the reward family's; other bounded rewards use Bernoulli's. Past round 100
    the right-hand side is renewed whenever t has grown by 1%, so most rounds solve for one arm.
    """

    batched = True
    needs = NEEDS

    def __init__(self, c: float = 0.0) -> None:
        self.c = checks.number("c", c, low=0)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and has_divergence(task)

    def setup(self) -> None:
        super().setup()
        self.bounds, self._divergence = self.table(0.0), divergence_for(self.task)
        self._began_at = np.zeros(self.task.runs)  # The round from which t counts.
        self._level: Any = TINY
        self._refresh_at = 0.0

    def act(self, obs: Observation) -> Action:
        if self.t + 1 >= self._refresh_at:
            t = self.t + 1 - self._began_at
            self._level = np.log(t) + self.c * np.log(np.maximum(np.log(t), 1)) + TINY
            self._refresh_at = self.t + 1 + REFRESH_GROWTH * float(t.min())
            levels = self._level / np.maximum(self.counts, 1)
            self.bounds = self._divergence.bound(self.means, levels)
            self.bounds[self.counts == 0] = np.inf
        return self.best_untried_first(self.bounds)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        if self.t + 1 < self._refresh_at:  # Or else all bounds are about to be renewed.
            self.bounds.ravel()[cell] = self._divergence.bound(mean, self._level / count)
