"""The files that grading leaves: the class's CSV and leaderboard, and each student's feedback."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from banditarium.experiments.course.grader import Grade, Gradebook
from banditarium.experiments.course.gradescope import results_json
from banditarium.experiments.course.scoring import Mark
from banditarium.experiments.reporting import pages
from banditarium.experiments.storage.files import write_atomically

TABLE, LEADERBOARD, RESULTS, FEEDBACK = (
    "grades.csv",
    "leaderboard.html",
    "results.json",
    "feedback.txt",
)


def output_paths(folder: Path, names: Collection[str]) -> list[Path]:
    """All that `write_outputs` writes for submissions with these names."""
    own = [place / file for place in _places(folder, names) for file in (RESULTS, FEEDBACK)]
    return [folder / TABLE, folder / LEADERBOARD, *own]


def write_outputs(book: Gradebook, folder: Path) -> None:
    # The byte-order mark makes Excel read accented names rightly.
    write_atomically(folder / TABLE, class_table(book).encode("utf-8-sig"))
    write_atomically(folder / LEADERBOARD, leaderboard(book).encode())
    places = _places(folder, [grade.name for grade in book.grades])
    for place, grade in zip(places, book.grades, strict=True):
        write_atomically(place / RESULTS, results_json(grade).encode())
        write_atomically(place / FEEDBACK, f"{grade}\n".encode())


def class_table(book: Gradebook) -> str:
    parts = [part.name for part in book.rubric.parts]
    rows: list[list[str | float]] = [["name", "score", "out_of", "passed", *parts, "problem"]]
    for grade in book.grades:
        total: list[str | float] = [
            grade.score,
            book.rubric.points,
            "yes" if grade.passed else "no",
        ]
        rows.append([grade.name, *total, *(mark.score for mark in grade.marks), grade.problem])
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def leaderboard(book: Gradebook) -> str:
    """Meant for the class to see, so it holds no feedback."""
    ranked = sorted(book.grades, key=_standing, reverse=True)
    ranks: dict[tuple[float, float], int] = {}
    rows = []
    for place, grade in enumerate(ranked, 1):
        rank = ranks.setdefault(_standing(grade), place)
        rows.append([rank, grade.name, f"{grade.score:g}", *map(_outcome, grade.marks)])
    return pages.render("leaderboard", rubric=book.rubric, scales=book.scales, rows=rows)


def _outcome(mark: Mark) -> str:
    if mark.regret is not None:
        return f"{mark.regret:.3g}"
    return "stopped" if mark.problem else "follows the rule" if mark.score else "departs from it"


def _standing(grade: Grade) -> tuple[float, float]:
    """Progress, which has no ceiling, separates those with full marks."""
    progress = sum(mark.part.points * max(mark.progress or 0, 0) for mark in grade.marks)
    return grade.score, progress


def _places(folder: Path, names: Collection[str]) -> list[Path]:
    """A lone submission's files go at the top, where Gradescope looks for them."""
    return [folder] if len(names) == 1 else [folder / "feedback" / name for name in names]


def _cell(value: str | float) -> str:
    """A leading quote keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return f"{value:g}"
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
