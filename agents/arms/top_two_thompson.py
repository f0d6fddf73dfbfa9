"""Top-two Thompson sampling."""

from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.posteriors import Prior, checked_prior, posterior_for
from banditarium.agents.arms.stopping import StoppingAgent
from banditarium.arrays import Action


class TopTwoThompson(StoppingAgent):
    """Find the best arm in few pulls: play a leader or its closest challenger (Russo, 2016).

    The leader is Thompson sampling's choice. The challenger is the arm against which it has the
    least evidence (T3C; Shang et al., 2020). `StoppingAgent` says when it stops.

    Args:
        beta: The chance of playing the leader.
        prior: As for `ThompsonSampling`. The stopping rule does not use it.
    """

    batched = True

    def __init__(
        self, delta: float = 0.05, *, beta: float = 0.5, prior: Prior | None = None
    ) -> None:
        super().__init__(delta)
        self.beta, self.prior = checks.number("beta", beta, 0, 1), checked_prior(prior)

    def setup(self) -> None:
        super().setup()
        self.posterior = posterior_for(self, self.prior)

    def explore(self) -> Action:
        leader = self.best(self.posterior.draw())
        challenger = self.best(-self.evidence_for(leader))
        return np.where(self.rng.random(self._size) < self.beta, leader, challenger)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        super().learn(cell, reward, count, mean)
        self.posterior.add(cell, reward)
