"""What an agent sees of the workers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

from banditarium import spaces
from banditarium.arrays import Action, Array, Indices, Observation
from banditarium.tasks import Constraints, Encoding, Evaluation, Fidelity, Queries, Schedule, Task
from banditarium.tasks.encoding import no_step_error
from banditarium.tasks.records import NO_CONSTRAINTS


@dataclass(frozen=True, eq=False)
class WorkerEncoding(Encoding):
    """The observation has a slot for each worker. A step brings back none, one or many results."""

    @classmethod
    def of(
        cls,
        schedule: Schedule,
        dim: int,
        fidelity: Fidelity | None,
        constraints: Constraints | None,
    ) -> Self:
        workers, fidelity_dim = schedule.workers, len(fidelity.ranges) if fidelity else 0
        fields = Dict(
            worker=Discrete(workers),
            busy=MultiBinary(workers),
            finished=MultiBinary(workers),
            failed=MultiBinary(workers),
            value=spaces.numbers(workers),
            points=spaces.numbers(workers * dim, -1, 1),
        )
        if fidelity_dim:
            fields["fidelities"] = spaces.numbers(workers * fidelity_dim, -1, 1)
        if constraints:
            fields["constraints"] = spaces.numbers(workers * constraints.count)
        if fidelity and fidelity.budget:
            fields["budget_left"], fields["queries_left"] = spaces.fraction(), spaces.fraction()
        if schedule.time_budget:
            fields["time_left"] = spaces.fraction()
        if schedule.horizon:
            fields["jobs_left"] = spaces.fraction()
        return cls(spaces.box_actions(dim + fidelity_dim), fields)

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        (finished,) = next_obs["finished"].nonzero()
        if not len(finished) and not next_obs["busy"].any():
            raise no_step_error()
        values, failed, dim, count = (
            next_obs["value"],
            next_obs["failed"],
            task.dim,
            task.n_constraints,
        )
        constraints = next_obs["constraints"].reshape(-1, count) if count else NO_CONSTRAINTS
        return [
            Evaluation(
                row[:dim],
                float(values[i]),
                row[dim:],
                bool(failed[i]),
                constraints[i].copy() if count else constraints,
            )
            for i, row in zip(finished.tolist(), _inputs(task, next_obs, finished), strict=True)
        ]

    def running(self, task: Task, obs: Observation) -> Queries:
        return Queries(_inputs(task, obs, obs["busy"].nonzero()[0]), task.dim)


def _inputs(task: Task, obs: Observation, workers: Indices) -> Array:
    """These workers' points, each followed by its fidelity."""
    points: Array = obs["points"].reshape(task.workers, -1).take(workers, axis=0)
    if not task.fidelity_dim:
        return points
    return np.hstack([points, obs["fidelities"].reshape(task.workers, -1)[workers]])
