"""Searches that begin with no data, in the middle of a run."""

from dataclasses import replace

import numpy as np

from banditarium.agent import own_copy
from banditarium.agents.gp.repeats import is_among
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array, Point
from banditarium.tasks import Evaluation, Queries, Schedule, Task
from banditarium.untried import fingerprint


class FreshStarts:
    """Copies of an agent search in turn, each blind to what those before it found.

    A search that has settled on a broad peak seldom leaves it for a higher, narrow one. A new one
    has a new chance.

    Attributes:
        current: The copy that searches now; None before the first.
    """

    def __init__(self, task: Task) -> None:
        assert task.bounds is not None
        self._task, self._bounds = task, task.bounds
        self.current: GPAgent | None = None
        self._results: dict[bytes, Evaluation] = {}
        self._told: set[bytes] = set()
        self._inherited = np.empty((0, task.dim))  # Jobs that earlier searches left running.

    def begin(self, agent: GPAgent, horizon: int | None, running: Array) -> None:
        self.current = blank_copy(agent, self._task, horizon)
        self._told, self._inherited = set(), running

    def suggest(self, running: Array) -> Point:
        """Where the copy asks for what an earlier one has tried, it is given that result."""
        assert self.current is not None
        while True:
            point = self.current.suggest(Queries(self.own(running), self._task.dim)).point
            key = fingerprint(self._bounds, point)
            if key in self._told or key not in self._results:
                return point
            self._told.add(key)
            self.current.observe(self._results[key])

    def observe(self, result: Evaluation) -> bool:
        """Whether the result belongs to the search under way."""
        key = fingerprint(self._bounds, result.point)
        self._results[key] = result
        is_own = len(self.own(result.point[None])) > 0
        if is_own and self.current:
            self._told.add(key)
            self.current.observe(result)
        return is_own

    def own(self, points: Array) -> Array:
        return points[~is_among(points, self._inherited)] if len(self._inherited) else points


def blank_copy(agent: GPAgent, task: Task, horizon: int | None) -> GPAgent:
    twin = own_copy(agent)
    twin.reset(replace(task, schedule=Schedule(horizon=horizon)), int(agent.rng.integers(2**63)))
    return twin
