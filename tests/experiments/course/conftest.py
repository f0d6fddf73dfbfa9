import io
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import nbformat
import pytest

from banditarium.experiments.course.rubric import read_rubric

HERE = Path(__file__).parent

SMALL_RUBRIC = """
title = "Small"

[limits]
seconds = 20
memory_mb = 400
output_mb = 1

[[parts]]
name = "UCB"
agent = "UCB"
points = 6
env = "KArmedBandit-v0"
settings = { means = [0.1, 0.1, 0.9], rewards = "bernoulli", horizon = 30 }
runs = 8
reference = "ucb(c=0.5)"
full_marks_at = 0.6
hint = "Mind the bonus."

[[parts]]
name = "Thompson"
agent = "Thompson"
points = 4
env = "KArmedBandit-v0"
settings = { means = [0.1, 0.1, 0.9], rewards = "bernoulli", horizon = 30 }
runs = 8
reference = "thompson-sampling"
full_marks_at = 0.6
"""


@pytest.fixture
def rubric_file(tmp_path):
    path = tmp_path / "rubric.toml"
    path.write_text(SMALL_RUBRIC)
    return path


@pytest.fixture
def rubric(rubric_file):
    return read_rubric(rubric_file)


@pytest.fixture
def impatient(rubric):
    """A rubric with less time, for submissions that will use all of it."""
    return lambda seconds: replace(rubric, limits=replace(rubric.limits, seconds=seconds))


@pytest.fixture
def submit(tmp_path):
    """Write the correct K-armed solution, with more code after it or another body for UCB's act."""

    def write(name, after="", act=None):
        source = (HERE / "solutions/k_armed.py").read_text() + after
        if act:
            source += f"\nclass UCB(UCB):\n    def act(self, obs):\n        {act}\n"
            source += "        return super().act(obs)\n"
        path = tmp_path / "class" / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
        return path

    return write


@pytest.fixture(scope="session")
def benchmark_kit():
    """The functions of benchmarks/assignments.py."""
    return SimpleNamespace(**run_path(str(HERE.parents[2] / "benchmarks/assignments.py")))


@pytest.fixture
def own_rubric(tmp_path):
    """Write hw/rubric.toml, with more lines, on the instructor's files in private/."""
    shutil.copytree(HERE / "own", tmp_path / "private")
    (tmp_path / "hw").mkdir()

    def write(*lines, env="../private/doors.py:Doors", reference="../private/answer.py:Knocker"):
        head = 'title = "Doors"\n[[parts]]\nname = "Doors"\nagent = "Mine"\npoints = 10\nruns = 8'
        path = tmp_path / "hw/rubric.toml"
        path.write_text("\n".join([head, f'env = "{env}"', f'reference = "{reference}"', *lines]))
        return path

    return write


@pytest.fixture
def knocker():
    """A right answer to that rubric."""
    return """
import banditarium as bt
class Mine(bt.Agent):
    def setup(self):
        self.misses = 0
    def act(self, obs):
        return self.misses
    def update(self, action, reward, next_obs):
        self.misses += reward == 0
"""


@pytest.fixture
def notebook():
    def text(*cells):
        made = [nbformat.v4.new_markdown_cell("class UCB: my notes")]
        made += map(nbformat.v4.new_code_cell, cells)
        return nbformat.writes(nbformat.v4.new_notebook(cells=made))

    return text


@pytest.fixture
def zipped():
    def content(files):
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        return stream.getvalue()

    return content
