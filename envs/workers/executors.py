"""Where real jobs run: in processes of our own, or on the user's executor."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from typing import Any, Protocol

from banditarium import pools, user_code
from banditarium.errors import SettingError
from banditarium.problem import Problem


def packed(problem: Problem) -> bytes:
    try:
        return user_code.pack([problem])[0]
    except Exception as error:
        raise SettingError(
            f"problem cannot be sent to real workers: {error}. Create such an object inside the "
            "objective, or import the module that holds it there."
        ) from error


class Executors(Protocol):
    are_isolated: bool
    """Whether a job that kills its process leaves the other jobs running."""

    def prepare(self, warm_up: Callable[[], object]) -> None:
        """Get ready for an episode, before its clock starts."""

    def submit(
        self, worker: int, job: Callable[[], Any], on_start: Callable[[], None]
    ) -> Future[Any]:
        """`on_start` is called when the job's time begins to count: after a process's start-up."""

    def abandon(self, worker: int, future: Future[Any]) -> None:
        """Give up on a job that hangs or has broken its process."""

    def close(self) -> None: ...


class OwnProcesses:
    """A process for each worker, so that one can die or be killed without harm to the others."""

    are_isolated = True

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._processes: dict[int, pools.WorkerProcess] = {}

    def prepare(self, warm_up: Callable[[], object]) -> None:
        self._warm_up = warm_up
        wait([self.submit(worker, warm_up, lambda: None) for worker in range(self._workers)])

    def submit(
        self, worker: int, job: Callable[[], Any], on_start: Callable[[], None]
    ) -> Future[Any]:
        if worker in self._processes and not self._processes[worker].is_alive():
            self._processes.pop(worker).kill()
        if worker in self._processes:
            on_start()
        else:
            threads = max(pools.core_count() // self._workers, 1)
            process = self._processes[worker] = pools.WorkerProcess(threads)
            process.submit(self._warm_up).add_done_callback(lambda _: on_start())
        return self._processes[worker].submit(job)

    def abandon(self, worker: int, future: Future[Any]) -> None:
        self._processes.pop(worker).kill()

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].kill()


class UsersExecutor:
    """It may be a cluster that others share, so we only ever cancel our own jobs on it."""

    are_isolated = False

    def __init__(self, factory: Callable[[], Executor]) -> None:
        self._factory = factory
        self._executor: Executor | None = None

    def prepare(self, warm_up: Callable[[], object]) -> None:
        self._executor = self._executor or pools.made_by(self._factory)

    def submit(
        self, worker: int, job: Callable[[], Any], on_start: Callable[[], None]
    ) -> Future[Any]:
        assert self._executor is not None
        on_start()
        try:
            return self._executor.submit(job)
        except BrokenExecutor as error:
            broken, self._executor = self._executor, pools.made_by(self._factory)
            if self._executor is broken:
                raise SettingError(
                    "a job broke the executor, and executor() returned the same one again: "
                    "pass a function that makes a new pool, or executor='processes'"
                ) from error
            return self._executor.submit(job)

    def abandon(self, worker: int, future: Future[Any]) -> None:
        future.cancel()

    def close(self) -> None:
        self._executor = None
