"""Local worker processes that cannot outlive us, and the `executor=` keyword."""

import os
import signal
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Literal, TypeAlias

from banditarium import checks

ExecutorSetting: TypeAlias = Literal["processes"] | Callable[[], Executor] | None

MAX_PROCESSES = 1_024
_LIVE_POOLS: weakref.WeakSet[Any] = weakref.WeakSet()
_THREAD_LIMITS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]


def checked_executor(executor: ExecutorSetting) -> ExecutorSetting:
    if executor is not None and executor != "processes" and not callable(executor):
        wanted = "'processes' or a function that returns an Executor, such as `lambda: my_pool`"
        raise checks.refusal("executor", executor, wanted)
    return executor


def made_by(factory: Callable[[], Executor]) -> Executor:
    executor = factory()
    if not isinstance(executor, Executor):
        raise checks.refusal("what executor() returns", executor, "a concurrent.futures.Executor")
    return executor


def core_count() -> int:
    import loky

    return int(loky.cpu_count())


def local_pool(processes: int, threads: int = 1) -> Any:
    """A loky pool. loky itself would let every process use every core for BLAS."""
    import loky

    pool = loky.ProcessPoolExecutor(
        processes,
        initializer=_serve,
        initargs=(os.getpid(),),
        env=dict.fromkeys(_THREAD_LIMITS, str(threads)),
    )
    pool.submit(int)  # Makes loky register its exit hook, so that ours runs before it.
    _LIVE_POOLS.add(pool)
    # Or loky would wait at exit for a job that hangs. `atexit` itself comes too late.
    threading._register_atexit(_kill_live_pools)  # type: ignore[attr-defined]
    return pool


def _kill_live_pools() -> None:
    for pool in list(_LIVE_POOLS):
        kill(pool)


def kill(pool: Any) -> None:
    _LIVE_POOLS.discard(pool)
    pool.shutdown(wait=True, kill_workers=True)


def exit_with(parent: int) -> None:
    """End this process once its parent is gone, as after a `kill -9`."""
    import psutil

    def watch(process: psutil.Process) -> None:
        try:
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, args=(psutil.Process(parent),), daemon=True).start()


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us.
    exit_with(parent)
