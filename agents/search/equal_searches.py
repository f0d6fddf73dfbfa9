"""A search of a known length, as several short ones."""

import numpy as np

from banditarium.agents.search.fresh_starts import FreshStarts, blank_copy
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Action, Array, Point
from banditarium.tasks import Evaluation, Queries, Task


class EqualSearches:
    """Shares `size` evaluations among `count` fresh starts of an agent.

    Attributes:
        pool: A copy that has the results of all.
        model: Its GP.
    """

    def __init__(self, task: Task, agent: GPAgent, size: int, count: int) -> None:
        self._length, self._left = max(size // count, 1), count - 1
        self.pool = blank_copy(agent, task, self._length)
        self.model = self.pool.model
        self._starts, self._is_cut_short = FreshStarts(task), False
        if count > 1:
            self._starts.begin(self.pool, self._length, np.empty((0, task.dim)))

    def suggest(self, running: Array) -> Point:
        starts = self._starts
        if starts.current is None:
            return self.pool.suggest(Queries(running, self.pool.task.dim)).point
        is_full = starts.current.model.count + len(starts.own(running)) >= self._length
        if self._left and (is_full or self._is_cut_short):
            starts.begin(starts.current, self._length, running)
            self._left, self._is_cut_short = self._left - 1, False
        return starts.suggest(running)

    def observe(self, result: Evaluation) -> None:
        self.pool.observe(result)
        self._starts.observe(result)

    def recommend(self) -> Action | None:
        return self.pool.recommend()

    def cut_short(self) -> bool:
        """End the search under way. Whether another is left to begin."""
        self._is_cut_short = True
        return self._left > 0
