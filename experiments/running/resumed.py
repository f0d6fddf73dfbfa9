"""An agent that takes up an earlier search."""

from collections.abc import Sequence

from banditarium import seeding
from banditarium.arrays import Action
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query
from banditarium.untried import fingerprint, untried_query


class Resumed(SearchAgent):
    """Tells an agent the earlier evaluations, and keeps it from asking for anything twice."""

    def __init__(self, agent: SearchAgent, earlier: EvaluationLog) -> None:
        self._agent, self._earlier = agent, earlier

    def setup(self) -> None:
        task, earlier = self.task, self._earlier
        # With the earlier run's seed, it would draw that run's random points again.
        self._agent.reset(task, seeding.derive(int(self.rng.integers(2**63)), len(earlier)))
        self._tried: set[bytes] = set()
        columns = earlier.xs, earlier.zs, earlier.values.tolist(), earlier.constraints
        for x, z, value, constraints in zip(*columns, strict=True):
            fidelity = earlier.fidelities.natural(z) if task.fidelity else None
            returned = (value, constraints) if task.n_constraints else value
            result = task.evaluation(earlier.bounds.natural(x), returned, fidelity)
            self._agent.observe(result)
            self._tried.add(self._mark(Query(result.point, result.fidelity)))

    def suggest(self, pending: Sequence[Query]) -> Query:
        self._agent.last_obs = self.last_obs
        query = untried_query(self._agent, pending, lambda query: self._mark(query) in self._tried)
        self._tried.add(self._mark(query))
        return query

    def observe(self, result: Evaluation) -> None:
        self._agent.observe(result)

    def recommend(self) -> Action | None:
        return self._agent.recommend()

    def __repr__(self) -> str:
        return repr(self._agent)

    def _mark(self, query: Query) -> bytes:
        mark = fingerprint(self._earlier.bounds, query.point)
        if query.fidelity is None or not len(query.fidelity):
            return mark
        return mark + fingerprint(self._earlier.fidelities, query.fidelity)
