"""Holding a process to the rubric's limits, by watching it, which works on every system."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Self

import psutil

from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.launcher import SubmissionProcess
from banditarium.experiments.course.rubric import Limits, Rubric

POLL_SECONDS = 0.025  # A process can fill only some 100 MB in that time.
POLLS_PER_SEARCH = 20  # Finding a process's children means reading every process there is.
# The limit is on CPU time, so a busy machine costs nobody marks. The clock catches only sleepers.
CLOCK_FACTOR = 5
TOTAL_MINUTES = 8  # Of the ten that Gradescope allows by default. The rest is the grader's.
MEGABYTE = 10**6


def total_minutes(rubric: Rubric) -> int:
    """How long one submission is waited for in all. Half a core lets each part reach its limit."""
    return max(TOTAL_MINUTES, math.ceil(2 * len(rubric.parts) * rubric.limits.seconds / 60))


def out_of_time() -> Failure:
    return Failure(
        "it used up the time for the whole submission",
        "Parts that were played keep their marks. Look for what is slow in the earlier ones.",
    )


class Watchdog:
    """Within `with`, kills the child if it passes a limit, and then raises that `Failure`.

    Attributes:
        asked_at: When the child was sent the request that it has yet to answer.
        waited: The seconds spent waiting for earlier answers. The grader's own time is free.
    """

    def __init__(
        self,
        child: SubmissionProcess,
        limits: Limits,
        log: IO[bytes],
        is_cancelled: Callable[[], bool],
        seconds_left: float,
    ) -> None:
        self._child, self._limits, self._log = child, limits, log
        self._is_cancelled, self._seconds_left = is_cancelled, seconds_left
        self.asked_at: float | None = None
        self.waited = 0.0

    def __enter__(self) -> Self:
        self._cpu: dict[int, float] = {}
        self._measure()
        self._cpu_before, self._printed_before = sum(self._cpu.values()), self._printed()
        self._failure: Failure | None = None
        self._is_done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._is_done.set()
        self._thread.join()
        if error is None:
            self._failure = self._failure or self._broken_limit()
        if self._failure and isinstance(error, Failure | None):
            self._failure.step = error.step if error else 0
            raise self._failure from None

    def _watch(self) -> None:
        polls = 0
        while not self._is_done.wait(POLL_SECONDS):
            polls += 1
            if polls % POLLS_PER_SEARCH == 0:
                self._child.find_family()
            self._failure = self._broken_limit()
            if self._failure or self._is_cancelled() or not self._child.family:
                self._child.kill()
                return

    def _broken_limit(self) -> Failure | None:
        limits, asked_at = self._limits, self.asked_at
        if self._measure() > limits.memory_mb * MEGABYTE:
            return Failure(
                f"it used over the limit of {limits.memory_mb:g} MB of memory",
                "Look for a huge array, or a list that grows without end.",
            )
        if self._printed() - self._printed_before > limits.output_mb * MEGABYTE:
            return Failure(
                f"it printed over the limit of {limits.output_mb:g} MB",
                "Remove the print calls from `act`, `update` and any loop.",
            )
        if sum(self._cpu.values()) - self._cpu_before > limits.seconds:
            return Failure(
                f"it ran over the time limit of {limits.seconds:g} CPU seconds",
                "Look for an endless loop, or for work that is redone at every step.",
            )
        waited = self.waited + (0 if asked_at is None else time.monotonic() - asked_at)
        if waited > CLOCK_FACTOR * limits.seconds:
            return Failure(
                f"it kept the grader waiting for {CLOCK_FACTOR * limits.seconds:g} seconds",
                "Remove any sleep, and anything that waits for a window, a lock or the network.",
            )
        return out_of_time() if waited > self._seconds_left else None

    def _measure(self) -> int:
        """Note each process's CPU time, and return the bytes of memory that they hold."""
        memory = 0
        for process in self._child.family:
            with suppress(psutil.Error):
                times = process.cpu_times()
                self._cpu[process.pid] = times.user + times.system
                memory += process.memory_info().rss
        return memory

    def _printed(self) -> int:
        return os.fstat(self._log.fileno()).st_size
