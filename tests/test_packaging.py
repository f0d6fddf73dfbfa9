"""A wheel and a git URL each install outside the checkout, and run the README's examples."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
FOLDERS = {
    "core": "",
    "envs": "envs",
    "agents": "agents",
    "wrappers": "wrappers",
    "experiments": "experiments",
}
# The dependencies are those of the tests' own environment, so nothing is downloaded.
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]


@pytest.fixture
def source(tmp_path):
    """A copy, because a build leaves files behind."""
    copy = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, *OFFLINE], check=True)


def run_examples(requirement, folder):
    pip("install", "--target", folder / "site", requirement)
    example = "\n".join(re.findall(r"```python\n(.*?)```", README, re.DOTALL))
    (folder / "agents.py").write_text(
        "raise ImportError('a student file, which must not be imported')"
    )
    script = f"{example}\nprint(bt.agents.__file__)"
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=folder, env=environment, text=True
    )
    assert Path(printed.splitlines()[-1]).is_relative_to(folder / "site")


def test_the_wheel_holds_every_source_file_and_runs(source, tmp_path):
    expected = {
        Path("banditarium", target, path.relative_to(source / folder)).as_posix()
        for folder, target in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    pip("wheel", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info" not in name} == expected
    run_examples(wheel, tmp_path)


def test_a_git_url_runs(source, tmp_path):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        subprocess.run(["git", *arguments], cwd=source, check=True, capture_output=True)
    run_examples(f"git+{source.as_uri()}", tmp_path)
