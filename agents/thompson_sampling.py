"""Thompson sampling on K arms."""

from typing import Any

import numpy as np

from banditarium.agents.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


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
        self._shapes = np.stack([self.table(1.0), self.table(1.0)])  # 1 + S and 1 + N - S
        self._errors = self.table(0.0)  # 1 / sqrt(N)
        self._overall_mean: Any = 0.0
        self._overall_scatter: Any = 0.0

    def act(self, obs: Observation) -> Action:
        if self.task.reward_family == "bernoulli":
            return self.best(self.sample())
        return self.best_untried_first(self.sample())

    def sample(self) -> Any:
        """One draw of every arm's mean."""
        if self.task.reward_family == "bernoulli":
            wins, losses = self.rng.standard_gamma(self._shapes)  # Faster than rng.beta.
            return np.divide(wins, wins + losses)
        if self.task.reward_family == "poisson":
            return self.rng.standard_gamma(self._shapes[0] - 0.5) * self._errors**2
        noise = self.task.noise
        if noise is None:  # While all rewards are equal, any spread will do.
            noise = np.sqrt(self._overall_scatter / max(self.t, 1)) + (self._overall_scatter == 0)
        draws = self.rng.standard_normal(self.means.shape)
        draws *= self._errors
        draws *= noise
        draws += self.means
        return draws

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        if self.task.reward_family != "bernoulli":
            self._errors.ravel()[cell] = count**-0.5
        if self.task.reward_family in ("bernoulli", "poisson"):
            shapes = self._shapes.ravel()
            shapes[cell] += reward
            shapes[cell + self.means.size] += 1 - reward
        elif self.task.noise is None:
            deviation = reward - self._overall_mean
            self._overall_mean += deviation / self.t
            self._overall_scatter += deviation * (reward - self._overall_mean)
