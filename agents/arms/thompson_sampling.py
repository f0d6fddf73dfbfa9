"""Thompson sampling on K arms."""

from typing import Any

from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.arms.posteriors import Prior, checked_prior, posterior_for
from banditarium.agents.arms.screened_draws import draws_ahead
from banditarium.arrays import Action, Observation


class ThompsonSampling(ArmAgent):
    """Draw a mean for each arm from its posterior, and pull the highest (Thompson, 1933).

    Rewards         The prior's pair               By default
    Bernoulli       a Beta's (a, b)                (1, 1)
    Other bounded   weights on (top, bottom)       (1, 1)
    Poisson         a Gamma's (shape, rate)        Jeffreys', and untried arms come first
    Any others      a normal's (mean, deviation)   flat, and untried arms come first

    Args:
        prior: That pair. Each part is a number, or has one for each arm.
    """

    batched = True

    def __init__(self, prior: Prior | None = None) -> None:
        self.prior = checked_prior(prior)

    def setup(self) -> None:
        super().setup()
        self.posterior = posterior_for(self, self.prior)
        self._is_ready, self._ahead = self.posterior.is_proper, None
        if self.posterior.is_separable and not self.task.runs:
            self._ahead = draws_ahead(self.posterior, self.task.n_arms, self.rng)

    def act(self, obs: Observation) -> Action:
        self._is_ready = self._is_ready or bool(self.counts.all())
        if not self._is_ready:
            return self.untried()
        return self._ahead.highest() if self._ahead else self.best(self.posterior.draw())

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self.posterior.add(cell, reward)
        if self._ahead:
            self._ahead.renew(cell, reward)
