"""A ladder of fidelities whose costs grow by a constant factor."""

import math

import numpy as np

from banditarium.arrays import Array
from banditarium.tasks import Task

BISECTIONS = 25  # As fine as an action's float32.


def geometric_rungs(task: Task, factor: float, most: int) -> list[Array]:
    """The fidelities that cost about 1, 1/factor, 1/factor², ... of the target; cheapest first.

    They lie on the diagonal from the lowest corner to the target. There are fewer than `most`
    where the cost falls no further, or a discrete fidelity has too few values.
    """
    rungs = [np.ones(task.fidelity_dim)]
    for depth in range(1, most):
        fidelity = _priced_at(task, task.cost() / factor**depth)
        # A rung must earn its place: it is nearer to a whole step below the last than to none.
        if task.cost(fidelity) * math.sqrt(factor) < task.cost(rungs[0]):
            rungs.insert(0, fidelity)
    return rungs


def _priced_at(task: Task, cost: float) -> Array:
    """The fidelity on the diagonal whose cost is nearest to this one, as a ratio."""
    assert task.fidelity is not None
    below, above = -np.ones(task.fidelity_dim), np.ones(task.fidelity_dim)
    for _ in range(BISECTIONS):
        middle = (below + above) / 2
        below, above = (middle, above) if task.cost(middle) < cost else (below, middle)
    return task.fidelity.snap(min(below, above, key=lambda z: abs(math.log(task.cost(z) / cost))))
