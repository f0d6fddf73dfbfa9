"""The grader's end of a submission's process. What comes back is parsed as JSON, and doubted."""

import json
import math
import pickle
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import cloudpickle

from banditarium.arrays import Action, Observation
from banditarium.errors import ActionError, SettingError
from banditarium.experiments.course.actions import action_checker
from banditarium.experiments.course.confinement import Confinement
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.launcher import Launcher, SubmissionProcess
from banditarium.experiments.course.rubric import Rubric
from banditarium.experiments.course.scoring import Judge, Mark
from banditarium.experiments.course.watchdog import Watchdog, out_of_time, total_minutes
from banditarium.tasks import Task

MAX_REPLY_BYTES = 2**24  # Far over a batch of actions, yet no flood can fill the memory.


class RemotePlayers:
    """`Players` in a process of their own, which is replaced after a part that fails."""

    def __init__(
        self,
        folder: Path,
        rubric: Rubric,
        launcher: Launcher,
        confinement: Confinement | None,
        log: IO[bytes],
    ) -> None:
        self._folder, self._rubric, self._launcher, self._log = folder, rubric, launcher, log
        self._confinement = confinement
        if confinement:
            confinement.hand_over(folder)
        self._child: SubmissionProcess | None = None
        self._seconds_left = 60.0 * total_minutes(rubric)

    def start(self) -> list[str]:
        """A new process, confined. Returns what it may read. No student's code has run yet."""
        self._child = self._launcher.start(self._log)
        try:
            with self._watched(math.inf):
                readable: list[str] = self._ask("confine", self._confinement, self._folder)
        except Failure as failure:
            raise SettingError(f"cannot start a submission: {failure.problem}") from None
        return readable

    def load(self) -> None:
        """Run the student's file, unless a process that has done so is still there."""
        if self._seconds_left <= 0:
            raise out_of_time()
        if self._child is None:
            self.start()
            with self._watched(self._seconds_left):
                rubric, file = self._rubric, self._folder / self._rubric.file
                self._ask("load", file, rubric.built_in_agents, rubric.built_in_gp)

    def judged_by(self, judge: Judge) -> Mark:
        self.load()
        with self._watched(self._seconds_left):
            self._ask("choose", judge.part.agent)
            return judge.judge(self)

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None

    def begin(
        self, runs: Sequence[int], tasks: list[Task], seen: list[Observation]
    ) -> list[Action]:
        self._checked, self._count = action_checker(tasks[0].action_space), len(runs)
        return self._actions(self._count, "begin", runs, tasks, seen)

    def advance(self, results: list[tuple[Observation, float, bool]]) -> list[Action]:
        playing = sum(not is_over for _, _, is_over in results)
        return self._actions(playing, "advance", results)

    def recommend(self) -> list[Action]:
        return self._actions(self._count, "recommend")

    def begin_histories(
        self, runs: Sequence[int], tasks: list[Task], seen: list[bytes]
    ) -> list[Action]:
        self._checked = action_checker(tasks[0].action_space)
        return self._actions(len(runs), "begin_histories", runs, tasks, seen)

    def show(self, steps: list[bytes | None]) -> list[Action]:
        return self._actions(len(steps) - steps.count(None), "show", steps)

    def _actions(self, count: int, method: str, *arguments: Any) -> list[Action]:
        actions = self._ask("ask_team", method, *arguments)
        if not isinstance(actions, list) or len(actions) != count:
            raise _garbled()
        try:
            return list(map(self._checked, actions))
        except (ActionError, OverflowError):  # An honest child has checked them.
            raise _garbled() from None

    @contextmanager
    def _watched(self, seconds: float) -> Iterator[None]:
        assert self._child is not None
        self._watchdog = Watchdog(
            self._child, self._rubric.limits, self._log, lambda: self._launcher.is_closed, seconds
        )
        try:
            with self._watchdog:
                yield
        except Failure:
            self.close()
            raise
        finally:
            self._seconds_left -= self._watchdog.waited

    def _ask(self, method: str, *arguments: Any) -> Any:
        assert self._child is not None
        # Only a task needs cloudpickle, which is half as fast on a step's many small arrays.
        is_step = arguments[0] in ("advance", "show")
        request = (pickle if is_step else cloudpickle).dumps((method, arguments))
        self._watchdog.asked_at = asked_at = time.monotonic()
        try:
            self._child.requests.write(request)
            self._child.requests.flush()
            line = self._child.replies.readline(MAX_REPLY_BYTES)
        except OSError:
            line = b""
        self._watchdog.asked_at = None
        self._watchdog.waited += time.monotonic() - asked_at
        if not line:
            raise Failure(
                "its process ended without an answer",
                "Look for os._exit(), or for a crash inside a compiled library.",
            )
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            raise _garbled() from None
        if isinstance(reply, dict):
            raise Failure(str(reply.get("problem")), str(reply.get("advice")))
        return reply


def _garbled() -> Failure:
    return Failure(
        "its process sent something other than actions",
        "Do not fork the process, or write to files that you did not open.",
    )
