import csv
import json
import os
import random
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from banditarium.errors import BanditariumError
from banditarium.experiments.cli.app import app
from banditarium.experiments.course.checking import advice
from banditarium.experiments.course.rubric import read_rubric


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = CliRunner()
    return lambda *words: runner.invoke(app, list(map(str, words)), catch_exceptions=False).output


def test_a_student_sees_feedback_and_gets_no_files(command, rubric_file, submit, tmp_path):
    file = submit("mine", act="return 0")
    before = set(tmp_path.rglob("*"))
    output = command("grade", rubric_file, file)
    assert "on the public seed" in output
    assert "Every run ended on the same action" in output
    assert "Thompson: 4 / 4" in output
    assert set(tmp_path.rglob("*")) == before


def test_a_class_gets_a_table_a_leaderboard_and_feedback(command, rubric_file, submit):
    rubric_file.write_text(rubric_file.read_text().replace('"Small"', '"<script>"'))
    files = [submit("=1+1", act="raise ValueError('<b>')"), submit("a&b é"), submit("twin")]
    output = command("grade", rubric_file, *files, "--secret-file", "secret.txt")

    with Path("grades/grades.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["name", "score", "out_of", "passed", "UCB", "Thompson", "problem"],
            ["'=1+1", "4", "10", "no", "0", "4", "ValueError: <b>"],
            ["a&b é", "10", "10", "yes", "6", "4", ""],
            ["twin", "10", "10", "yes", "6", "4", ""],
        ]
    page = Path("grades/leaderboard.html").read_text(encoding="utf-8")
    for row in ("<td>1</td><td>a&amp;b é", "<td>1</td><td>twin", "<td>3</td><td>=1+1"):
        assert row in page
    assert "<script>" not in page
    assert "ValueError" not in page
    results = json.loads(Path("grades/feedback/=1+1/results.json").read_text())
    assert [(test["score"], test["max_score"]) for test in results["tests"]] == [(0, 6), (4, 4)]
    assert {test["output_format"] for test in results["tests"]} == {"text"}
    secret = Path("secret.txt").read_text().strip()
    assert secret not in output
    assert not any(secret.encode() in path.read_bytes() for path in Path("grades").rglob("*.*"))

    table = Path("grades/grades.csv").read_bytes()
    Path("grades/grades.csv").write_text("adjusted by hand")
    with pytest.raises(BanditariumError, match="--overwrite"):
        command("grade", rubric_file, *files, "--secret-file", "secret.txt")
    assert Path("grades/grades.csv").read_text() == "adjusted by hand"
    command("grade", rubric_file, *files, "--secret-file", "secret.txt", "--overwrite")
    assert Path("grades/grades.csv").read_bytes() == table
    assert Path("grades/leaderboard.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "at least one submission"),
        (["--autograder", "a.zip"], "needs --secret-file"),
        (["rubric.toml", "--seed", "1", "--secret-file", "s"], "not both"),
        (["rubric.toml", "--seed", "-1"], "seed must be at least 0"),
        (["rubric.toml", "--secret-file", "rubric.toml"], "must hold one whole number"),
        (["rubric.toml", "--out", "rubric.toml"], "must be a folder"),
        (["--autograder", "rubric.toml", "--secret-file", "s"], "rubric.toml exists"),
    ],
)
def test_a_wrong_command_is_refused(command, rubric_file, words, message):
    with pytest.raises(BanditariumError, match=message):
        command("grade", rubric_file, *words)


@pytest.mark.parametrize("visibility", ["hidden", "after_due_date", "after_published"])
def test_withheld_results_show_no_score_early(command, rubric_file, submit, visibility):
    rubric_file.write_text(f'visibility = "{visibility}"' + rubric_file.read_text())
    command("grade", rubric_file, submit("mine", after="print('Hello')"), "--out", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["score"], results["visibility"]) == (10, visibility)
    assert "leaderboard" not in results
    assert results["output"] == "Your submission has been graded."


@pytest.mark.parametrize(("seconds", "minutes"), [(120, []), (121, ["11"]), (300, ["22"])])
def test_limits_that_outlast_gradescope_get_a_warning(command, rubric_file, seconds, minutes):
    """Two parts may each take twice the limit by the clock, and the grader needs two minutes."""
    rubric_file.write_text(rubric_file.read_text().replace("seconds = 20", f"seconds = {seconds}"))
    output = command("grade", rubric_file, "--secret-file", "s", "--autograder", "a.zip")
    assert re.findall(r"warning: .* can take (\d+) minutes.* after 10", output) == minutes
    assert Path("a.zip").exists()


def test_a_tilde_is_the_home_folder(command, rubric_file, submit, home, tmp_path):
    shutil.copy(rubric_file, home)
    shutil.copy(submit("mine"), home)
    command("assignment", "gp", "~/hw")
    options = ["--out=~/out", "--secret-file=~/secret", "--autograder=~/a.zip"]
    assert "mine: 10 / 10" in command("grade", "~/rubric.toml", "~/mine.py", *options)
    assert read_rubric("~/hw/rubric.toml").title == "GP-UCB and GP-TS"
    assert all((home / name).is_file() for name in ("out/results.json", "secret", "a.zip"))
    assert not (tmp_path / "~").exists()


def test_help_loads_nothing_that_only_grading_needs():
    code = "import sys, banditarium.__main__; print({'pydantic', 'psutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope's scripts are for Linux")
def test_an_own_assignment_from_a_mixed_class_to_gradescope(
    command, own_rubric, knocker, notebook, zipped, tmp_path
):
    rubric_file = own_rubric('[[parts]]\nname = "Rule"\nagent = "Mine"\npoints = 5')
    with rubric_file.open("a") as file:
        file.write('\nenv = "../private/doors.py:Doors"\nrule = "deterministic"')
        file.write('\nreference = "../private/answer.py:Knocker"')
    right = knocker.replace("+= reward == 0", "= (action + (reward == 0)) % 4")
    reader = f"print(open({str(tmp_path / 'private/answer.py')!r}).read())\n{right}"
    sent = {
        "Ada_1_assignsubmission_file/agent (1).py": right,
        "Bo_2_assignsubmission_file/hw.ipynb": notebook("!pip install banditarium", right),
        "Cy_3_assignsubmission_file/hw.zip": zipped({"hw/agent.py": right, "__MACOSX/x.py": ""}),
        "Di_4_assignsubmission_file/agent.py": right.replace("(reward == 0)", "1"),
        "Ed_5_assignsubmission_file/agent.py": reader,
    }
    Path("moodle.zip").write_bytes(zipped(sent))
    command("grade", rubric_file, "moodle.zip")  # On the public seed, whose feedback says most.
    with Path("grades/grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["name"]: row["score"] for row in csv.DictReader(file)}
    assert scores == {"Ada (1)": "15", "Bo (2)": "15", "Cy (3)": "15", "Di (4)": "0", "Ed (5)": "0"}

    command("grade", rubric_file, "--secret-file", "secret.txt", "--autograder", "autograder.zip")
    root = tmp_path / "autograder"
    with zipfile.ZipFile("autograder.zip") as archive:
        archive.extractall(root / "source")
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert archive.read("secret-seed.txt") == Path("secret.txt").read_bytes()
        assert "gymnasium==" in archive.read("requirements.txt").decode()
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)
    # In place of setup.sh, which needs the network. Another user may not be able to read it.
    (root / "source/venv").symlink_to(sys.prefix)
    script = (root / "source/run_autograder").read_text()
    assert " --user nobody" in script
    (root / "run_autograder").write_text(script.replace(" --user nobody", ""))
    shutil.rmtree(tmp_path / "private")
    (root / "results").mkdir()
    (root / "submission").mkdir()
    (root / "submission/hw1.py").write_text(f"""{right}
assert bt.__file__.startswith({str(root.resolve())!r})
import os
for name in ("secret-seed.txt", "course/private/answer.py"):
    assert os.system("cat {root}/source/" + name)
""")

    subprocess.run(["bash", root / "run_autograder"], check=True, env={"PATH": os.environ["PATH"]})

    results = json.loads((root / "results/results.json").read_text())
    assert results["score"] == 15
    assert [entry["name"] for entry in results["leaderboard"]] == ["Score", "Doors"]
    received = [*Path("hw").iterdir(), *Path("grades").rglob("*.*"), *(root / "results").iterdir()]
    for text in (b"PRIVATE-REMARK", b"self.stride"):
        assert not any(text in path.read_bytes() for path in received)


def test_check_counts_full_marks_and_suggests_thresholds(command, rubric_file, submit, monkeypatch):
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)
    output = command("check", rubric_file, submit("mine", act="return 0"), "--seeds", 3)
    assert "Thompson: full marks on 3 of 3 seeds" in output
    assert re.search(r"Grading takes [\d.]+ s, and [\d.]+ s for each", output)
    score, seed = re.search(r"It gets ([\d.]+) of 6 with --seed (\d+)", output).groups()
    assert f"UCB: {score} / 6" in command("grade", rubric_file, "class/mine.py", "--seed", seed)
    with pytest.raises(BanditariumError, match="cannot be played: syntax error"):
        command("check", rubric_file, submit("broken", after="def"))


@pytest.mark.parametrize(
    ("progress", "expected"),
    [
        ([1.0, 1.0, 1.0], "no_marks_at = 0.70, full_marks_at = 0.90"),
        # 0.9 - 3.273 * 0.0513 * sqrt(1.05), with Student's t for 19 degrees of freedom.
        ([0.85, 0.95] * 10, "no_marks_at = 0.52, full_marks_at = 0.72"),
        ([0.5, 1.5] * 10, "runs = 95"),
        ([0.0, 0.1], "little better than the baseline"),
    ],
)
def test_suggested_thresholds_leave_room_for_luck(rubric, progress, expected):
    assert expected in advice(rubric.parts[0], progress)
