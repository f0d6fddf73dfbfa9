"""How a multi-fidelity agent divides its budget. Costs here are shares of the target's."""

import numpy as np

from banditarium.arrays import Array, Observation
from banditarium.tasks import FidelityTask

DESIGN_SHARE = 0.1
DESIGN_POINTS_PER_AXIS = 10
RESERVED_SHARE = 0.15
MOST_RESERVED = 10


def cheap_design_size(task: FidelityTask, costs: Array) -> int:
    """How many queries, at these costs in turn, a tenth of the budget buys; within bounds."""
    spent = np.resize(costs, DESIGN_POINTS_PER_AXIS * task.dim).cumsum()
    return max(int(np.count_nonzero(spent <= DESIGN_SHARE * task.budget / task.cost())), 2)


def spare_cost(task: FidelityTask, obs: Observation) -> float:
    """The most that a cheap query may cost now.

    Only target queries count towards simple regret, so the last of the budget is kept for them.
    """
    reserve = min(max(round(RESERVED_SHARE * task.budget / task.cost()), 1), MOST_RESERVED)
    if round(obs["queries_left"][0] * task.max_queries) <= reserve:
        return 0.0
    return task.target_queries_left(obs) - reserve
