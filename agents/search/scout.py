"""A search at one cheap fidelity, ahead of the search at the target."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from banditarium.agents.gp.trend import Trend
from banditarium.agents.search.allowance import Allowance
from banditarium.agents.search.audition import FEWEST_TRIED, Audition
from banditarium.agents.search.fidelity_budget import FidelityBudget
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.agents.search.restarts import Restarts
from banditarium.agents.search.rungs import nearest_within
from banditarium.arrays import Action, Array, Observation, Point
from banditarium.spaces import box_actions
from banditarium.tasks import Encoding, Evaluation, Queries, Query, Task
from banditarium.tasks.records import NO_FIDELITY

# All were tuned on the odd BBOB functions, with biased, shifted and unrelated fidelities.
SHARE = 0.3  # Of the budget. The rest must do at the target what the fidelity could not.
LEAST_LEFT = 0.5  # Where a clock, or a history, has used more than the plan foresaw.
LAST_JOBS = 1.25  # For each worker. Half of a short clock is too little for one at the target.
PER_AXIS, PER_TARGET, MOST = 25, 2, 500  # How many cheap evaluations that share should buy.
SEARCH_PER_AXIS = 16  # Enough to climb one peak. With twice as many, it starts again.
FIRST_CHECK, CHECK_GROWTH = 2.0, 2.0  # After the price of so many targets; then as the count grows.


class Scout:
    """Once a fidelity has passed an `Audition`, an agent searches there as if it were the target.

    Now and then that agent's best point is checked at the target. The search ends when a check
    brings no gain, since the fidelity's bias is then all that is left to climb.

    Args:
        earlier: Results from before the run. Their usual cheap fidelity is kept, if they have one.
    """

    def __init__(self, task: Task, agent: GPAgent, earlier: list[Evaluation]) -> None:
        self._task, rng = task, agent.rng
        self._budget = FidelityBudget(task)
        total = self._budget.total
        fidelity = _usual_fidelity(earlier)
        if fidelity is None:
            wanted = min(max(PER_AXIS * (task.dim + 1), PER_TARGET * total), MOST)
            fidelity = nearest_within(task, SHARE * total / wanted)
        price = task.cost(fidelity) / task.cost()
        most_queries = Allowance(task).most or math.inf
        self._size = int(min(SHARE * total / price, (1 - LEAST_LEFT) * most_queries, MOST))
        self._audition = Audition(task, fidelity, total, rng)
        agent.initial_points = self._audition.size
        encoding = Encoding(box_actions(task.dim), task.encoding.observation_space)
        cheap_task = replace(task, fidelity=None, encoding=encoding)
        searches = max(self._size // (SEARCH_PER_AXIS * (task.dim + 1)), 1)
        if self._audition.space < self._size**2:  # Blind searches would repeat each other's points.
            searches = 1
        self.search = Restarts(cheap_task, agent, self._size, searches)
        # It must be able to look at many more points than the target could, for the same price.
        self._is_over = total < 2 or self._size < 2 * max(self._audition.size, SHARE * total)
        self._size = int(min(self._size, self._audition.space))
        self._next_check = max(CHECK_GROWTH * self._audition.size, FIRST_CHECK / price)
        self._checked: Point | None = None
        self._best, self._has_let_down = -math.inf, False
        self._trend: Trend | None = None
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
        started = self.search.model.count + len(own)
        if is_late or self._has_let_down or (audition.passes and started >= self._size):
            self._is_over = True
            return self._check()
        if (query := audition.suggest(running)) or not audition.passes:
            return query
        if started >= self._next_check:
            self._next_check = CHECK_GROWTH * started
            if query := self._check():
                return query
        return Query(self.search.suggest(own), audition.fidelity)

    def observe(self, result: Evaluation) -> None:
        self._budget.charge(result)
        self._audition.observe(result)
        if result.is_at_target:
            value = result.value if result.is_feasible else -math.inf
            if self._checked is not None and np.allclose(result.point, self._checked, atol=1e-6):
                is_letdown = value + 2 * self.search.model.measured_noise <= self._best
                self._has_let_down = is_letdown and not self.search.restart()
            self._best = max(self._best, value)
        elif self._audition.is_own(result.fidelity):
            self.search.observe(result._replace(fidelity=NO_FIDELITY))

    def recommend(self) -> Action | None:
        best = self.search.recommend()
        return None if best is None else self._task.action(best)

    def trend(self, points: Array) -> Trend | None:
        """For a model of the target at these points. The same object, until more is known."""
        if not (self._audition.passes and len(points) and self.search.model.sifted().successes):
            return None
        if self._taught != self.search.model.count:
            self._trend = Trend.of(self.search.model, points)
            self._taught = self.search.model.count
        return self._trend

    def _check(self) -> Query | None:
        best = self.search.recommend()
        query = None if best is None else self._audition.promote(np.asarray(best, float))
        if query:
            self._checked = query.point
        return query


def _usual_fidelity(results: list[Evaluation]) -> Array | None:
    counts = Counter(tuple(result.fidelity) for result in results if not result.is_at_target)
    usual = [fidelity for fidelity, count in counts.most_common(1) if count >= FEWEST_TRIED]
    return np.array(usual[0]) if usual else None
