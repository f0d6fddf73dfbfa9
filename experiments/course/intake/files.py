"""The files of a folder or a zip, listed without reading or unpacking any."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import TypeAlias

from banditarium.experiments.course.failure import Failure

# Room for trained weights, but not for a data set or a virtual environment.
MAX_MEGABYTES = 200
MAX_FILES = 2_000
_CLUTTER = {"__pycache__", "__MACOSX", "venv", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class File:
    size: int
    _read: Callable[[], bytes]

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(path.stat().st_size, path.read_bytes)

    @classmethod
    def holding(cls, content: bytes) -> "File":
        return cls(len(content), lambda: content)

    def read(self) -> bytes:
        check_size([self])
        try:
            return self._read()
        except Exception as error:  # Each kind of compression has errors of its own.
            raise unreadable(error) from None


Files: TypeAlias = dict[PurePosixPath, File]


def is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith(".")


def in_folder(folder: Path) -> Files:
    """Links are left out: one could point at the instructor's files."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for path in (Path(parent, name) for name in sorted(names) if not is_clutter(name)):
            if path.is_file() and not path.is_symlink():
                files[PurePosixPath(path.relative_to(folder).as_posix())] = File.at(path)
        if len(files) > MAX_FILES:
            raise _too_large()
    return files


def in_zip(source: Path | File) -> Files:
    """A member never yields more than its declared size, so sizes can be checked beforehand."""
    content = source if isinstance(source, Path) else io.BytesIO(source.read())
    try:
        archive = zipfile.ZipFile(content)
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise unreadable(error) from None
    files = {}
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # It takes either slash, as zips from Windows need.
        if path.anchor or ".." in path.parts or any(PureWindowsPath(p).drive for p in path.parts):
            raise Failure(
                f"the zip has a path outside itself: {member.filename}",
                "Zip your folder again, from the folder above it.",
            )
        is_file = path.parts and not member.filename.endswith(("/", "\\"))
        if is_file and not any(map(is_clutter, path.parts)):
            read = partial(_unpacked, archive, member)
            files[PurePosixPath(*path.parts)] = File(member.file_size, read)
    return files


def check_size(files: Iterable[File]) -> None:
    sizes = [file.size for file in files]
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_MEGABYTES * 10**6:
        raise _too_large()


def unreadable(error: Exception) -> Failure:
    reason = getattr(error, "strerror", None) or error
    return Failure(f"it cannot be read: {reason}", "Submit it again, without a password.")


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("the zip must use Deflate, the usual compression")  # Others have no bound.
    if member.flag_bits & 1:
        raise ValueError("the zip is encrypted")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _too_large() -> Failure:
    return Failure(
        f"it is over the limit of {MAX_MEGABYTES} MB or {MAX_FILES:,} files",
        "Leave out logs, checkpoints and installed packages.",
    )
