"""Telling a broken objective from an unlucky start."""

from banditarium.envs.workers.base import Finished

FIRST_JOBS = 8  # Where half of the domain raises, so many in a row happen once in 256 runs.


class FirstJobs:
    """The objective is broken if the first jobs that were started all raised, died or hung.

    Failures tend to end first, so the verdict waits for those jobs, whichever others end before.
    """

    def __init__(self, workers: int) -> None:
        self._to_start = max(FIRST_JOBS, workers)
        self._running: set[int] = set()
        self._has_worked = False
        self.errors: list[str] = []

    def start(self, worker: int) -> None:
        if self._to_start:
            self._to_start -= 1
            self._running.add(worker)

    def end(self, job: Finished) -> None:
        if not job.was_run:  # It says nothing of the objective, so another takes its place.
            self._to_start += job.worker in self._running
        elif not job.error:
            self._has_worked = True
        elif not self._has_worked:
            self.errors.append(job.error)
        self._running.discard(job.worker)

    def have_all_failed(self, is_over: bool) -> bool:
        are_in = is_over or not (self._to_start or self._running)
        return are_in and not self._has_worked and bool(self.errors)
