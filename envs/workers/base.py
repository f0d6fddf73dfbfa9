"""What the multi-worker environment needs from its workers."""

import math
import traceback
from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeAlias

from banditarium.arrays import Array
from banditarium.problem import Problem

Attempt: TypeAlias = tuple[float, tuple[float, ...], str]


class Job(NamedTuple):
    """An evaluation under way. x and z are numbers of the search space; `share` is of the cost."""

    x: Array
    z: Array | None = None
    at_target: bool = True
    cost: float = 1.0
    share: float = 1.0
    started_at: float = 0.0


class Finished(NamedTuple):
    """A job that has ended. `value` is NaN if it failed; `error` says why, unless it gave NaN."""

    worker: int
    ended_at: float
    value: float
    constraints: tuple[float, ...] = ()
    error: str = ""
    was_run: bool = True


class Workers(Protocol):
    """Workers with a clock, which starts at 0 and stops at the deadline."""

    @property
    def now(self) -> float:
        """The time at the last `collect`."""

    def clock(self) -> float:
        """The time at this moment."""

    def begin(self, problem: Problem, seed: int) -> None:
        """Start an episode, with all workers idle."""

    def submit(self, worker: int, job: Job) -> None: ...

    def collect(self, at_least: int) -> Iterator[Finished]:
        """Wait for so many jobs, or for the deadline, and hand over all that have ended.

        Each is handed over at once, so that Ctrl-C during the wait loses none.
        """

    def close(self) -> None:
        """Stop all jobs and release the workers."""


def attempt(problem: Problem, x: Array, z: Array | None) -> Attempt:
    """The value and the constraints, or NaN and the traceback."""
    try:
        return *problem.measure(x, z), ""
    except (Exception, SystemExit):
        return math.nan, (), traceback.format_exc()


def timed_out(worker: int, ended_at: float, job_timeout: float) -> Finished:
    return Finished(
        worker, ended_at, math.nan, error=f"The job ran past job_timeout={job_timeout:g}."
    )
