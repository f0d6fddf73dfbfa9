"""From a results folder to `Results`."""

import os
from pathlib import Path

from banditarium.errors import StorageError
from banditarium.experiments.reporting.results import Results
from banditarium.experiments.storage.manifest import MANIFEST, Manifest
from banditarium.experiments.storage.run_files import read_runs


def load(folder: str | os.PathLike[str]) -> Results:
    """Read the results that `compare(..., out=folder)` stored, finished or not."""
    path = Path(folder).expanduser()
    manifest = Manifest.read(path)
    if manifest is None:
        raise StorageError(f"{path} holds no results: it has no {MANIFEST}")
    return Results(manifest, {p.key: read_runs(path / p.folder, p.runs) for p in manifest.pairs})
