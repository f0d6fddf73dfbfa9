"""How a multi-fidelity agent divides its budget. Costs here are shares of the target's."""

import math

import numpy as np

from banditarium.agents.gp.design import latin_hypercube
from banditarium.agents.search.allowance import Allowance
from banditarium.arrays import Array, Observation
from banditarium.tasks import Evaluation, Queries, Task

CANDIDATES = 128  # Finer steps of cost than this change no decision that matters.
DESIGN_SHARE = 0.1  # Enough for a first fit of the fidelities' lengthscales.
DESIGN_POINTS_PER_AXIS = 10  # The usual rule for a design, which bounds one that is nearly free.
RESERVED_SHARE, MOST_RESERVED = 0.15, 10  # A few tries, since the best cheap point may mislead.
JOBS_PER_WORKER = 30  # A guess for a clock, which does not say what it buys.
LAST_JOBS_PER_WORKER = 2  # One of them may be cut off by the deadline.


class FidelityBudget:
    """Only target queries count towards simple regret, so the last of the budget is kept for them.

    Attributes:
        total: How many target queries the whole budget buys, or a guess at it.
    """

    def __init__(self, task: Task) -> None:
        assert task.fidelity is not None
        self._task, self._part = task, task.fidelity
        self.total = Allowance(task).total or JOBS_PER_WORKER * task.workers
        self._spent = 0.0

    def design_size(self, costs: Array) -> int:
        """How many queries, at these costs in turn, a tenth of the budget buys; within bounds."""
        most = min(DESIGN_POINTS_PER_AXIS * self._task.dim, (self._task.horizon or 10**9) // 3)
        spent = np.resize(costs, most).cumsum()
        return max(int(np.count_nonzero(spent <= DESIGN_SHARE * self.total)), 2)

    def charge(self, result: Evaluation) -> None:
        if self._task.schedule.time_budget:
            self._spent += self._share(result.fidelity)

    def spare(
        self, obs: Observation, pending: Queries, last_jobs: float = LAST_JOBS_PER_WORKER
    ) -> float:
        """The most that a cheap query may cost now. `obs` is None before the first step.

        A clock keeps time for `last_jobs` at the target on each worker.
        """
        task, reserve = self._task, _reserve(self.total)
        if obs is None:
            return self.total - reserve
        fields = task.read(obs)
        if self._part.max_queries:
            if round(fields["queries_left"][0] * self._part.max_queries) <= reserve:
                return 0.0
            return task.target_queries_left(obs) - reserve
        if task.horizon and round(fields["jobs_left"][0] * task.horizon) <= reserve:
            return 0.0
        elapsed = 1 - fields["time_left"][0] if task.schedule.time_budget else 0.0
        if not elapsed:
            return math.inf
        # The workers' pace so far says what the clock buys. A running job is half done.
        under_way = sum(map(self._share, pending.fidelities)) / 2
        total = (self._spent + under_way) / elapsed
        kept = max(_reserve(total), last_jobs * task.workers)
        return float(total * (1 - elapsed) - under_way - kept)

    def _share(self, fidelity: Array) -> float:
        return self._part.cost(fidelity) / self._part.target_cost if len(fidelity) else 1.0


def cheaper_fidelities(task: Task, rng: np.random.Generator) -> tuple[Array, Array]:
    """Candidates below the target, cheapest first, and their costs."""
    assert task.fidelity is not None
    drawn = latin_hypercube(CANDIDATES, task.fidelity_dim, rng)
    drawn[0] = -1.0
    fidelities = np.array([task.fidelity.snap(z) for z in drawn])
    costs = np.array([task.fidelity.cost(z) for z in fidelities]) / task.cost()
    order = costs.argsort(kind="stable")[: np.count_nonzero(costs < 1)]
    return fidelities[order], costs[order]


def _reserve(total: float) -> int:
    return min(max(round(RESERVED_SHARE * total), 1), MOST_RESERVED)
