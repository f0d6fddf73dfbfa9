"""Grading submissions. The environments, the seed and the scoring stay in this process."""

import os
import tempfile
import textwrap
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tqdm import tqdm

from banditarium import checks, pools, seeding
from banditarium.errors import SettingError
from banditarium.experiments.course.confinement import FLAG, Confinement, available, check_hidden
from banditarium.experiments.course.failure import Failure, printable
from banditarium.experiments.course.intake.submissions import Submission, named, whole_paths
from banditarium.experiments.course.intake.unpacking import copy_to
from banditarium.experiments.course.launcher import Launcher
from banditarium.experiments.course.method import rule_check
from banditarium.experiments.course.parts import MethodPart, Part
from banditarium.experiments.course.remote import RemotePlayers
from banditarium.experiments.course.rubric import Rubric
from banditarium.experiments.course.scoring import Judge, Mark, ProgressScale

SHOWN_BYTES, SHOWN_LINES = 1_000, 15  # Of what it printed: little enough to keep the marks in view.


@dataclass(frozen=True, eq=False)
class Grade:
    """One submission's marks. `note` tells of what it printed, and of files passed over."""

    name: str
    rubric: Rubric
    marks: list[Mark]
    note: str = ""

    @property
    def score(self) -> float:
        return round(sum(mark.score for mark in self.marks), 2)

    @property
    def passed(self) -> bool:
        return self.score >= round(self.rubric.pass_mark * self.rubric.points, 2)

    @property
    def problem(self) -> str:
        """What stopped any of its parts, in one line."""
        return "; ".join(dict.fromkeys(mark.problem for mark in self.marks if mark.problem))

    @property
    def verdict(self) -> str:
        return f"{self.score:g} / {self.rubric.points:g}, {'pass' if self.passed else 'fail'}"

    def __str__(self) -> str:
        parts = [
            f"{mark.part.name}: {mark.score:g} / {mark.part.points:g}\n"
            + textwrap.indent(mark.feedback, "  ")
            for mark in self.marks
        ]
        return "\n\n".join(filter(None, [*parts, self.note, f"{self.name}: {self.verdict}"]))


@dataclass(frozen=True, eq=False)
class Gradebook:
    """Every submission's grade, in the order given, and what each part was measured against."""

    rubric: Rubric
    scales: list[ProgressScale]
    grades: list[Grade]


def grade(
    rubric: Rubric,
    paths: Iterable[str | os.PathLike[str]],
    seed: int | None = None,
    *,
    jobs: int | None = None,
    practice: bool = False,
    unconfined: bool = False,
    user: str | None = None,
    private: Iterable[Path] = (),
) -> Gradebook:
    """Play each submission on the same instances, and mark it.

    Args:
        paths: Files, notebooks, folders or zips, or a class's download from a course's site.
        seed: The secret one. By default the rubric's public seed.
        jobs: How many submissions run at once; by default one for each core. No grade changes.
        practice: The seed is no secret, so feedback may show prints and histories.
        unconfined: Let submissions do whatever you can.
        user: An unprivileged account for them to run as. That takes root.
        private: More paths that they must not be able to read, such as the seed's file.
    """
    seed = seeding.resolve(rubric.public_seed if seed is None else seed)
    is_secret = seed != rubric.public_seed and not practice
    jobs = pools.core_count() if jobs is None else jobs
    jobs = checks.integer("jobs", jobs, high=pools.MAX_PROCESSES)
    paths = whole_paths(paths)
    found = named(paths, rubric.file)
    is_own_check = len(found) == 1 and not is_secret and user is None
    confinement = confinement_for(is_own_check, unconfined, user)
    with (
        ThreadPoolExecutor(jobs) as threads,
        # Closed before the threads are awaited, so that Ctrl-C stops the submissions at once.
        closing(Launcher(rubric.preload)) as launcher,
        tqdm(total=len(found), unit="submission", delay=0.5, disable=None) as progress,
    ):
        judges = [judge_of(part, seed, is_secret) for part in rubric.parts]
        grader = SubmissionGrader(rubric, is_secret, judges, launcher, confinement)
        if confinement and not is_own_check:
            hidden = [*paths, *private, *rubric.own_files(), Path(tempfile.gettempdir())]
            check_hidden(hidden, grader.readable())
        grades = []
        for result in threads.map(grader.grade, found, found.values()):
            grades.append(result)
            progress.update()
    scales = [judge for judge in judges if isinstance(judge, ProgressScale)]
    return Gradebook(rubric, scales, grades)


def judge_of(part: Part | MethodPart, seed: int, is_secret: bool) -> Judge:
    if isinstance(part, Part):
        return ProgressScale(part, seed)
    return rule_check(part, seed, is_secret)


def confinement_for(
    is_own_check: bool, unconfined: bool = False, user: str | None = None
) -> Confinement | None:
    """People may run their own code unconfined where there are no means. Others' is refused."""
    if unconfined:
        checks.unused("with unconfined submissions", user=user)
        return None
    try:
        return available(user)
    except SettingError as error:
        if is_own_check:
            return None
        raise SettingError(
            f"submissions cannot be confined here: {error}. Each could read the secret seed and "
            f"its classmates' files, and change the grades. To grade all the same, pass {FLAG}"
        ) from None


@dataclass(frozen=True, repr=False)
class SubmissionGrader:
    """For one seed."""

    rubric: Rubric
    is_secret: bool
    judges: list[Judge]
    launcher: Launcher
    confinement: Confinement | None

    def readable(self) -> list[str]:
        """What any submission's process may read."""
        with _workplace() as (folder, log), closing(self._players(folder, log)) as players:
            return players.start()

    def grade(self, name: str, submission: Submission) -> Grade:
        rubric, choice = self.rubric, ""
        with _workplace() as (folder, log):
            try:
                classes = {part.agent for part in rubric.parts}
                choice = copy_to(folder, submission(), rubric.file, classes)
                with closing(self._players(folder, log)) as players:
                    players.load()
                    marks = [self._mark(players, judge) for judge in self.judges]
            except Failure as failure:
                marks = [Mark.failed(part, failure) for part in rubric.parts]
            return Grade(name, rubric, marks, f"{choice}\n{self._note(log)}".strip())

    def _players(self, folder: Path, log: IO[bytes]) -> RemotePlayers:
        return RemotePlayers(folder, self.rubric, self.launcher, self.confinement, log)

    def _mark(self, players: RemotePlayers, judge: Judge) -> Mark:
        try:
            return players.judged_by(judge)
        except Failure as failure:
            return Mark.failed(judge.part, failure)

    def _note(self, log: IO[bytes]) -> str:
        size = log.seek(0, os.SEEK_END)
        if not size:
            return ""
        if self.is_secret:  # Prints could describe the secret instances.
            return f"It printed {size:,} bytes, which are shown only on the public seed."
        log.seek(max(size - SHOWN_BYTES, 0))
        lines = log.read().decode(errors="replace").splitlines()[-SHOWN_LINES:]
        return f"It printed {size:,} bytes, ending with:\n" + printable("\n".join(lines))


@contextmanager
def _workplace() -> Iterator[tuple[Path, IO[bytes]]]:
    """A submission's scratch folder, and the file for what it prints."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as log,
    ):
        yield Path(folder), log
