"""Gradescope's two formats: a submission's results.json, and the autograder's zip file."""

import io
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import chdir
from importlib import import_module, metadata, resources
from pathlib import Path
from typing import Any

from jinja2 import Template

from banditarium.errors import DataError
from banditarium.experiments.course.grader import Grade
from banditarium.experiments.course.parts import Part
from banditarium.experiments.course.rubric import Rubric, read_rubric
from banditarium.experiments.course.watchdog import total_minutes

DEFAULT_TIMEOUT_MINUTES = 10
OWN_MINUTES = 2  # For the baselines, references and environments. Our rubrics need seconds.
SCRIPTS = resources.files("banditarium.experiments.course") / "autograder"
PACKAGE = "banditarium"
# An editable install keeps these beside the core's folder, not inside it.
SUBPACKAGES = ["agents", "envs", "experiments", "wrappers"]


def results_json(grade: Grade) -> str:
    """Every text is declared plain, so that nothing a student wrote is shown as HTML."""
    tests = [
        {
            "name": mark.part.name,
            "name_format": "text",
            "score": mark.score,
            "max_score": mark.part.points,
            "output": mark.feedback,
            "output_format": "text",
        }
        for mark in grade.marks
    ]
    results: dict[str, Any] = {
        "score": grade.score,
        "output": "Your submission has been graded.",
        "output_format": "text",
        "visibility": grade.rubric.visibility,
        "stdout_visibility": "hidden",
        "tests": tests,
    }
    # Gradescope's `visibility` governs the tests and the score, and promises nothing of the rest.
    if grade.rubric.visibility == "visible":
        results["output"] = f"{grade.verdict}\n{grade.note}".strip()
        results["leaderboard"] = [{"name": "Score", "value": grade.score}] + [
            {
                "name": mark.part.name,
                "value": round(mark.regret, 4),
                "order": "desc" if mark.part.is_maximised() else "asc",
            }
            for mark in grade.marks
            if isinstance(mark.part, Part) and mark.regret is not None
        ]
    return json.dumps(results, indent=2, allow_nan=False) + "\n"


def longest_minutes(rubric: Rubric) -> int:
    """What grading one submission can take."""
    return total_minutes(rubric) + OWN_MINUTES


def autograder_zip(rubric_file: Path, seed: int) -> bytes:
    """It carries this very copy of the package, and pins its requirements to the versions here."""
    rubric = read_rubric(rubric_file)
    requirements = [*_pinned_requirements(), *rubric.requirements]
    course, rubric_name = _course_files(rubric_file, rubric)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("setup.sh", "run_autograder"):
            script = Template((SCRIPTS / f"{name}.jinja").read_text(), keep_trailing_newline=True)
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100755 << 16  # Unix, and executable.
            archive.writestr(entry, script.render(python=python, rubric=shlex.quote(rubric_name)))
        archive.writestr("secret-seed.txt", f"{seed}\n")
        archive.writestr("requirements.txt", "\n".join(requirements) + "\n")
        for name, file in sorted((dict(_package_files()) | course).items()):
            archive.writestr(name, file.read_bytes())
    return content.getvalue()


def _course_files(rubric_file: Path, rubric: Rubric) -> tuple[dict[str, Path], str]:
    """The rubric and the instructor's files, placed as they are here, and the rubric's place."""
    rubric_file, own = rubric_file.parent.resolve() / rubric_file.name, rubric.own_files()
    root = os.path.commonpath([file.parent for file in (rubric_file, *own)])
    places = {file: f"course/{file.relative_to(root).as_posix()}" for file in (rubric_file, *own)}
    with tempfile.TemporaryDirectory() as folder:
        for file, place in places.items():
            Path(folder, place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(folder, place))
        try:
            with chdir(Path(folder, places[rubric_file]).parent):
                read_rubric(rubric_file.name)
        except DataError as error:
            raise DataError(
                f"the rubric does not load from the files that the zip would hold. Name its data "
                f"under `files`, and open them from the rubric's or the script's folder. {error}"
            ) from None
    return {place: file for file, place in places.items()}, places[rubric_file]


def _pinned_requirements() -> list[str]:
    """Those with a marker are for Linux, which this machine may not be."""
    required = [line for line in metadata.requires(PACKAGE) or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in required if ";" not in line]
    for_linux = [line for line in required if ";" in line]
    return [*(f"{name}=={metadata.version(name)}" for name in names), *for_linux]


def _package_files() -> Iterator[tuple[str, Path]]:
    for package in [PACKAGE, *(f"{PACKAGE}.{name}" for name in SUBPACKAGES)]:
        (folder,) = import_module(package).__path__
        for parent, _, names in os.walk(folder, followlinks=True):  # Some installers link files.
            for file in (Path(parent, name) for name in names if "__pycache__" not in parent):
                yield (
                    Path("package", *package.split("."), file.relative_to(folder)).as_posix(),
                    file,
                )
