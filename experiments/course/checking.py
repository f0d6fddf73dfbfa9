"""Trying a rubric on the instructor's own solution, over many seeds."""

import math
import os
import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy import special
from tqdm import trange

from banditarium import checks, seeding
from banditarium.errors import SettingError
from banditarium.experiments.course.grader import Grade, SubmissionGrader, confinement_for, judge_of
from banditarium.experiments.course.intake.submissions import named
from banditarium.experiments.course.launcher import Launcher
from banditarium.experiments.course.parts import Part
from banditarium.experiments.course.rubric import Rubric
from banditarium.experiments.course.scoring import Mark

MAX_SEEDS = 10_000
UNLUCKY = 0.002  # The share of seeds on which right work may miss a suggested threshold.
HIGHEST = 0.9  # Right work in another style draws other numbers, so none should need to be level.
LOWEST = 0.3  # Under this, luck decides more than the work does.


@dataclass(frozen=True, eq=False)
class RubricCheck:
    """One solution's grade on each seed.

    Attributes:
        own_seconds: The mean time of the baselines and references, which a class takes once.
        seconds: The mean time of the submission.
    """

    rubric: Rubric
    grades: dict[int, Grade]
    own_seconds: float
    seconds: float

    def __str__(self) -> str:
        grades = list(self.grades.values())
        full = sum(grade.score >= round(self.rubric.points, 2) for grade in grades)
        parts = [self._part(list(marks)) for marks in zip(*(g.marks for g in grades), strict=True)]
        summary = (
            f"Full marks on {full} of {len(grades)} seeds. The lowest score is "
            f"{min(grade.score for grade in grades):g} of {self.rubric.points:g}.\n"
            f"Grading takes {self.own_seconds:.1f} s, and {self.seconds:.1f} s for each such "
            "submission on one core."
        )
        return "\n\n".join([*parts, summary])

    def _part(self, marks: list[Mark]) -> str:
        part = marks[0].part
        missed = [(seed, m) for seed, m in zip(self.grades, marks, strict=True) if not m.is_full]
        lines = [f"{part.name}: full marks on {len(marks) - len(missed)} of {len(marks)} seeds"]
        if missed:
            seed, mark = min(missed, key=lambda pair: pair[1].score)
            problem = f": {mark.problem}" if mark.problem else "."
            lines += [f"It gets {mark.score:g} of {part.points:g} with --seed {seed}{problem}"]
        progress = [mark.progress for mark in marks if mark.progress is not None]
        if isinstance(part, Part) and len(progress) > 1:
            lines += [f"Its progress is from {min(progress):.2f} to {max(progress):.2f}."]
            lines += [advice(part, progress)]
        return "\n  ".join(lines)


def advice(part: Part, progress: list[float]) -> str:
    """From the lower end of a prediction interval for the progress on one more seed."""
    count, mean = len(progress), float(np.mean(progress))
    reach = special.stdtrit(count - 1, 1 - UNLUCKY) * math.sqrt(1 + 1 / count)
    luck = float(reach * np.std(progress, ddof=1))
    full = math.floor(100 * min(mean - luck, *progress, HIGHEST) + 1e-9) / 100
    if mean <= LOWEST:
        return "It does little better than the baseline: check the solution and the reference."
    if full < LOWEST:
        runs = math.ceil(part.runs * max(2 * luck / mean, 1.5) ** 2)
        return f"Luck counts too much for any threshold: try more seeds, or runs = {runs}."
    start = max(full - (part.full_marks_at - part.no_marks_at), full / 2)
    return (
        f"Suggested: no_marks_at = {start:.2f}, full_marks_at = {full:.2f} "
        f"(now {part.no_marks_at:g} and {part.full_marks_at:g})."
    )


def check_rubric(rubric: Rubric, solution: str | os.PathLike[str], seeds: int = 20) -> RubricCheck:
    """Grade it just as a student's is graded, on seeds that nothing was tuned on."""
    seeds = checks.integer("seeds", seeds, low=2, high=MAX_SEEDS)
    found = named([solution], rubric.file)
    if len(found) != 1:
        raise SettingError(f"check takes one solution, but {solution} holds {len(found)}")
    ((name, submission),), confinement = found.items(), confinement_for(is_own_check=True)
    grades, times = {}, []
    with closing(Launcher(rubric.preload)) as launcher:
        for _ in trange(seeds, unit="seed", delay=0.5, disable=None):
            seed, started = seeding.resolve(None), time.perf_counter()
            judges = [judge_of(part, seed, is_secret=False) for part in rubric.parts]
            grader = SubmissionGrader(rubric, False, judges, launcher, confinement)
            ready = time.perf_counter()
            grades[seed] = grade = grader.grade(name, submission)
            lent = sum(judge.seconds_on_demand for judge in judges)
            times.append([ready - started + lent, time.perf_counter() - ready - lent])
            if all(mark.problem for mark in grade.marks):
                raise SettingError(f"{name} cannot be played: {grade.problem}")
    return RubricCheck(rubric, grades, *np.mean(times, axis=0).tolist())
