"""The Gittins index for Bernoulli arms."""

from functools import lru_cache
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

TABLE_PULLS = 200
# Under 1 / TABLE_PULLS apart, which is how far one more pull can move a posterior mean.
RETIREMENT_RATES = 384
MAX_LOOKAHEAD = 800  # Pulls past the table. The time to build it grows as their square.
MAX_DISCOUNT = 0.999


class GittinsIndex(ArmAgent):
    """The best policy for discounted rewards, from uniform priors (Gittins, 1979).

    An arm's index is the sure reward per round at which retiring is just as good as pulling on.
    It is tabulated up to 200 pulls. Beyond, its lead over the posterior mean shrinks as 1 / N.
    """

    batched = True
    needs = "Bernoulli arms"

    def __init__(self, discount: float = 0.99) -> None:
        self.discount = checks.positive("discount", discount, MAX_DISCOUNT)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.reward_family == "bernoulli"

    def setup(self) -> None:
        super().setup()
        self._bonuses = bonus_table(self.discount)
        self.indices = self.table(0.5 + self._bonuses[0, 1])

    def act(self, obs: Observation) -> Action:
        return self.best(self.indices)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        posterior_mean = (1 + np.rint(mean * count)) / (count + 2)
        tabled = np.minimum(count, TABLE_PULLS)
        # A whole number within the table. Past it, a click rate may lie far between two columns.
        alpha = posterior_mean * (tabled + 2)
        row, column = np.intp(tabled), np.intp(alpha)
        left, right = self._bonuses[row, column], self._bonuses[row, column + 1]
        bonus = (left + (alpha - column) * (right - left)) * (tabled + 2) / (count + 2)
        self.indices.ravel()[cell] = posterior_mean + bonus


@lru_cache(maxsize=8)
def bonus_table(discount: float) -> Array:
    """The index less the posterior mean, at [pulls, 1 + successes], by backward induction.

    The index is the most discounted reward per discounted pull that any stopping rule earns. Each
    retirement rate gives one rule, and those near the index earn it almost exactly.
    """
    # Closest near 0 and 1, where the bonuses are smallest.
    rates = np.sin(np.linspace(0, np.pi / 2, RETIREMENT_RATES, dtype=np.float32)) ** 2
    depth = TABLE_PULLS + min(round(2 / (1 - discount)), MAX_LOOKAHEAD)
    bonuses = np.zeros((TABLE_PULLS + 1, TABLE_PULLS + 3))  # A mean of 0 or 1 is sure: no bonus.

    def means(pulls: int) -> Any:
        return (np.arange(1, pulls + 2, dtype=np.float32) / (pulls + 2))[:, None]

    # Both are discounted totals until retirement, at [successes, rate].
    time = (means(depth) > rates) / np.float32(1 - discount)
    reward = time * means(depth)
    for pulls in reversed(range(depth)):
        p = means(pulls)
        win, loss = discount * p, discount * (1 - p)
        reward = p + win * reward[1:] + loss * reward[:-1]
        time = 1 + win * time[1:] + loss * time[:-1]
        earned = reward / time
        if pulls <= TABLE_PULLS:
            bonuses[pulls, 1 : pulls + 2] = earned.max(axis=1) - p[:, 0]
        pulls_on = earned > rates
        reward *= pulls_on
        time *= pulls_on
    return bonuses
