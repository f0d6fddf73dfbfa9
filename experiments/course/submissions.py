"""Submissions on disk: what each is called, and the private copy from which it runs."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from banditarium.errors import DataError
from banditarium.experiments.course.failure import Failure, printable

# Room for trained weights, but not for a data set or a virtual environment.
MAX_MEGABYTES = 200
MAX_FILES = 2_000
_CLUTTER = {"__pycache__", "__MACOSX", "venv"}
_FOR_A_CLASS = "To grade a class, name each submission, as in `submissions/*`."


def named(paths: Iterable[str | os.PathLike[str]], file: str) -> dict[str, Path]:
    """Each by its file's or folder's name, numbered where a file system would see a repeat."""
    submissions: dict[str, Path] = {}
    taken = set()
    # Unlike pathlib's, these follow no link, and accept a name such as Word's ~$report.docx.
    whole = [os.path.abspath(os.path.expanduser(path)) for path in paths]  # noqa: PTH100, PTH111
    for path in dict.fromkeys(map(Path, whole)):
        if not path.exists():
            raise DataError(f"there is no submission at {path}")
        stem = path.parent.name if path.name == file else path.name.removesuffix(".py")
        name = stem = printable(" ".join(stem.split())).strip(".") or "submission"
        repeat = 1
        while name.casefold() in taken:
            repeat += 1
            name = f"{stem} ({repeat})"
        taken.add(name.casefold())
        submissions[name] = path
    return submissions


def copy_to(folder: Path, submission: Path, file: str) -> Path:
    """Returns the file to run. From a copy it cannot change the original or import a classmate."""
    try:
        sources = _contents(submission, file)
        if sum(source.stat().st_size for source in sources.values()) > MAX_MEGABYTES * 10**6:
            raise _too_large()
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
    except OSError as error:
        raise Failure(f"it cannot be read: {error.strerror or error}", "Submit it again.") from None
    return folder / file


def _contents(submission: Path, file: str) -> dict[Path, Path]:
    """From each file's place in the copy to the file."""
    if not submission.is_dir():
        if submission.suffix.lower() != ".py":
            raise Failure("it is not a Python file or a folder", f"Submit {file} itself.")
        return {Path(file): submission}
    files = list(_files_in(submission))
    roots = [path.parent for path in files if path.name == file]
    if submission in roots:
        roots = [submission]
    if not roots:
        raise Failure(f"there is no {file} in it", f"Name your file {file}. {_FOR_A_CLASS}")
    if len(roots) > 1:
        raise Failure(
            f"there are {len(roots)} files named {file} in it", f"Submit one. {_FOR_A_CLASS}"
        )
    return {path.relative_to(roots[0]): path for path in files if roots[0] in path.parents}


def _files_in(folder: Path) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _CLUTTER and name[0] != "."]
        if (count := count + len(names)) > MAX_FILES:
            raise _too_large()
        yield from (path for name in names if (path := Path(parent, name)).is_file())


def _too_large() -> Failure:
    return Failure(
        f"it is over the limit of {MAX_MEGABYTES} MB or {MAX_FILES:,} files",
        "Leave out logs, checkpoints and installed packages.",
    )
