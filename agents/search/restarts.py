"""A long search as several short ones."""

import copy
from dataclasses import replace

import numpy as np

from banditarium.agents.gp.repeats import is_among
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Action, Array, Point
from banditarium.tasks import Evaluation, Queries, Schedule, Task


class Restarts:
    """Copies of an agent search in turn, each blind to what those before it found.

    A search that has settled on a broad peak seldom leaves it for a higher, narrow one. A new one
    has a new chance.

    Attributes:
        pool: A copy that has the results of all.
        model: Its GP.
    """

    def __init__(self, task: Task, agent: GPAgent, size: int, count: int) -> None:
        self._length, self._left = max(size // count, 1), count - 1
        self._task = replace(task, schedule=Schedule(horizon=self._length))
        self.pool = self._current = self._copy_of(agent)
        if count > 1:
            self._current = self._copy_of(self.pool)
        self.model = self.pool.model
        self._asked: Array | None = None  # The first search takes every result.

    def suggest(self, running: Array) -> Point:
        if self._current.model.count + len(self._own(running)) >= self._length:
            self.restart()
        point = self._current.suggest(Queries(self._own(running), self._task.dim)).point
        if self._asked is not None:
            self._asked = np.vstack([self._asked, self._task.query(self._task.action(point)).point])
        return point

    def observe(self, result: Evaluation) -> None:
        self.pool.observe(result)
        if self._current is not self.pool and len(self._own(result.point[None])):
            self._current.observe(result)

    def recommend(self) -> Action | None:
        return self.pool.recommend()

    def restart(self) -> bool:
        """Whether there was a search left to begin."""
        if not self._left:
            return False
        self._current, self._asked = self._copy_of(self._current), np.empty((0, self._task.dim))
        self._left -= 1
        return True

    def _own(self, points: Array) -> Array:
        return points if self._asked is None else points[is_among(points, self._asked)]

    def _copy_of(self, agent: GPAgent) -> GPAgent:
        twin = copy.copy(agent)
        twin.reset(self._task, int(agent.rng.integers(2**63)))
        return twin
