"""A search at one cheap fidelity, ahead of the search at the target."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from banditarium.agents.gp.trend import Trend
from banditarium.agents.search.audition import FEWEST_TRIED, Audition
from banditarium.agents.search.fidelity_budget import FidelityBudget
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.agents.search.rungs import nearest_within
from banditarium.arrays import Action, Array, Observation, Point
from banditarium.spaces import box_actions
from banditarium.tasks import Encoding, Evaluation, Queries, Query, Schedule, Task
from banditarium.tasks.records import NO_FIDELITY

# All were tuned on the odd BBOB functions, with biased, shifted and unrelated fidelities.
SHARE = 0.3  # Of the budget. The rest must do at the target what the fidelity could not.
LEAST_LEFT = 0.5  # Where a clock, or a history, has used more than the plan foresaw.
LAST_JOBS = 1.25  # For each worker. Half of a short clock is too little for one at the target.
PER_AXIS, PER_TARGET, MOST = 25, 2, 500  # How many cheap evaluations that share should buy.
FIRST_CHECK, CHECK_GROWTH = 2.0, 2.0  # After the price of so many targets; then as the count grows.
LEAST_UNEXPLAINED = 0.03  # A few pairs can agree better than the functions do.


class Lesson(NamedTuple):
    """The cheap function's shape, and the share of the target's variance that it misses."""

    trend: Trend
    unexplained: float


class Scout:
    """Once a fidelity has passed an `Audition`, an agent searches there as if it were the target.

    Now and then that agent's best point is checked at the target. The search ends when a check
    brings no gain, since the fidelity's bias is then all that is left to climb.

    Args:
        earlier: Results from before the run. Their usual cheap fidelity is kept, if they have one.
    """

    def __init__(self, task: Task, agent: GPAgent, earlier: list[Evaluation]) -> None:
        assert task.fidelity is not None
        self._task, self.agent, rng = task, agent, agent.rng
        self._budget = FidelityBudget(task)
        total = self._budget.total
        fidelity = _usual_fidelity(earlier)
        if fidelity is None:
            wanted = min(max(PER_AXIS * (task.dim + 1), PER_TARGET * total), MOST)
            fidelity = nearest_within(task, SHARE * total / wanted)
        price = task.cost(fidelity) / task.cost()
        most_queries = task.horizon or task.fidelity.max_queries or math.inf
        self._size = int(min(SHARE * total / price, (1 - LEAST_LEFT) * most_queries, MOST))
        self._audition = Audition(task, fidelity, total, rng)
        agent.initial_points = self._audition.size
        schedule = Schedule(horizon=max(self._size, 1))
        encoding = Encoding(box_actions(task.dim), task.encoding.observation_space)
        cheap_task = replace(task, fidelity=None, schedule=schedule, encoding=encoding)
        agent.reset(cheap_task, int(rng.integers(2**63)))
        # It must be able to look at many more points than the target could, for the same price.
        self._is_over = total < 2 or self._size < 2 * max(self._audition.size, SHARE * total)
        self._size = int(min(self._size, self._audition.space))
        self._next_check = max(CHECK_GROWTH * self._audition.size, FIRST_CHECK / price)
        self._checked: Point | None = None
        self._best, self._has_let_down = -math.inf, False
        self._lesson: Lesson | None = None
        self._taught = 0
        for result in earlier:
            self.observe(result)

    def suggest(self, obs: Observation, running: Queries, left: float | None) -> Query | None:
        """None where the search at the target should choose. `left` is a share of the budget."""
        if self._is_over:
            return None
        audition, spare = self._audition, self._budget.spare(obs, running, LAST_JOBS)
        is_late = spare <= 0 or (left is not None and left < LEAST_LEFT)
        own = running.points[audition.is_own(running.fidelities)]
        started = self.agent.model.count + len(own)
        if is_late or self._has_let_down or (audition.passes and started >= self._size):
            self._is_over = True
            return self._check()
        if (query := audition.suggest(running)) or not audition.passes:
            return query
        if started >= self._next_check:
            self._next_check = CHECK_GROWTH * started
            if query := self._check():
                return query
        return Query(self.agent.suggest(Queries(own, self._task.dim)).point, audition.fidelity)

    def observe(self, result: Evaluation) -> None:
        self._budget.charge(result)
        self._audition.observe(result)
        if result.is_at_target:
            value = result.value if result.is_feasible else -math.inf
            if self._checked is not None and np.allclose(result.point, self._checked, atol=1e-6):
                self._has_let_down = value + 2 * self.agent.model.measured_noise <= self._best
            self._best = max(self._best, value)
        elif self._audition.is_own(result.fidelity):
            self.agent.observe(result._replace(fidelity=NO_FIDELITY))

    def recommend(self) -> Action | None:
        best = self.agent.recommend()
        return None if best is None else self._task.action(best)

    def lesson(self, points: Array) -> Lesson | None:
        """For a model of the target at these points. The same object, until more is known."""
        if not (self._audition.passes and len(points) and self.agent.model.sifted().successes):
            return None
        if self._taught != self.agent.model.count:
            unexplained = max(1 - self._audition.correlation**2, LEAST_UNEXPLAINED)
            self._lesson = Lesson(Trend.of(self.agent.model, points), unexplained)
            self._taught = self.agent.model.count
        return self._lesson

    def _check(self) -> Query | None:
        best = self.agent.recommend()
        query = None if best is None else self._audition.promote(np.asarray(best, float))
        if query:
            self._checked = query.point
        return query


def _usual_fidelity(results: list[Evaluation]) -> Array | None:
    counts = Counter(tuple(result.fidelity) for result in results if not result.is_at_target)
    usual = [fidelity for fidelity, count in counts.most_common(1) if count >= FEWEST_TRIED]
    return np.array(usual[0]) if usual else None
