"""Sharing a comparison's runs among this process, local ones, or the user's executor."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from typing import Any

from banditarium import pools
from banditarium.errors import AgentError
from banditarium.experiments.running.jobs import JobResult, Pairing, packed, run_job, run_packed_job

JOB_SECONDS = 0.5  # Long enough to hide a job's overhead, short enough to lose little.
POOL_DELAY = 0.25  # A process takes longer to start, so a comparison this short does without.
CLUSTER_JOBS = 128  # An executor does not tell its size. This fills most, at a thread a job.
ONE_CORE = "Playing on one core, since the runs cannot be sent to other processes: %r"

_LOG = logging.getLogger("banditarium")

Deliver = Callable[[Pairing, JobResult], None]


class Scheduler:
    """Hands out jobs to lanes. Each lane takes a job, sees it through, and takes the next.

    Without an executor, this thread is one lane, so work starts at once and other processes
    join in when they are ready. No result depends on who ran it, or on how runs were grouped.
    """

    def __init__(self, todo: list[tuple[Pairing, range]], deliver: Deliver) -> None:
        self._todo, self._deliver = deque(todo), deliver
        self._left = sum(len(runs) for _, runs in todo)
        self._seconds_per_run: dict[tuple[str, str], float] = {}
        self._lock = threading.Lock()
        self._over = threading.Event()
        self._error: BaseException | None = None
        self._futures: set[Future[Any]] = set()
        self._processes: list[pools.WorkerProcess] = []

    def run(self, jobs: int | None, executor: pools.ExecutorSetting) -> None:
        if not self._left:
            return
        default = CLUSTER_JOBS if callable(executor) else pools.core_count()
        self._lanes = min(jobs or default, self._left)
        try:
            if callable(executor):
                self._packed = packed([pairing for pairing, _ in self._todo])
                run = partial(self._run_on, pools.made_by(executor))
                for _ in range(self._lanes):
                    threading.Thread(target=self._lane, args=(run,), daemon=True).start()
            else:
                if self._lanes > 1:
                    self._invite_processes()
                self._lane(run_job)
            while not self._over.wait(0.1):  # In slices, so that Ctrl-C gets through on Windows.
                pass
        finally:
            with self._lock:
                self._over.set()
            for process in self._processes:
                process.kill()
            for future in list(self._futures):
                future.cancel()
        if self._error is not None:
            raise self._error

    def _invite_processes(self) -> None:
        try:  # Packed now, before any run can change the user's objects.
            self._packed = packed([pairing for pairing, _ in self._todo])
        except Exception as error:
            _LOG.warning(ONE_CORE, error)
            return
        for number in range(self._lanes - 1):
            threading.Thread(target=self._lane_in_a_process, args=(number,), daemon=True).start()

    def _lane_in_a_process(self, number: int) -> None:
        self._over.wait(POOL_DELAY)
        try:
            with self._lock:
                if self._over.is_set() or not self._todo:
                    return
                self._processes.append(process := pools.WorkerProcess())
                loading = process.submit(partial(_load, list(self._packed.values())))
            loading.result()  # It takes no job until it has loaded, so nobody waits for it.
        except Exception as error:
            if number == 0 and not self._over.is_set():  # The others have the same to say.
                _LOG.warning(ONE_CORE, error)
        else:
            self._lane(partial(self._run_on, process))

    def _run_on(
        self, executor: Executor | pools.WorkerProcess, pairing: Pairing, runs: range
    ) -> JobResult:
        job = partial(run_packed_job, self._packed[pairing.key], runs, uuid.uuid4().hex)
        self._futures.add(future := executor.submit(job))
        try:
            return future.result()
        except BrokenExecutor as error:
            where = f"in one of runs {runs.start} to {runs.stop - 1}"
            return JobResult(
                [], AgentError(f"{pairing.agent.label}'s process died {where}: {error}")
            )
        finally:
            self._futures.discard(future)

    def _lane(self, run: Callable[[Pairing, range], JobResult]) -> None:
        try:
            while job := self._take():
                started = time.perf_counter()
                result = run(*job)
                self._finish(job[0], result, time.perf_counter() - started)
                if result.error is not None:
                    raise result.error
        except BaseException as error:
            with self._lock:
                if not self._over.is_set():
                    self._error = error
                    self._over.set()

    def _take(self) -> tuple[Pairing, range] | None:
        with self._lock:
            if self._over.is_set() or not self._todo:
                return None
            pairing, runs = self._todo.popleft()
            size = pairing.batch
            if size == 1 and pairing.key in self._seconds_per_run:
                affordable = JOB_SECONDS / self._seconds_per_run[pairing.key]
                # Jobs shrink towards the end, so that the lanes finish together.
                size = math.ceil(min(affordable, self._left / self._lanes**2))
            if size < len(runs):
                self._todo.appendleft((pairing, runs[size:]))
            return pairing, runs[:size]

    def _finish(self, pairing: Pairing, result: JobResult, seconds: float) -> None:
        count = sum(len(curves.runs) for curves in result.finished)
        with self._lock:
            if not count:
                return
            self._deliver(pairing, result)
            self._seconds_per_run[pairing.key] = max(seconds, 1e-6) / count
            self._left -= count
            if not self._left:
                self._over.set()


def _load(unpackers: list[Callable[[], Pairing]]) -> None:
    for unpack in unpackers:
        unpack()
