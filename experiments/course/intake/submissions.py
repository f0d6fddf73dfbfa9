"""Whose submissions some paths hold. One may be a class, from Moodle, Canvas or Gradescope."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from banditarium.errors import DataError
from banditarium.experiments.course.failure import Failure, printable
from banditarium.experiments.course.intake.files import (
    File,
    Files,
    in_folder,
    in_zip,
    is_clutter,
    unreadable,
)

MAX_NAME = 60  # Characters. It names a folder, for which 255 bytes is the usual limit.
ROSTER = "submission_metadata.yml"  # Gradescope's.
_PATTERNS = [
    re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)"),  # Moodle
    re.compile(r"(?P<name>[^_]+)_(?i:late_)?(?P<id>\d+)_\d{5,}_(?P<file>.+)"),  # Canvas
    re.compile(r"(?P<name>submission)_(?P<id>\d+)(?P<file>)"),  # Gradescope
]

Submission: TypeAlias = Callable[[], Files]
"""Lists its files, or raises the `Failure` that only this student should bear."""


@dataclass(frozen=True)
class _Item:
    """A file or a folder, on disk or at the top of a zip."""

    name: str
    is_folder: bool
    files: Submission
    folder: str = ""

    @property
    def owner(self) -> re.Match[str] | None:
        """Where a course's site has named it."""
        return next(filter(None, (pattern.fullmatch(self.name) for pattern in _PATTERNS)), None)


def named(paths: Iterable[str | os.PathLike[str]], file: str) -> dict[str, Submission]:
    """Each by its student, file or folder, numbered where a file system would see a repeat."""
    items = [item for path in whole_paths(paths) for item in _items_at(path)]
    roster = {key: name for i in items if i.name == ROSTER for key, name in _roster(i).items()}
    groups: dict[tuple[str, int], list[_Item]] = defaultdict(list)
    for number, item in enumerate(items):
        if owner := item.owner:
            name = roster.get(item.name, owner["name"])[:MAX_NAME]
            groups[f"{name} ({owner['id']})", -1].append(item)
        elif item.name != ROSTER:
            stem = re.sub(r"(?i)\.(py|ipynb|zip)$", "", item.name)
            is_generic = not item.is_folder and stem == file.removesuffix(".py")
            groups[((is_generic and item.folder) or stem)[:MAX_NAME], number].append(item)
    submissions: dict[str, Submission] = {}
    taken = set()
    for (label, _), group in groups.items():
        label = re.sub(r"[/\\]", " ", label)
        name = stem = printable(" ".join(label.split())).strip(". ") or "submission"
        repeat = 1
        while name.casefold() in taken:
            repeat += 1
            name = f"{stem} ({repeat})"
        taken.add(name.casefold())
        submissions[name] = partial(_merged, group)
    return submissions


def whole_paths(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    # Unlike pathlib's, these follow no link, and accept a name such as Word's ~$report.docx.
    whole = [os.path.abspath(os.path.expanduser(path)) for path in paths]  # noqa: PTH100, PTH111
    return list(dict.fromkeys(map(Path, whole)))


def _items_at(path: Path) -> list[_Item]:
    """The students' items if it is a class's download, or else the path itself."""
    if not path.exists():
        raise DataError(f"there is no submission at {path}")
    item = _on_disk(path)
    if item.owner:
        return [item]
    try:
        inside = _top_of_folder(path) if item.is_folder else _top_of_zip(path)
    except (Failure, OSError):  # Its feedback will say why.
        return [item]
    return inside if _is_class(inside) else [item]


def _is_class(items: list[_Item]) -> bool:
    owners = [item.owner["name"] for item in items if item.owner]
    has_roster = any(item.name == ROSTER for item in items)  # A student too may say submission_2.
    owned = sum(has_roster or name != "submission" for name in owners)
    return owned > 0 and 2 * owned >= len(items)


def _on_disk(path: Path) -> _Item:
    def files() -> Files:
        try:
            return in_folder(path) if path.is_dir() else {PurePosixPath(path.name): File.at(path)}
        except OSError as error:
            raise unreadable(error) from None

    return _Item(path.name, path.is_dir(), files, path.parent.name)


def _top_of_folder(folder: Path) -> list[_Item]:
    paths = [p for p in sorted(folder.iterdir()) if not is_clutter(p.name) and not p.is_symlink()]
    items = list(map(_on_disk, paths))
    is_wrapped = len(items) == 1 and items[0].is_folder and not items[0].owner
    return _top_of_folder(paths[0]) if is_wrapped else items


def _top_of_zip(path: Path) -> list[_Item]:
    files = in_zip(path) if path.suffix.lower() == ".zip" else {}
    while True:
        groups: dict[tuple[str, bool], Files] = defaultdict(dict)
        for inner, file in sorted(files.items()):
            top, *rest = inner.parts
            groups[top, bool(rest)][PurePosixPath(*rest or [top])] = file
        items = [_Item(name, is_folder, own.copy) for (name, is_folder), own in groups.items()]
        if len(items) != 1 or not items[0].is_folder or items[0].owner:
            return items
        files = items[0].files()


def _merged(group: list[_Item]) -> Files:
    """One student's, each under the name that the student gave it."""
    files: Files = {}
    for item in group:
        owner = item.owner
        for path, file in item.files().items():
            if owner and not item.is_folder and owner["file"].strip("."):
                path = PurePosixPath(owner["file"])
            if path in files:  # Sent twice: the feedback will ask which is meant.
                path = path.with_stem(f"{path.stem} ({len(files) + 1})")
            files[path] = file
    return files


def _roster(item: _Item) -> dict[str, str]:
    """From each of Gradescope's folders to its students."""
    import yaml

    try:
        (file,) = item.files().values()
        table = yaml.load(file.read(), yaml.CBaseLoader)  # It makes only text, lists and dicts.
        return {
            folder: " & ".join(student[":name"] for student in entry[":submitters"])
            for folder, entry in table.items()
        }
    except (Failure, yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError):
        raise DataError(
            f"{ROSTER} does not name each submission's students: export it again from Gradescope, "
            "or name its folders alone, as in `export/submission_[0-9]*`"
        ) from None
