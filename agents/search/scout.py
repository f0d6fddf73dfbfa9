"""A search at one cheap fidelity, ahead of the search at the target."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from banditarium.agents.gp.trend import BIAS, Trend
from banditarium.agents.search.allowance import Allowance
from banditarium.agents.search.audition import FEWEST_TRIED, Audition
from banditarium.agents.search.equal_searches import EqualSearches
from banditarium.agents.search.fidelity_budget import FidelityBudget
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.agents.search.rungs import nearest_within
from banditarium.agents.search.survey import Survey
from banditarium.arrays import Action, Array, Observation, Point
from banditarium.spaces import box_actions
from banditarium.tasks import Encoding, Evaluation, Queries, Query, Task
from banditarium.tasks.records import NO_FIDELITY

# All were tuned on the odd BBOB functions, with biased, shifted and unrelated fidelities.
SHARE = 0.3  # Of the budget. The rest must do at the target what the fidelity could not.
LEAST_LEFT = 0.5  # Where a clock, or a history, has used more than the plan foresaw.
LAST_JOBS = 1.25  # For each worker. Half of a short clock is too little for one at the target.
PER_AXIS, PER_TARGET, MOST = 25, 2, 500  # How many cheap evaluations that share should buy.
DEAREST_ON_A_CLOCK = 0.05  # Of the target's price, since the time may be far shorter than guessed.
MOST_SURVEYED = 2_000  # In all. Noise is then less of an error than the bias that it hides.
# For this last share of the budget, a bias that has not shown is given next to no variance, since a
# model with room for one fits the noise instead. Until then the target's search looks for it.
TRUSTING_SHARE, HIDDEN_BIAS = 0.25, 1e-4
SEARCH_PER_AXIS = 16  # Enough to climb one peak. With twice as many, it starts again.
FIRST_CHECK, CHECK_GROWTH = 2.0, 2.0  # After the price of so many targets; then as the count grows.


class Scout:
    """Once a fidelity has passed an `Audition`, an agent searches there as if it were the target.

    Now and then that agent's best point is checked at the target. The search ends when a check
    brings no gain, since the fidelity's bias is then all that is left to climb. Where noise hides
    that bias, a `Survey` follows.

    Args:
        agent: A shallow copy of the agent at the target, whose model it reads.
        earlier: Results from before the run. Their usual cheap fidelity is kept, if they have one.
    """

    def __init__(self, task: Task, agent: GPAgent, earlier: list[Evaluation]) -> None:
        self._task, self._target, rng = task, agent.model, agent.rng
        self._budget = FidelityBudget(task)
        total, allowance = self._budget.total, Allowance(task)
        fidelity = _usual_fidelity(earlier)
        if fidelity is None:
            wanted = min(max(PER_AXIS * (task.dim + 1), PER_TARGET * total), MOST)
            dearest = 1.0 if allowance.total else DEAREST_ON_A_CLOCK
            fidelity = nearest_within(task, min(SHARE * total / wanted, dearest))
        price = task.cost(fidelity) / task.cost()
        self._most = min((1 - LEAST_LEFT) * (allowance.most or math.inf), MOST_SURVEYED)
        self._size = int(min(SHARE * total / price, self._most, MOST))
        self._audition = Audition(task, fidelity, total, rng)
        agent.initial_points = self._audition.size
        encoding = Encoding(box_actions(task.dim), task.encoding.observation_space)
        cheap_task = replace(task, fidelity=None, encoding=encoding)
        searches = max(self._size // (SEARCH_PER_AXIS * (task.dim + 1)), 1)
        if self._audition.space < self._size**2:  # Blind searches would repeat each other's points.
            searches = 1
        self.search = EqualSearches(cheap_task, agent, self._size, searches)
        self._survey = Survey(self.search.pool, self._target)
        # It must be able to look at many more points than the target could, for the same price.
        self._is_over = total < 2 or self._size < 2 * max(self._audition.size, SHARE * total)
        self._size = int(min(self._size, self._audition.space))
        self._next_check = max(CHECK_GROWTH * self._audition.size, FIRST_CHECK / price)
        self._checked: Point | None = None
        self._best, self._has_let_down = -math.inf, False
        self._trend: Trend | None = None
        self._taught = 0, BIAS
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
        is_faithful = self._is_faithful()
        size = self._most if is_faithful else self._size
        if is_late or self._has_let_down or (audition.passes and started >= size):
            self._is_over = True
            return self._check()
        if (query := audition.suggest(running)) or not audition.passes:
            return query
        if started >= self._next_check:
            self._next_check = CHECK_GROWTH * started
            if query := self._check():
                return query
        has_searched = started >= self._size or (left is not None and left < 1 - SHARE)
        source = self._survey if is_faithful and has_searched else self.search
        return Query(source.suggest(own), audition.fidelity)

    def observe(self, result: Evaluation) -> None:
        self._budget.charge(result)
        self._audition.observe(result)
        if result.is_at_target:
            value = result.value if result.is_feasible else -math.inf
            if self._checked is not None and np.allclose(result.point, self._checked, atol=1e-6):
                is_letdown = value + 2 * self._survey.noise <= self._best
                self._has_let_down = is_letdown and not self.search.cut_short()
            self._best = max(self._best, value)
        elif self._audition.is_own(result.fidelity):
            self.search.observe(result._replace(fidelity=NO_FIDELITY))

    def recommend(self) -> Action | None:
        best = self.search.recommend()
        return None if best is None else self._task.action(best)

    def trend(self, left: float | None) -> Trend | None:
        """For the model of the target. The same object, until more is known."""
        points = self._target.sifted().rows.points
        if not (self._audition.passes and len(points) and self.search.model.sifted().successes):
            return None
        if self._target.measured_noise and not self._survey.target_is_as_noisy:
            return None  # The trend's own errors would outweigh the target's noise.
        is_late = left is not None and left < TRUSTING_SHARE
        is_trusted = is_late and self._is_faithful() and self._survey.target_is_as_noisy
        known = self.search.model.count, HIDDEN_BIAS if is_trusted else BIAS
        if self._taught != known:
            self._trend, self._taught = Trend.of(self.search.model, points, known[1]), known
        return self._trend

    def _is_faithful(self) -> bool:
        """A constrained top has no flanks to survey."""
        return self._audition.passes and not self._task.n_constraints and self._survey.is_faithful()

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
