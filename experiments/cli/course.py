"""The commands that set and grade assignments."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from banditarium.errors import SettingError, StorageError
from banditarium.experiments.course.assignments import ASSIGNMENTS, write_assignment
from banditarium.experiments.course.secret import create_secret, read_secret
from banditarium.experiments.storage.files import write_atomically

CLASS_FOLDER = Path("grades")


def assignment(
    name: Annotated[str, Argument(help=f"One of {', '.join(ASSIGNMENTS)}.")],
    folder: Annotated[Path, Argument(help="Where to write it. It holds nothing secret.")],
) -> None:
    """Write an assignment's handout, starter and rubric."""
    for path in write_assignment(name, folder):
        print(f"Wrote {path}")


def grade(
    rubric: Annotated[Path, Argument(help="The assignment's rubric.toml.")],
    submissions: Annotated[
        list[Path] | None,
        Argument(
            help="Python files, notebooks, folders or zips; or a download from Moodle, "
            "Canvas or Gradescope."
        ),
    ] = None,
    secret_file: Annotated[
        Path | None, Option(help="The instructor's seed. A missing file is made, with a new one.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="Other instances to practise on. [default: the public seed]")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="A folder for the CSV, leaderboard, feedback and results.json. "
            f"[default: {CLASS_FOLDER} for a class, none for one submission]"
        ),
    ] = None,
    autograder: Annotated[
        Path | None, Option(help="Write the zip for Gradescope here. Needs --secret-file.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the files of an earlier grading.")
    ] = False,
    jobs: Annotated[
        int | None, Option(help="Submissions at once. [default: one for each core]")
    ] = None,
    unconfined: Annotated[
        bool, Option("--unconfined", help="Let submissions do whatever you can.")
    ] = False,
    user: Annotated[
        str | None, Option(help="As root: an unprivileged account for submissions to run as.")
    ] = None,
) -> None:
    """Play submissions on random instances, and mark them against a reference agent."""
    from banditarium.experiments.course import grader, gradescope, outputs
    from banditarium.experiments.course.intake.submissions import named
    from banditarium.experiments.course.rubric import read_rubric

    if not submissions and not autograder:
        raise SettingError("name at least one submission, or give --autograder")
    if secret_file and seed is not None:
        raise SettingError("give --seed or --secret-file, not both")
    if autograder and not secret_file:
        raise SettingError("--autograder needs --secret-file, or students could know the instances")
    rubric = rubric.expanduser()
    secret_file, out, autograder = (p and p.expanduser() for p in (secret_file, out, autograder))
    rules = read_rubric(rubric)
    found = named(submissions or [], rules.file)
    if len(found) > 1:
        out = out or CLASS_FOLDER
    if out and out.is_file():
        raise SettingError(f"--out must be a folder, but {out} is a file")
    if not overwrite:
        _check_absent([autograder] if autograder else [])
        _check_absent(outputs.output_paths(out, found) if out and found else [])
    if secret_file:
        seed = _secret_seed(secret_file)
    if autograder and seed is not None:
        write_atomically(autograder, gradescope.autograder_zip(rubric, seed))
        print(f"Wrote {autograder}. It holds the secret seed: upload it to Gradescope only.")
        if (minutes := gradescope.longest_minutes(rules)) > gradescope.DEFAULT_TIMEOUT_MINUTES:
            print(
                f"warning: under these limits a submission can take {minutes} minutes, but by "
                f"default Gradescope stops after {gradescope.DEFAULT_TIMEOUT_MINUTES}, and gives "
                "no marks. Raise its Autograder Timeout, or lower `seconds` in the rubric.",
                file=sys.stderr,
            )
    if not found:
        return
    book = grader.grade(
        rules,
        submissions or [],
        seed,
        jobs=jobs,
        practice=not secret_file,
        unconfined=unconfined,
        user=user,
        private=filter(None, [secret_file, out, autograder]),
    )
    if out:
        outputs.write_outputs(book, out)
    kind = "the secret" if secret_file else "the public" if seed is None else "a practice"
    print(f"{rules.title}, on {kind} seed\n")
    width = max(map(len, found))
    for result in book.grades:
        summary = f"{result.name:<{width}}  {result.verdict:<18}  {result.problem}"
        print(result if len(found) == 1 else summary.rstrip())
    if out:
        print(f"\nWrote the grades, the leaderboard and the feedback to {out}")


def check(
    rubric: Annotated[Path, Argument(help="The assignment's rubric.toml.")],
    solution: Annotated[Path, Argument(help="Your own, in any form that a student may submit.")],
    seeds: Annotated[int, Option(help="On how many fresh seeds to grade it.")] = 20,
) -> None:
    """Say how often a solution gets full marks and how long it takes, and suggest thresholds."""
    from banditarium.experiments.course.checking import check_rubric
    from banditarium.experiments.course.rubric import read_rubric

    print(check_rubric(read_rubric(rubric), solution, seeds))


def _secret_seed(file: Path) -> int:
    if not file.exists():
        create_secret(file)
        print(f"Made a new secret seed in {file}. Keep it to grade alike again.", file=sys.stderr)
    return read_secret(file)


def _check_absent(paths: Iterable[Path]) -> None:
    """Asked before grading, since an instructor may have adjusted the marks by hand."""
    for path in paths:
        if path.exists():
            raise StorageError(f"{path} exists: choose another place, or add --overwrite")
