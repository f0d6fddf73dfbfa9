"""The gradient bandit."""

from typing import Any

from banditarium import checks
from banditarium.agents import weights
from banditarium.agents.arms.softmax_agent import SoftmaxAgent
from banditarium.arrays import Action


class GradientBandit(SoftmaxAgent):
    """Climb the expected reward in a softmax over preferences (Sutton and Barto, section 2.8).

    H(a) <- H(a) + step_size * (reward - baseline) * (1[a was pulled] - pi(a))

    Args:
        baseline: Use the mean of all rewards so far, this one included; otherwise 0.
    """

    batched = True

    def __init__(self, step_size: float = 0.1, *, baseline: bool = True) -> None:
        self.step_size = checks.positive("step_size", step_size)
        self.baseline = checks.flag("baseline", baseline)

    def setup(self) -> None:
        super().setup()
        self.preferences = self.table(0.0)
        self._mean_reward: Any = 0.0

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        if self.baseline:
            self._mean_reward += (reward - self._mean_reward) / self.received
        step = self.step_size * (reward - self._mean_reward)
        self.preferences -= step * self.drawn_from()
        self.preferences.ravel()[cell] += step
        self.probabilities = weights.softmax(self.preferences)

    def recommend(self) -> Action:
        return self.preferences.argmax(axis=0)
