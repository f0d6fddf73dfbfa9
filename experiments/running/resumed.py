"""A search that takes up an earlier one, and repeats nothing."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from banditarium import seeding
from banditarium.arrays import Action
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query, Task
from banditarium.untried import fingerprint, untried_query


class Resumed(SearchAgent):
    """Tells an agent the earlier evaluations, and keeps it from asking for anything twice."""

    def __init__(self, agent: SearchAgent, earlier: EvaluationLog, may_repeat: bool) -> None:
        self._agent, self._earlier, self._may_repeat = agent, earlier, may_repeat

    def reset(self, task: Task, seed: int | None = None) -> None:
        # With the earlier run's seed, it would draw that run's random points again.
        count = len(self._earlier)
        self._agent.reset(task, seeding.derive(seeding.resolve(seed), count) if count else seed)
        super().reset(task, seed)

    def setup(self) -> None:
        task, earlier = self.task, self._earlier
        self._tried: set[bytes] = set()
        self._best: Evaluation | None = None
        columns = earlier.xs, earlier.zs, earlier.values.tolist(), earlier.constraints
        for x, z, value, constraints in zip(*columns, strict=True):
            fidelity = earlier.fidelities.natural(z) if task.fidelity else None
            returned = (value, constraints) if task.n_constraints else value
            result = task.evaluation(earlier.bounds.natural(x), returned, fidelity)
            self.observe(result)
            self._tried.add(self._mark(Query(result.point, result.fidelity)))

    def suggest(self, pending: Sequence[Query]) -> Query:
        self._agent.last_obs = self.last_obs
        if self._may_repeat:
            return self._agent.suggest(pending)
        query = untried_query(self._agent, pending, lambda query: self._mark(query) in self._tried)
        self._tried.add(self._mark(query))
        return query

    def observe(self, result: Evaluation) -> None:
        self._agent.observe(result)
        self.note_feasibility(result)
        is_best = self._best is None or result.value > self._best.value
        if is_best and result.is_at_target and result.is_feasible:
            self._best = result

    def recommend(self) -> Action | None:
        """Without noise the best value is no luck, and a model could only smooth it away."""
        if self._may_repeat or self._best is None:
            return self._agent.recommend()
        return self.best_feasible([self._best.point], [self._best.value])

    def __repr__(self) -> str:
        return repr(self._agent)

    def _mark(self, query: Query) -> bytes:
        mark = fingerprint(self._earlier.bounds, query.point)
        if query.fidelity is None or not len(query.fidelity):
            return mark
        return mark + fingerprint(self._earlier.fidelities, query.fidelity)


class UntilAllTried(gym.Wrapper[Any, Any, Any, Any]):
    """Ends a search with fidelities once the log has all `size` points at the target."""

    def __init__(self, env: gym.Env[Any, Any], log: EvaluationLog, size: float) -> None:
        super().__init__(env)
        self._log, self._size, self._next_look = log, size, size

    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = super().step(action)
        if len(self._log) >= self._next_look:  # A row adds one point at most.
            untried = self._size - len(self._log.tried_at_target())
            self._next_look, truncated = len(self._log) + untried, truncated or not untried
        return obs, reward, terminated, truncated, info
