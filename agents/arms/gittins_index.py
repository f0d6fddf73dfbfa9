"""The Gittins index for Bernoulli arms."""

from functools import lru_cache
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

TABLE_PULLS = 200
RETIREMENT_RATES = 256
MAX_DISCOUNT = 0.999


class GittinsIndex(ArmAgent):
    """The best policy for discounted rewards, from uniform priors (Gittins, 1979).

    An arm's index is the sure reward per round at which retiring is just as good as pulling on.
    It is tabulated up to 200 pulls. Beyond, its lead over the posterior mean shrinks as 1 / N.
    """

    batched = True

    def __init__(self, discount: float = 0.99) -> None:
        self.discount = checks.positive("discount", discount, MAX_DISCOUNT)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.reward_family == "bernoulli"

    def setup(self) -> None:
        super().setup()
        self._bonuses = bonus_table(self.discount)
        self.indices = self.table(0.5 + self._bonuses[0, 0])

    def act(self, obs: Observation) -> Action:
        return self.best(self.indices)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        tabled = np.minimum(count, TABLE_PULLS)
        bonus = self._bonuses[np.intp(tabled), np.intp(mean * tabled + 0.5)]
        self.indices.ravel()[cell] = (1 + np.rint(mean * count) + bonus * (tabled + 2)) / (
            count + 2
        )


@lru_cache(maxsize=8)
def bonus_table(discount: float) -> Array:
    """The index less the posterior mean, at [pulls, successes], by backward induction."""
    rates = np.linspace(0, 1, RETIREMENT_RATES + 1, dtype=np.float32)
    depth = TABLE_PULLS + min(round(2 / (1 - discount)), 800)
    bonuses = np.zeros((TABLE_PULLS + 1, TABLE_PULLS + 1))

    def means(pulls: int) -> Any:
        return (np.arange(1, pulls + 2, dtype=np.float32) / (pulls + 2))[:, None]

    # advantage[successes, rate]: what the option to pull on adds to retiring at that rate.
    advantage = np.maximum(means(depth) - rates, 0) / (1 - discount)
    for pulls in reversed(range(depth)):
        p = means(pulls)
        pulling = p - rates + discount * (advantage[:-1] + p * np.diff(advantage, axis=0))
        advantage = np.maximum(pulling, 0)
        if pulls <= TABLE_PULLS:
            # The index is the rate at which `pulling` crosses zero.
            rows, below = np.arange(pulls + 1), (pulling[:, :-1] > 0).sum(axis=1) - 1
            before, after = pulling[rows, below], pulling[rows, below + 1]
            index = (below + before / (before - after)) / RETIREMENT_RATES
            bonuses[pulls, : pulls + 1] = index - p[:, 0]
    return bonuses
