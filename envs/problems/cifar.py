"""CIFAR-10's binary files: records of one label byte and 3,072 pixel bytes."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from banditarium.errors import DataError

TRAINING_FILES = [f"data_batch_{number}.bin" for number in range(1, 6)]
RECORD_BYTES = 1 + 3 * 32 * 32
MAX_RECORDS = 100_000  # In one file; the published ones have 10,000.


def read_cifar10(
    folder: str | os.PathLike[str], *, test: bool = False
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The images, (n, 3, 32, 32), and labels of the training files or of the test file."""
    names = ["test_batch.bin"] if test else TRAINING_FILES
    records = np.concatenate([_records(Path(folder, name).expanduser()) for name in names])
    return records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]


def _records(path: Path) -> NDArray[np.uint8]:
    if not path.is_file():
        raise DataError(f"there is no file {path}: the folder must hold CIFAR-10's binary version")
    count, rest = divmod(path.stat().st_size, RECORD_BYTES)
    if rest or not 0 < count <= MAX_RECORDS:
        raise DataError(
            f"{path} must hold 1 to {MAX_RECORDS:,} whole records of {RECORD_BYTES:,} bytes"
        )
    records = np.fromfile(path, np.uint8).reshape(count, RECORD_BYTES)
    if records[:, 0].max() > 9:
        raise DataError(f"{path}, record {records[:, 0].argmax() + 1}: a label must be 0 to 9")
    return records
