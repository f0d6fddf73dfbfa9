"""The task of maximising a function with several evaluations running at once."""

from dataclasses import dataclass
from typing import ClassVar

from banditarium.arrays import Action, Array, Observation
from banditarium.tasks.base import Evaluation
from banditarium.tasks.box import BoxTask


@dataclass(frozen=True, kw_only=True, eq=False)
class WorkerTask(BoxTask):
    """A multi-worker bandit. A step brings back none, one or many results; `budget` is time."""

    family: ClassVar[str] = "multi-worker"

    budget: float
    synchronous: bool

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        points, values, failed = self._points(next_obs), next_obs["value"], next_obs["failed"]
        return [
            Evaluation(points[worker].copy(), float(values[worker]), failed=bool(failed[worker]))
            for worker in next_obs["finished"].nonzero()[0]
        ]

    def pending(self, obs: Observation) -> Array:
        running: Array = self._points(obs)[obs["busy"].nonzero()[0]]
        return running

    def _points(self, obs: Observation) -> Array:
        points: Array = obs["points"].reshape(self.workers, self.dim)
        return points
