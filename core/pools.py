"""Local worker processes that cannot outlive us, and the `executor=` keyword."""

import atexit
import faulthandler
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from banditarium import checks
from banditarium.errors import BanditariumError

ExecutorSetting: TypeAlias = Literal["processes"] | Callable[[], Executor] | None

MAX_PROCESSES = 1_024  # More than any one machine has cores, so a larger number is a slip.
POLL_SECONDS = 0.25  # A death is noticed soon enough for a person, and the looking costs nothing.
_THREAD_LIMITS = [
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    "VECLIB_MAXIMUM_THREADS",  # Apple's Accelerate, which threadpoolctl cannot limit.
]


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


class WorkerProcess:
    """One process that runs jobs in turn. Whatever they start ends when it does.

    A pool would not do: at exit, it waits for a job that hangs before any `atexit` hook can run.
    loky's kind of process does not run the user's script again, as `multiprocessing`'s would.
    """

    def __init__(self, threads: int = 1) -> None:
        from loky.backend import get_context

        context = get_context("loky")
        pipe, theirs = context.Pipe()
        limits = dict.fromkeys(_THREAD_LIMITS, str(threads))
        with theirs:
            self._process = context.Process(target=_serve, args=(theirs, os.getpid()), env=limits)
            self._process.start()
        self._jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # Runs once: on `kill`, when the process dies, when this object is dropped, or at exit.
        self._end = weakref.finalize(self, _end, self._process.pid, _guard(self._process.pid))
        atexit.register(self._end)  # It then runs before multiprocessing's hook, which would wait.
        weakref.finalize(self, self._jobs.put, None)
        arguments = self._process, pipe, self._jobs, self._end
        self._relay = threading.Thread(target=_relay, args=arguments, daemon=True)
        self._relay.start()

    def is_alive(self) -> bool:
        return self._end.alive and self._process.is_alive()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        """The job must pickle. If the process dies, the future raises `BrokenExecutor`."""
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._jobs.put((future, job))
        return future

    def kill(self) -> None:
        self._end()
        self._jobs.put(None)
        self._relay.join()
        atexit.unregister(self._end)


def kill_family(pid: int) -> None:
    """Kill a process and its descendants. Orphans are found by their process group."""
    import psutil

    family = []
    with suppress(psutil.Error):
        family = [child.pid for child in psutil.Process(pid).children(recursive=True)]
    for member in [*family, pid]:  # The head goes last, since it may be the caller.
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # It leads no group.
                os.killpg(member, signal.SIGKILL)
        with suppress(psutil.Error):
            psutil.Process(member).kill()


def exit_with(parent: int) -> None:
    """End this process and all that it started once its parent is gone, as after a `kill -9`."""
    import psutil

    def watch(process: psutil.Process) -> None:
        with suppress(psutil.Error):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
        kill_family(os.getpid())

    threading.Thread(target=watch, args=(psutil.Process(parent),), daemon=True).start()


def _guard(pid: int) -> subprocess.Popen[bytes] | None:
    """A shell that kills the worker's group when our death closes its input.

    A job that holds the GIL stops the thread of `exit_with`. That finds more, so it has a second.
    """
    if sys.platform == "win32" or not (shell := shutil.which("sh")):
        return None
    command = [shell, "-c", f"exec >/dev/null 2>&1; read _; sleep 1; kill -s KILL -- -{pid}"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _end(pid: int, guard: subprocess.Popen[bytes] | None) -> None:
    kill_family(pid)
    if guard is not None:
        with guard:
            guard.kill()


def _relay(process: Any, pipe: Any, jobs: queue.SimpleQueue[Any], end: Callable[[], Any]) -> None:
    with pipe:
        for future, job in iter(jobs.get, None):
            try:
                pipe.send(job)
                # A job's own children may hold the pipe open after the process has died.
                while not pipe.poll(POLL_SECONDS):
                    if not process.is_alive():
                        raise EOFError
                result, trace = pipe.recv()
                if trace:
                    raise BanditariumError(trace)
            except (EOFError, OSError):
                end()
                process.join()
                died = f"the process ended with exit code {process.exitcode}"
                future.set_exception(BrokenExecutor(died))
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)
    process.join()


def _serve(pipe: Any, parent: int) -> None:
    import cloudpickle  # A result may hold an error of a class that came by value.

    if sys.platform != "win32":
        os.setsid()  # A process group of its own, which orphans stay in.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us.
    faulthandler.enable()
    exit_with(parent)
    try:
        while True:
            message = pipe.recv_bytes()
            try:
                pipe.send_bytes(cloudpickle.dumps((cloudpickle.loads(message)(), "")))
            except (Exception, SystemExit):
                pipe.send((None, traceback.format_exc()))
    finally:  # The parent has closed the pipe, or died.
        kill_family(os.getpid())
