"""Real workers, on the wall clock."""

import math
import queue
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import lru_cache, partial

import cloudpickle

from banditarium.arrays import Array
from banditarium.envs.workers.base import Attempt, Finished, Job, attempt, timed_out
from banditarium.envs.workers.executors import Executors, packed
from banditarium.problem import Problem

TIMEOUT_CHECK = 0.05  # Seconds between looks for overdue jobs. A job's end wakes us at once.


@dataclass
class Submission:
    worker: int
    work: Job
    is_retry: bool
    started: float = math.inf
    future: Future[Attempt] = field(init=False)


class RealWorkers:
    """Times are seconds since the workers were ready."""

    def __init__(self, executors: Executors, deadline: float, job_timeout: float) -> None:
        self._executors, self._deadline, self._job_timeout = executors, deadline, job_timeout
        self._running: dict[int, Submission] = {}
        self.now = 0.0

    def begin(self, problem: Problem, seed: int) -> None:
        self._stop_jobs()
        self._payload = packed(problem)
        self._executors.prepare(partial(_warm_up, self._payload))
        self._ended: queue.SimpleQueue[tuple[Submission, float]] = queue.SimpleQueue()
        self._suspects: list[Submission] = []
        self._origin, self.now = time.monotonic(), 0.0

    def submit(self, worker: int, job: Job, is_retry: bool = False) -> None:
        submission = Submission(worker, job, is_retry)

        def start_its_clock() -> None:
            submission.started = self.clock()

        # The token keeps Dask from merging two jobs at the same point.
        work = partial(_run, self._payload, job.x, job.z, uuid.uuid4().hex)
        future = submission.future = self._executors.submit(worker, work, start_its_clock)
        self._running[worker] = submission
        # Stamped as it ends, so that it counts even if the agent thinks on past the deadline.
        ended, origin = self._ended, self._origin
        future.add_done_callback(lambda _: ended.put((submission, time.monotonic() - origin)))

    def collect(self, at_least: int) -> Iterator[Finished]:
        patience, is_done = 0.0, False
        while not is_done:
            now = self.clock()
            try:
                job, ended_at = self._ended.get(timeout=patience)
            except queue.Empty:
                # Everything that ended before `now` has been taken from the queue.
                finished = self._time_out(min(now, self._deadline))
                is_done = len(finished) >= at_least or now >= self._deadline
                patience = min(self._deadline - now, TIMEOUT_CHECK)
            else:
                finished = self._settle(job, ended_at) if self._counts(job, ended_at) else []
                patience = 0.0
            at_least -= len(finished)
            yield from finished
        self.now = min(now, self._deadline)
        if self.now == self._deadline:
            self._stop_jobs()

    def leftovers(self) -> Iterator[Finished]:
        """Results that nobody has collected. Not the jobs that died, as Ctrl-C can make them."""
        while not self._ended.empty():
            job, ended_at = self._ended.get()
            if self._counts(job, ended_at) and not (
                job.future.cancelled() or job.future.exception()
            ):
                yield from self._settle(job, ended_at)

    def close(self) -> None:
        self._stop_jobs()
        self._executors.close()

    def _counts(self, job: Submission, ended_at: float) -> bool:
        return self._running.get(job.worker) is job and ended_at <= self._deadline

    def _settle(self, job: Submission, ended_at: float) -> list[Finished]:
        del self._running[job.worker]
        try:
            finished = [Finished(job.worker, ended_at, *job.future.result())]
        except Exception as error:
            finished = [
                Finished(job.worker, ended_at, math.nan, error=f"{type(error).__name__}: {error}")
            ]
            is_shared = isinstance(error, BrokenExecutor) and not self._executors.are_isolated
            if is_shared and not job.is_retry:
                # Any job in the pool may have killed it. Each is tried again, one at a time.
                self._suspects.append(job)
                finished = []
        if finished and ended_at - job.started > self._job_timeout:
            finished = [timed_out(job.worker, ended_at, self._job_timeout)]
        self._retry_a_suspect()
        return finished

    def _time_out(self, now: float) -> list[Finished]:
        late = [job for job in self._running.values() if now >= job.started + self._job_timeout]
        for job in late:
            self._abandon(job)
            self._retry_a_suspect()
        return [timed_out(job.worker, now, self._job_timeout) for job in late]

    def _retry_a_suspect(self) -> None:
        if self._suspects and not any(job.is_retry for job in self._running.values()):
            suspect = self._suspects.pop(0)
            self.submit(suspect.worker, suspect.work, is_retry=True)

    def _abandon(self, job: Submission) -> None:
        del self._running[job.worker]
        self._executors.abandon(job.worker, job.future)

    def _stop_jobs(self) -> None:
        for job in list(self._running.values()):
            self._abandon(job)

    def clock(self) -> float:
        return time.monotonic() - self._origin


@lru_cache(maxsize=2)
def _unpack(payload: bytes) -> Problem:
    problem: Problem = cloudpickle.loads(payload)
    return problem


def _warm_up(payload: bytes) -> None:
    _unpack(payload)


def _run(payload: bytes, x: Array, z: Array | None, token: str) -> Attempt:
    return attempt(_unpack(payload), x, z)
