"""Workers on an event-driven, simulated clock."""

import heapq
from collections.abc import Iterator

from banditarium import seeding
from banditarium.envs.workers.base import Finished, Job, attempt, timed_out
from banditarium.envs.workers.durations import Durations
from banditarium.problem import Problem

# Times are compared up to rounding, so that ten jobs of 0.1 fit into 1.
ROUNDING = 1e-12


class SimulatedWorkers:
    """The clock jumps from one job's end to the next. Deciding takes no time."""

    def __init__(self, durations: Durations, deadline: float, job_timeout: float) -> None:
        self._durations, self._deadline, self._job_timeout = durations, deadline, job_timeout
        self.now = 0.0

    def begin(self, problem: Problem, seed: int) -> None:
        self._problem = problem
        self._durations.begin(seeding.stream(seed, "durations"))
        self._jobs: list[tuple[float, int, bool, Job]] = []  # A heap, by the time each ends.
        self.now = 0.0

    def clock(self) -> float:
        return self.now

    def submit(self, worker: int, job: Job) -> None:
        duration = self._durations(job.x) * job.share
        end = self.now + min(duration, self._job_timeout)
        if abs(end - self._deadline) <= ROUNDING * end:
            end = self._deadline
        heapq.heappush(self._jobs, (end, worker, duration > self._job_timeout, job))

    def collect(self, at_least: int) -> Iterator[Finished]:
        while self._jobs and (at_least > 0 or self._jobs[0][0] <= self.now):
            self.now = min(self._jobs[0][0], self._deadline)
            if self._jobs[0][0] > self._deadline:
                break
            _, worker, is_too_long, job = heapq.heappop(self._jobs)
            at_least -= 1
            if is_too_long:
                yield timed_out(worker, self.now, self._job_timeout)._replace(was_run=False)
            else:
                yield Finished(worker, self.now, *attempt(self._problem, job.x, job.z))

    def close(self) -> None:
        pass
