"""Grading submissions. The environments, the seed and the scoring stay in this process."""

import os
import tempfile
import textwrap
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tqdm import tqdm

from banditarium import checks, pools, seeding
from banditarium.experiments.course import submissions
from banditarium.experiments.course.failure import Failure, printable
from banditarium.experiments.course.launcher import Launcher
from banditarium.experiments.course.remote import RemotePlayers
from banditarium.experiments.course.rubric import Rubric
from banditarium.experiments.course.scoring import Mark, ProgressScale

SHOWN_BYTES, SHOWN_LINES = 1_000, 15  # Of what it printed: little enough to keep the marks in view.


@dataclass(frozen=True, eq=False)
class Grade:
    """One submission's marks. `note` tells of what it printed."""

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
) -> Gradebook:
    """Play each submission, a file or a folder, on the same instances, and mark it.

    Args:
        seed: The secret one. By default the rubric's public seed.
        jobs: How many submissions run at once; by default one for each core. No grade changes.
    """
    seed = seeding.resolve(rubric.public_seed if seed is None else seed)
    jobs = pools.core_count() if jobs is None else jobs
    jobs = checks.integer("jobs", jobs, high=pools.MAX_PROCESSES)
    found = submissions.named(paths, rubric.file)
    with (
        ThreadPoolExecutor(jobs) as threads,
        # Closed before the threads are awaited, so that Ctrl-C stops the submissions at once.
        closing(Launcher(rubric.preload)) as launcher,
        tqdm(total=len(found), unit="submission", delay=0.5, disable=None) as progress,
    ):
        scales = [ProgressScale(part, seed) for part in rubric.parts]
        grader = _SubmissionGrader(rubric, seed, scales, launcher)
        grades = []
        for result in threads.map(grader.grade, found, found.values()):
            grades.append(result)
            progress.update()
    return Gradebook(rubric, scales, grades)


@dataclass(frozen=True, repr=False)
class _SubmissionGrader:
    rubric: Rubric
    seed: int
    scales: list[ProgressScale]
    launcher: Launcher

    def grade(self, name: str, submission: Path) -> Grade:
        rubric = self.rubric
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as log,
        ):
            try:
                file = submissions.copy_to(Path(folder), submission, rubric.file)
                with closing(RemotePlayers(file, rubric, self.launcher, log)) as players:
                    players.load()
                    marks = [self._mark(players, scale) for scale in self.scales]
            except Failure as failure:
                marks = [Mark.failed(part, failure) for part in rubric.parts]
            return Grade(name, rubric, marks, self._note(log))

    def _mark(self, players: RemotePlayers, scale: ProgressScale) -> Mark:
        try:
            return scale.mark(players.play(scale.part, self.seed))
        except Failure as failure:
            return Mark.failed(scale.part, failure)

    def _note(self, log: IO[bytes]) -> str:
        size = log.seek(0, os.SEEK_END)
        if not size:
            return ""
        if self.seed != self.rubric.public_seed:  # Prints could describe the secret instances.
            return f"It printed {size:,} bytes, which are shown only on the public seed."
        log.seek(max(size - SHOWN_BYTES, 0))
        lines = log.read().decode(errors="replace").splitlines()[-SHOWN_LINES:]
        return f"It printed {size:,} bytes, ending with:\n" + printable("\n".join(lines))
