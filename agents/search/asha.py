"""Asynchronous successive halving."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditarium import checks
from banditarium.agents.gp.repeats import value_counts
from banditarium.agents.search.rungs import geometric_rungs
from banditarium.arrays import Action, Array, Point
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query, Task
from banditarium.untried import DRAWS, fingerprint

USUAL_RUNGS = 5  # With eta = 3, from 1 epoch to 81. Less training than that seldom ranks well.
MAX_RUNGS = 64


class Entry(NamedTuple):
    """A result on a rung. `loss` is the value negated, and infinite unless it is feasible."""

    loss: float
    point: Point
    mark: bytes


class ASHA(SearchAgent):
    """Asynchronous successive halving (Li et al., 2020): the best few earn a dearer fidelity.

    Each rung costs eta times the one below, and the top one is the target. From the top down, look
    for a point among the best floor(n / eta) of a rung's n results that has not been promoted, and
    play it on the next rung. If there is none, play a random point on the lowest. Once a finite
    space has no new point left, the others are promoted too, the best first.

    A promotion pays the whole cost of its rung, since an objective keeps no checkpoints. A failure
    or an infeasible result counts towards n, and is never promoted.

    Args:
        eta: The factor between rungs.
        rungs: The most rungs. By default 5, or fewer if half of the budget could not then bring a
            point to the target.

    Attributes:
        fidelities: Of the rungs, cheapest first. Set by `reset`.
    """

    needs = "fidelities"

    def __init__(self, eta: float = 3, *, rungs: int | None = None) -> None:
        self.eta = checks.number("eta", eta, low=2, high=1_000)
        self.rungs = None if rungs is None else checks.integer("rungs", rungs, high=MAX_RUNGS)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.fidelity is not None

    def setup(self) -> None:
        self.fidelities = geometric_rungs(self.task, self.eta, self.rungs or USUAL_RUNGS)
        while self.rungs is None and len(self.fidelities) > 1 and not self._reaches_the_target():
            del self.fidelities[0]
        self._log_costs = np.log([self.task.cost(fidelity) for fidelity in self.fidelities])
        self._results: list[list[Entry]] = [[] for _ in self.fidelities]  # The best first.
        self._highest: dict[bytes, int] = {}  # The highest rung on which each point has started.
        self._entered: set[tuple[int, bytes]] = set()
        assert self.task.bounds is not None
        self._size = math.prod(value_counts(self.task.bounds))

    def suggest(self, pending: Sequence[Query]) -> Query:
        for point, fidelity in pending:
            self._start(self._mark(point), self._rung_of(fidelity))
        if query := self._promotion(self.eta):
            return query
        if (new := self._new_point()) is not None:
            return Query(new, self.fidelities[0])
        return self._promotion(1) or Query(
            self.rng.uniform(-1, 1, self.task.dim), self.fidelities[-1]
        )

    def observe(self, result: Evaluation) -> None:
        if len(self.fidelities) == 1 and not result.is_at_target:
            return  # It has no rung, and must not pass for the target's.
        self.note_feasibility(result)
        rung = self._rung_of(result.fidelity)
        loss = -result.value if result.is_feasible else math.inf
        entry = Entry(loss, result.point, self._mark(result.point))
        if (rung, entry.mark) in self._entered:  # Copies would crowd others out of the best few.
            self._results[rung] = [e for e in self._results[rung] if e.mark != entry.mark]
        self._entered.add((rung, entry.mark))
        bisect.insort(self._results[rung], entry, key=lambda entry: entry.loss)
        self._start(entry.mark, rung)

    def recommend(self) -> Action | None:
        """The best point on the highest rung that has a value. With constraints, the top one."""
        for results in reversed(self._results):
            if results and results[0].loss < math.inf:
                return self.best_feasible([results[0].point], [0])
        return None

    def _promotion(self, eta: float) -> Query | None:
        for rung in reversed(range(len(self.fidelities) - 1)):
            results = self._results[rung]
            for entry in results[: int(len(results) / eta)]:
                if self._highest[entry.mark] == rung and entry.loss < math.inf:
                    self._start(entry.mark, rung + 1)
                    return Query(entry.point, self.fidelities[rung + 1])
        return None

    def _new_point(self) -> Point | None:
        for _ in range(DRAWS if len(self._highest) < self._size else 0):
            point = self.rng.uniform(-1, 1, self.task.dim)
            if self._mark(point) not in self._highest:
                return point
        return None

    def _start(self, mark: bytes, rung: int) -> None:
        self._highest[mark] = max(rung, self._highest.get(mark, 0))

    def _mark(self, point: Point) -> bytes:
        assert self.task.bounds is not None
        return fingerprint(self.task.bounds, point)

    def _rung_of(self, fidelity: Array | None) -> int:
        """A result from elsewhere joins the rung nearest in cost. The top is the target's alone."""
        top = len(self.fidelities) - 1
        if fidelity is None or np.min(fidelity, initial=1) == 1:
            return top
        gaps = abs(self._log_costs[: top or 1] - math.log(self.task.cost(fidelity)))
        return int(gaps.argmin())

    def _reaches_the_target(self) -> bool:
        """Whether the jobs that lead to a first result at the target fit in half of the budget."""
        task, part = self.task, self.task.fidelity
        assert part is not None
        jobs = self.eta ** np.arange(len(self.fidelities))[::-1]
        cost = jobs @ [task.cost(fidelity) for fidelity in self.fidelities]
        most_jobs = task.horizon or part.max_queries or math.inf
        return bool(2 * jobs.sum() <= most_jobs and 2 * cost <= (part.budget or math.inf))
