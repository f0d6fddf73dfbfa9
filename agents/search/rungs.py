"""Choosing fidelities by their cost."""

import math

import numpy as np

from banditarium.arrays import Array
from banditarium.tasks import Task

BISECTIONS = 25  # As fine as an action's float32.
WORTHWHILE_SAVING = 1.1  # A coordinate that saves less than this factor would only add bias.


def geometric_rungs(task: Task, factor: float, most: int) -> list[Array]:
    """The fidelities that cost about 1, 1/factor, 1/factor², ... of the target; cheapest first.

    They lie on the diagonal from the lowest corner to the target. There are fewer than `most`
    where the cost falls no further, or a discrete fidelity has too few values.
    """
    target = np.ones(task.fidelity_dim)
    rungs = [target]
    for depth in range(1, most):
        fidelity = _priced_between(task, -target, target, task.cost() / factor**depth)
        # A rung must earn its place: it is nearer to a whole step below the last than to none.
        if task.cost(fidelity) * math.sqrt(factor) < task.cost(rungs[0]):
            rungs.insert(0, fidelity)
    return rungs


def _priced_between(task: Task, below: Array, above: Array, cost: float) -> Array:
    """The fidelity on this line whose cost is nearest to this one, as a ratio."""
    assert task.fidelity is not None
    for _ in range(BISECTIONS):
        middle = (below + above) / 2
        below, above = (middle, above) if task.cost(middle) < cost else (below, middle)
    return task.fidelity.snap(min(below, above, key=lambda z: abs(math.log(task.cost(z) / cost))))


def nearest_within(task: Task, share: float) -> Array:
    """A fidelity near the target that costs this share of it, or else the cheapest found.

    One coordinate falls at a time, the one that saves most first: a simulation on a coarser grid is
    often all but exact, if nothing else is changed with it.
    """
    assert task.fidelity is not None
    fidelity = np.ones(task.fidelity_dim)
    for _ in range(task.fidelity_dim):
        lowered = np.where(np.eye(task.fidelity_dim), -1.0, fidelity)
        lowest = min(lowered, key=task.cost)
        if task.cost(lowest) * WORTHWHILE_SAVING > task.cost(fidelity):
            break
        if task.cost(lowest) <= share * task.cost():
            nearest = _priced_between(task, lowest, fidelity, share * task.cost())
            # Of a few levels, the nearest can be the target itself.
            return nearest if task.cost(nearest) < task.cost() else task.fidelity.snap(lowest)
        fidelity = lowest
    return task.fidelity.snap(fidelity)
