"""How much of a run is left, whichever of its limits is nearest."""

from banditarium.arrays import Observation
from banditarium.tasks import Evaluation, Queries, Task


class Allowance:
    """Counts every result against the task's limits on evaluations, cost and time.

    Attributes:
        total: How many evaluations at the target the run allows; None where only a clock ends it.
        most: How many it allows at any price; None where they are not counted.
        rewards_thrift: Whether there are fidelities, and a cheap one leaves more of the run.
    """

    def __init__(self, task: Task) -> None:
        self._task, part = task, task.fidelity
        self._budget = part.budget if part else None
        self.most = task.horizon or (part.max_queries if part else None)
        limits = [self.most, self._budget and self._budget / task.cost()]
        self.total: float | None = min(filter(None, limits), default=None)
        self.rewards_thrift = bool(part and (part.budget or task.schedule.time_budget))
        self._count, self._spent = 0, 0.0

    def charge(self, result: Evaluation) -> None:
        self._count += 1
        if self._budget:
            self._spent += self._task.cost(None if result.is_at_target else result.fidelity)

    def share_left(self, obs: Observation, running: Queries) -> float | None:
        """None with no limit. `obs` is None before the first step."""
        task, shares = self._task, []
        if self.most:
            shares.append(1 - (self._count + len(running)) / self.most)
        if self._budget:
            under_way = sum(map(task.cost, running.fidelities))
            shares.append(1 - (self._spent + under_way) / self._budget)
        if task.schedule.time_budget and obs is not None:
            shares.append(float(task.read(obs)["time_left"][0]))
        return min(shares, default=None)
