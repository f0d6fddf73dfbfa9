"""The assignments, and writing one out for a class."""

import os
from importlib import resources
from pathlib import Path

from banditarium import checks
from banditarium.errors import StorageError
from banditarium.experiments.storage.files import write_atomically

ASSIGNMENTS = ["k-armed", "linear", "gp", "multi-fidelity", "workers", "safe", "games", "ppo"]
MATERIALS = resources.files("banditarium.experiments.course") / "materials"


def write_assignment(name: str, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the handout, starter and rubric, or nothing if that would replace an edited file."""
    source = MATERIALS / checks.choice("the assignment", name, ASSIGNMENTS)
    folder = Path(folder).expanduser()
    # Starters are stored under another suffix, so that they are not modules of the package.
    files = {
        folder / entry.name.removesuffix(".jinja"): entry.read_bytes() for entry in source.iterdir()
    }
    files[folder / "handout.md"] += b"\n" + (MATERIALS / "grading.md").read_bytes()
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise StorageError(f"{path} exists and differs from ours: choose another folder")
    for path, content in files.items():
        write_atomically(path, content)
    return sorted(files)


def is_blank_starter(content: bytes) -> bool:
    """As it was handed out, but for white space. That of `ppo` has no blanks, and is sent so."""
    if b"NotImplementedError" not in content:
        return False
    starters = (MATERIALS / name / "agent.py.jinja" for name in ASSIGNMENTS)
    return any(content.split() == starter.read_bytes().split() for starter in starters)
