"""The instructor's secret seed. It lives in a file, since any process can read a command line."""

from pathlib import Path

from banditarium import seeding
from banditarium.errors import DataError, StorageError


def create_secret(path: Path) -> None:
    try:
        path.touch(mode=0o600, exist_ok=False)
        path.write_text(f"{seeding.resolve(None)}\n")
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror}") from None


def read_secret(path: Path) -> int:
    try:
        return seeding.resolve(int(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:  # Its message would show the file's text.
        raise DataError(f"{path} must hold one whole number, 0 or more, in UTF-8") from None
