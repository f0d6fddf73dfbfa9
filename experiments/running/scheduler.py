"""Sharing a comparison's runs among this process, a local pool, or the user's executor."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from functools import partial
from typing import Any

from banditarium import pools
from banditarium.errors import AgentError
from banditarium.experiments.running.jobs import Outcome, Pairing, run_job
from banditarium.experiments.running.parcels import Parcel, parcels
from banditarium.experiments.storage.curves import Curves

JOB_SECONDS = 0.5  # Long enough to hide a job's overhead, short enough to lose little.
POOL_DELAY = 0.25  # A comparison that is over by then never starts a pool.
CLUSTER_JOBS = 128
ONE_CORE = "Playing on one core, since the runs cannot be sent to other processes: %r"

_LOG = logging.getLogger("banditarium")

Deliver = Callable[[Pairing, list[Curves]], None]


class Scheduler:
    """Hands out jobs to lanes. Each lane takes a job, sees it through, and takes the next.

    Without an executor, this thread is one lane, so work starts at once and the pool's processes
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
        self._pool: Any = None

    def run(self, jobs: int | None, executor: pools.ExecutorSetting) -> None:
        if not self._left:
            return
        try:
            if callable(executor):
                self._lanes = min(jobs or CLUSTER_JOBS, self._left)
                self._parcels = parcels([pairing for pairing, _ in self._todo])
                cluster = pools.made_by(executor)
                for _ in range(self._lanes):
                    self._start_lane(cluster)
            else:
                self._lanes = min(jobs or pools.core_count(), self._left)
                if self._lanes > 1:
                    self._invite_pool()
                self._lane(run_job)
            while not self._over.wait(0.1):  # In slices, so that Ctrl-C gets through on Windows.
                pass
        finally:
            with self._lock:
                self._over.set()
            if self._pool is not None:
                pools.kill(self._pool)
            else:
                for future in list(self._futures):
                    future.cancel()
        if self._error is not None:
            raise self._error

    def _invite_pool(self) -> None:
        try:  # Packed now, before any run can change the user's objects.
            self._parcels = parcels([pairing for pairing, _ in self._todo])
        except Exception as error:
            _LOG.warning(ONE_CORE, error)
        else:
            threading.Thread(target=self._start_pool, daemon=True).start()

    def _start_pool(self) -> None:
        self._over.wait(POOL_DELAY)
        try:
            with self._lock:
                if self._over.is_set() or not self._todo:
                    return
                self._pool = pools.local_pool(self._lanes - 1)
                # A process gets a lane only once it has loaded everything, so nobody waits for it.
                load = partial(_load, list(self._parcels.values()))
                loading = [self._pool.submit(load) for _ in range(self._lanes - 1)]
            for future in as_completed(loading):
                future.result()
                self._start_lane(self._pool)
        except Exception as error:
            if not self._over.is_set():
                _LOG.warning(ONE_CORE, error)

    def _start_lane(self, executor: Executor) -> None:
        run = partial(self._run_on, executor)
        threading.Thread(target=self._lane, args=(run,), daemon=True).start()

    def _run_on(self, executor: Executor, pairing: Pairing, runs: range) -> Outcome:
        # The token keeps Dask from merging this job with another comparison's.
        future = executor.submit(partial(self._parcels[pairing.key].run, runs, uuid.uuid4().hex))
        self._futures.add(future)
        try:
            return future.result()
        except BrokenExecutor as error:
            where = f"in one of runs {runs.start} to {runs.stop - 1}"
            return [], AgentError(f"{pairing.agent.label}'s process died {where}: {error}")
        finally:
            self._futures.discard(future)

    def _lane(self, run: Callable[[Pairing, range], Outcome]) -> None:
        try:
            while job := self._take():
                started = time.perf_counter()
                finished, error = run(*job)
                self._finish(job[0], finished, time.perf_counter() - started)
                if error is not None:
                    raise error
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

    def _finish(self, pairing: Pairing, finished: list[Curves], seconds: float) -> None:
        count = sum(len(curves.runs) for curves in finished)
        with self._lock:
            if not count:
                return
            self._deliver(pairing, finished)
            self._seconds_per_run[pairing.key] = max(seconds, 1e-6) / count
            self._left -= count
            if not self._left:
                self._over.set()


def _load(packed: list[Parcel]) -> None:
    for parcel in packed:
        parcel.open()
