"""The encoding of a wrapped environment: the inner one, seen through the wrapper's spaces."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from banditarium.arrays import Action, Observation
from banditarium.tasks import Encoding, Evaluation, Queries, Query, Task


@dataclass(frozen=True, eq=False)
class Layer(Encoding):
    """It holds the inner encoding and not the wrapper, so a task has no path to the environment."""

    inner: Encoding

    def inner_action(self, action: Action) -> Action:
        return action

    def inner_observation(self, obs: Observation) -> Observation:
        return obs

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        return self.inner.action(task, point, fidelity)

    def query(self, task: Task, action: Action) -> Query:
        return self.inner.query(task, self.inner_action(action))

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        action, next_obs = self.inner_action(action), self.inner_observation(next_obs)
        return self.inner.evaluations(task, action, reward, next_obs)

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        return self.inner.arms_pulled(self.inner_action(action), self.inner_observation(next_obs))

    def running(self, task: Task, obs: Observation) -> Queries:
        return self.inner.running(task, self.inner_observation(obs))

    def read(self, obs: Observation) -> Observation:
        return self.inner.read(self.inner_observation(obs))

    def shows(self, name: str) -> bool:
        return self.inner.shows(name)
