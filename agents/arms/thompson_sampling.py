"""Thompson sampling on K arms."""

from typing import Any

import numpy as np

from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation

MOST_ROUNDS_AHEAD = 32
MOST_DRAWS_AHEAD = 8_192


class ThompsonSampling(ArmAgent):
    """Draw a mean for each arm from its posterior, and pull the highest (Thompson, 1933).

    With N pulls that sum to S, the posterior is conjugate to the task's reward family:

    Bernoulli, uniform prior:   Beta(1 + S, 1 + N - S)
    Poisson, Jeffreys' prior:   Gamma(1/2 + S, rate N)
    Gaussian, flat prior:       Normal(S / N, noise^2 / N)

    Any other rewards count as Gaussian, with the spread of all rewards so far as their noise.
    """

    batched = True

    def setup(self) -> None:
        super().setup()
        self._overall_mean: Any = 0.0
        self._overall_scatter: Any = 0.0
        self._is_spread_known = self.task.reward_family in ("bernoulli", "poisson")
        self._is_spread_known |= self.task.noise is not None
        # A pull changes one posterior only, so a single run draws for several rounds at once.
        self._ahead = max(min(MOST_DRAWS_AHEAD // self.task.n_arms, MOST_ROUNDS_AHEAD), 1)
        if self.task.runs or not self._is_spread_known:
            self._ahead = 1
        self._draws, self._unused = self.table(0.0), 0

    def act(self, obs: Observation) -> Action:
        if not self._unused:
            self._draws = self.sample(self.counts, self.means, (self._ahead, *self.means.shape))
            self._unused = self._ahead
        self._unused -= 1
        if self.task.reward_family == "bernoulli":
            return self.best(self._draws[self._unused])
        return self.best_untried_first(self._draws[self._unused])

    def sample(self, count: Any, mean: Any, size: int | tuple[int, ...]) -> Any:
        """Draws from the posterior of arms with so many pulls and such mean rewards."""
        if self.task.reward_family == "bernoulli":
            return self.rng.beta(1 + count * mean, 1 + count * (1 - mean), size)
        count = count + (count == 0)  # An untried arm is pulled first, whatever its draw.
        if self.task.reward_family == "poisson":
            return self.rng.standard_gamma(0.5 + count * mean, size) / count
        noise = self.task.noise
        if noise is None:  # While all rewards are equal, any spread will do.
            noise = (self._overall_scatter / max(self.received, 1)) ** 0.5 + (
                self._overall_scatter == 0
            )
        draws = self.rng.standard_normal(size)
        draws *= noise / np.sqrt(count)
        draws += mean
        return draws

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        if self._unused:
            self._draws[: self._unused, cell] = self.sample(float(count), float(mean), self._unused)
        if not self._is_spread_known:
            deviation = reward - self._overall_mean
            self._overall_mean += deviation / self.received
            self._overall_scatter += deviation * (reward - self._overall_mean)
