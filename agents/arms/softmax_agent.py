"""The base of the K-armed agents that draw an arm by its probability."""

from collections import deque

from banditarium.agents import weights
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Array, Observation


class SoftmaxAgent(ArmAgent):
    """A subclass replaces `probabilities` as it learns."""

    def setup(self) -> None:
        super().setup()
        self.probabilities = self.table(1 / self.task.n_arms)
        self._at_each_pull: deque[Array] = deque()

    def act(self, obs: Observation) -> Action:
        return weights.draw(self.probabilities, self.rng)

    def drawn_from(self) -> Array:
        """The probabilities at the pull whose reward has now come. Call it once in `learn`."""
        return self._at_each_pull.popleft() if self._at_each_pull else self.probabilities

    def _take_arrivals(self, action: Action, reward: float, next_obs: Observation) -> None:
        self._at_each_pull.append(self.probabilities)  # Rewards arrive in the order of the pulls.
        super()._take_arrivals(action, reward, next_obs)
