"""Getting a query from an agent that does not repeat an earlier one."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from banditarium.arrays import Point
from banditarium.search_agent import SearchAgent
from banditarium.search_space import SearchSpace
from banditarium.tasks import Query

ASKS = 2  # A design or a random rule moves on at once. A model insists, and each ask is slow.
DRAWS = 100  # Of random points. So many fail only where all but a few are tried.
MOST_VISITS = 10_000  # About a second's search, after which a finite space counts as used up.


def fingerprint(space: SearchSpace, point: Point) -> bytes:
    """Equal for points that are one evaluation, also after a trip through an action or a file."""
    as_action = space.snap(point).astype(np.float32)
    return (as_action.astype(np.float64).round(7) + 0.0).tobytes()  # Adding 0 turns -0.0 into 0.0.


def untried_query(
    agent: SearchAgent, pending: Sequence[Query], is_tried: Callable[[Query], bool]
) -> Query:
    """The agent's suggestion or, if it insists on a repeat, another point while there is one."""
    task = agent.task
    assert task.bounds is not None
    for _ in range(ASKS):
        query = task.query(task.action(*agent.suggest(pending)))
        if not is_tried(query):
            return query
        pending = [*pending, query]
    if task.safe_point is not None:  # Only the agent knows which other points are safe.
        return query
    if not task.bounds.is_discrete.all():  # The nearest other point would teach nothing.
        for _ in range(DRAWS):
            other = query._replace(point=task.bounds.snap(agent.rng.uniform(-1, 1, task.dim)))
            if not is_tried(other):
                return other
    query = _nearest(task.bounds, query, is_tried)
    if task.fidelity is not None and is_tried(query):  # A cheap fidelity can be used up first.
        dearer = _nearest(task.bounds, Query(query.point, np.ones(task.fidelity_dim)), is_tried)
        return query if is_tried(dearer) else dearer
    return query


def _nearest(space: SearchSpace, query: Query, is_tried: Callable[[Query], bool]) -> Query:
    """Breadth first, by changes of one discrete value."""
    if not is_tried(query):
        return query
    frontier, seen = deque([query.point]), {fingerprint(space, query.point)}
    while frontier and len(seen) < MOST_VISITS:
        for point in space.neighbours(frontier.popleft()):
            if (mark := fingerprint(space, point)) not in seen:
                if not is_tried(other := query._replace(point=point)):
                    return other
                seen.add(mark)
                frontier.append(point)
    return query
