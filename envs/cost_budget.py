"""A budget of cost, which ends an episode once it cannot pay for a target query."""

import math
from dataclasses import replace

import numpy as np

from banditarium import checks
from banditarium.arrays import Observation
from banditarium.envs.base import MAX_HORIZON
from banditarium.tasks import Fidelity
from banditarium.tasks.fidelity import COST_TOLERANCE

DEFAULT_TARGET_QUERIES = 30
QUERIES_PER_TARGET_QUERY = 100  # So that an episode of nearly free queries ends too.


class CostBudget:
    """What one episode has been charged, against the budget of a task's fidelity part."""

    def __init__(self, fidelity: Fidelity) -> None:
        self._total, self._max_queries = fidelity.budget or 0.0, fidelity.max_queries or 0
        self._target_cost = fidelity.target_cost
        self._charged, self._queries = 0.0, 0

    def charge(self, cost: float) -> None:
        self._charged += cost
        self._queries += 1

    @property
    def spent(self) -> float:
        return min(self._charged, self._total)  # The sum can pass the budget by rounding.

    @property
    def is_used_up(self) -> bool:
        can_pay = affords(self._total, self._charged + self._target_cost)
        return self._queries >= self._max_queries or not can_pay

    def fields(self) -> Observation:
        return {
            "budget_left": np.array([1 - self.spent / self._total]),
            "queries_left": np.array([max(1 - self._queries / self._max_queries, 0.0)]),
        }


def affords(budget: float, total: float) -> bool:
    return total <= budget * (1 + COST_TOLERANCE)


def with_budget(fidelity: Fidelity, budget: float | None, max_queries: int | None) -> Fidelity:
    target_cost = fidelity.target_cost
    if budget is None:
        budget = DEFAULT_TARGET_QUERIES * target_cost
    if not affords(checks.positive("budget", budget, MAX_HORIZON * target_cost), target_cost):
        raise checks.refusal("budget", budget, f"enough for one target query, {target_cost}")
    if max_queries is None:
        target_queries = math.floor(budget * (1 + COST_TOLERANCE) / target_cost)
        max_queries = QUERIES_PER_TARGET_QUERY * target_queries
    max_queries = checks.integer("max_queries", max_queries)
    return replace(fidelity, budget=float(budget), max_queries=max_queries)
