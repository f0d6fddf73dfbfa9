"""Assignments on the instructor's own environments, objectives, wrappers and references."""

import io
import shutil
import zipfile
from pathlib import Path

import pytest

from banditarium.errors import DataError
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.gradescope import autograder_zip
from banditarium.experiments.course.lockstep import grading_seed
from banditarium.experiments.course.rubric import read_rubric

FIXED = """
import banditarium as bt
class Mine(bt.Agent):
    def act(self, obs):
        return {action}
    def recommend(self):
        return {best}
"""


@pytest.fixture
def mark(own_rubric, tmp_path):
    def of(rubric_file, source):
        (tmp_path / "student.py").write_text(source)
        return grade(read_rubric(rubric_file), [tmp_path / "student.py"]).grades[0].marks[0]

    return of


@pytest.mark.parametrize("metric", ["misses", "total_reward", "mean_reward"])
def test_any_metric_of_an_own_environment_under_an_own_wrapper(own_rubric, knocker, mark, metric):
    file = own_rubric(f'metric = "{metric}"', 'wrappers = ["../private/doors.py:Paid(prize=5)"]')
    part, misses = read_rubric(file).parts[0], 0
    env = part.make_env()
    for run in range(8):  # It tries the doors in order, so the prize's number is its misses.
        env.reset(seed=grading_seed(0, part, run))
        misses += env.unwrapped.prize / 8
    total = 5 * (12 - misses)
    result = mark(file, knocker)
    expected = {"misses": misses, "total_reward": total, "mean_reward": total / 12}[metric]
    assert (result.score, result.regret) == (10, pytest.approx(expected))
    assert mark(file, FIXED.format(action=0, best=0)).score == 0


def test_a_recommendation_is_graded_on_an_own_objective(own_rubric, mark):
    file = own_rubric(
        'settings = { problem = "../private/doors.py:problem", horizon = 8, randomize = false }',
        'metric = "recommendation_regret"',
        env="ContinuousBandit-v0",
        reference="gp-ei",
    )
    assert mark(file, FIXED.format(action=[1.0], best=[0.0])).regret == pytest.approx(0.2**2)
    assert mark(file, FIXED.format(action=[1.0], best=None)).regret == pytest.approx(0.7**2)
    assert "illegal action" in mark(file, FIXED.format(action=[1.0], best=[7.0])).problem


def test_as_many_arms_as_the_environment_allows(own_rubric, mark):
    settings = "settings = { means = '../private/many.py:means', horizon = 3, randomize = false }"
    file = own_rubric(settings, env="KArmedBandit-v0", reference="../private/many.py:Last")
    (file.parents[1] / "private/many.py").write_text(
        "import numpy as np\nmeans = np.linspace(0, 1, 50_001)\n"
        + FIXED.format(action=50_000, best=None).replace("Mine", "Last")
    )
    assert mark(file, FIXED.format(action=25_000, best=None)).regret == pytest.approx(1.5)


def test_the_students_process_holds_nothing_of_the_instructors(own_rubric, knocker, mark):
    check = """
import gc
class Mine(Mine):
    def setup(self):
        super().setup()
        names = {kind.__name__ for kind in gc.get_objects() if issubclass(type(kind), type)}
        assert "Mine" in names and not names & {"Doors", "Knocker"}
"""
    assert mark(own_rubric(), knocker + check).score == 10


def test_a_cost_function_that_would_carry_the_objective_along_is_refused(own_rubric):
    settings = 'settings = { problem = "../private/leaky.py:problem", budget = 9 }'
    file = own_rubric(settings, env="MultiFidelityBandit-v0", reference="boca")
    (file.parents[1] / "private/leaky.py").write_text(
        "import banditarium as bt\ndef f(x, z): return x[0]\n"
        "problem = bt.Problem(f, [(0, 1)], fidelities=[(0, 1)], cost=lambda z: 1 + f(z, z))"
    )
    with pytest.raises(DataError, match="the task refers to f"):
        read_rubric(file)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "../private/doors.py:Gates"}, "env: .*doors.py defines no Gates"),
        ({"env": "../private/doors.py"}, "like 'file.py:Name'"),
        ({"env": "../private/answer.py:Knocker"}, "a Gymnasium environment"),
        ({"reference": "../private/doors.py:Doors"}, "a subclass of banditarium.Agent"),
        ({"reference": "../private/answer.py:Knocker(step=2)"}, "reference: TypeError"),
    ],
)
def test_a_wrong_name_is_explained(own_rubric, changes, message):
    with pytest.raises(DataError, match=message):
        read_rubric(own_rubric(**changes))


def test_the_zip_takes_imported_neighbours_and_named_data_and_nothing_else(own_rubric, tmp_path):
    file, private = own_rubric(), tmp_path / "private"
    shutil.move(private / "answer.py", private / "neighbour.py")
    (private / "answer.py").write_text(
        "from pathlib import Path\nfrom neighbour import Knocker\n"
        "Path(__file__).with_name('table.csv').read_text()"
    )
    (private / "table.csv").write_text("1")
    (private / "exam.txt").write_text("unrelated")
    with pytest.raises(DataError, match="Name its data under `files`"):
        autograder_zip(file, 1)
    file.write_text('files = ["../private/*.csv"]\n' + file.read_text())
    names = zipfile.ZipFile(io.BytesIO(autograder_zip(file, 1))).namelist()
    assert {Path(name).name for name in names if name.startswith("course/")} == {
        *("rubric.toml", "doors.py", "answer.py", "neighbour.py", "table.csv")
    }
