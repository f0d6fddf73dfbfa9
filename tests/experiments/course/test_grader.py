import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

import banditarium as bt
from banditarium.errors import SettingError
from banditarium.experiments.course import launcher, remote
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.lockstep import Played, environments, grading_seed, play_part
from banditarium.experiments.course.scoring import ProgressScale
from banditarium.experiments.course.team import Team

SECRET = 7_310_486_592_113_047_265


def by_name(book):
    return {result.name: result for result in book.grades}


def regrets(result):
    return [mark.regret for mark in result.marks]


@pytest.fixture(params=["fork", "new interpreter"])
def either_start(request, monkeypatch):
    if request.param == "fork" and not launcher.CAN_FORK:
        pytest.skip("this system does not fork")
    monkeypatch.setattr(launcher, "CAN_FORK", request.param == "fork")


def test_a_class_of_100_with_seven_broken_submissions(impatient, submit):
    hog = "hoard = [np.ones(10**6) for _ in range(150)]; __import__('time').sleep(60)"
    broken = {
        submit("syntax", after="def act(:\n"): "syntax error in agent.py, line",
        submit("loop", act="while True: pass"): "time limit of 2 CPU seconds",
        submit("hog", act=hog): "limit of 400 MB of memory",
        submit("exit", after="import sys; sys.exit()"): "called sys.exit()",
        submit("input", act="input('arm? ')"): "called input()",
        submit("flood", act="while True: print('x' * 1000)"): "printed over the limit of 1 MB",
        submit("illegal", act="return 3"): "illegal action: action 3 is not in Discrete(3)",
    }
    sound = [submit(f"student{number}") for number in range(93)]
    files = sound.copy()
    for place, file in enumerate(broken):
        files.insert(13 * place, file)
    rubric = impatient(2)
    grades = by_name(grade(rubric, files, SECRET, jobs=2))
    (alone,) = grade(rubric, sound[:1], SECRET).grades

    assert list(grades) == [file.stem for file in files]
    for file, message in broken.items():
        assert message in grades[file.stem].problem
        assert not grades[file.stem].passed
    assert alone.score == 10
    assert all(regrets(grades[file.stem]) == regrets(alone) for file in sound)
    for name in ("loop", "hog", "input", "flood", "illegal"):  # Their second part is sound.
        assert regrets(grades[name]) == [None, regrets(alone)[1]]


def test_other_accidents_get_their_own_messages(rubric, submit):
    garble = "[os.write(f, b'?\\n') for f in range(3, 9) if is_writable(f)]"
    is_writable = (
        "import os\ndef is_writable(f):\n    try: return os.write(f, b'') == 0\n"
        "    except OSError: return False\n"
    )
    accidents = {
        submit("raises", act="1 / 0"): "ZeroDivisionError: division by zero",
        submit("none", act="return None"): "illegal action: action None",
        submit("dies", act="__import__('os')._exit(0)"): "ended without an answer",
        submit("renamed", after="del UCB"): "no agent named UCB",
        submit("huge", act="np.ones(10**17)"): "more memory than there is",
        submit("garbles", is_writable, garble): "something other than actions",
        submit("classmate", after="import raises"): "No module named 'raises'",
        submit("escapes", act="raise ValueError('\\x1b[2J\\ud800')"): "ValueError: ?[2J?",
        submit("alias", after="UCB = bt.agents.UCB"): "uses the built-in UCB",
        submit("heir", after="class UCB(bt.agents.KLUCB): pass"): "uses the built-in KLUCB",
        submit("helper", act="bt.agents.Exp3()"): "uses the built-in Exp3",
        submit("model", act="bt.agents.GaussianProcess()"): "the built-in GaussianProcess",
    }
    grades = by_name(grade(replace(rubric, built_in_gp=False), accidents))
    for file, message in accidents.items():
        assert message in grades[file.stem].problem
    feedback = grades["raises"].marks[0].feedback
    assert 'File "agent.py", line' in feedback
    assert "1 / 0" in feedback
    assert "lockstep" not in feedback


def test_a_notebook_exported_as_a_script_is_told_what_to_submit(rubric, submit):
    lines = ["!pip install banditarium", "get_ipython()", "from google.colab import drive"]
    for result in grade(rubric, [submit(str(n), line) for n, line in enumerate(lines)]).grades:
        assert "submit the .ipynb itself" in str(result)


def test_a_rubric_can_allow_built_in_agents_and_prints_do_no_harm(rubric, submit):
    files = [
        submit("alias", after="UCB = bt.agents.UCB"),
        submit("chatty", act="print('[0, 0, 0]')"),
        submit("global", act="return np.random.randint(3)"),
        submit("global-again", act="return np.random.randint(3)"),
    ]
    alias, chatty, first, second = grade(replace(rubric, built_in_agents=True), files).grades
    assert alias.problem == ""
    assert chatty.score == 10
    assert chatty.note.startswith("It printed 2,")
    assert chatty.note.endswith("[0, 0, 0]")
    assert regrets(first) == regrets(second)


@pytest.mark.usefixtures("either_start")
def test_a_sleeper_is_stopped_with_the_process_that_it_started(impatient, submit, tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(60)"]
    note = tmp_path / "pid"
    code = (
        f"import subprocess, pathlib\nhelper = subprocess.Popen({command})\n"
        f"pathlib.Path({str(note)!r}).write_text(str(helper.pid))\nhelper.wait()"
    )
    (result,) = grade(impatient(0.3), [submit("sleeper", after=code)], unconfined=True).grades
    assert result.problem == "it kept the grader waiting for 1.5 seconds"
    left = [p for p in psutil.process_iter(["status"]) if p.pid == int(note.read_text())]
    assert all(process.info["status"] == psutil.STATUS_ZOMBIE for process in left)


def test_a_submission_that_runs_out_of_time_keeps_its_earlier_marks(rubric, submit, monkeypatch):
    monkeypatch.setattr(remote, "total_minutes", lambda rubric: 0.05)
    ucb, thompson = rubric.parts
    parts = [thompson, ucb, replace(thompson, name="Again")]
    sleeper = submit("sleeper", act="__import__('time').sleep(60)")
    (result,) = grade(replace(rubric, parts=parts), [sleeper]).grades
    assert [mark.score for mark in result.marks] == [4, 0, 0]
    assert result.problem == "it used up the time for the whole submission"


@pytest.mark.usefixtures("either_start")
def test_the_secret_seed_reaches_neither_the_child_nor_the_feedback(
    rubric, submit, tmp_path, monkeypatch
):
    monkeypatch.setenv("COURSE_SEED", str(SECRET))
    monkeypatch.setattr(sys, "argv", ["grade", str(SECRET)])
    note = tmp_path / "seen.json"
    code = (
        "import json, os, pathlib, psutil, sys\nprint('the best arm')\n"
        "seen = [sys.argv, psutil.Process().cmdline(), dict(os.environ)]\n"
        f"pathlib.Path({str(note)!r}).write_text(json.dumps(seen))"
    )
    (result,) = grade(rubric, [submit("curious", after=code)], SECRET, unconfined=True).grades
    assert result.score == 10
    assert json.loads(note.read_text())[0] == ["agent.py"]
    assert str(SECRET) not in note.read_text() + str(result)
    assert "the best arm" not in str(result)


def test_a_submission_gets_one_thread_on_every_system(rubric, submit):
    code = "import os\nprint(os.getenv('OMP_NUM_THREADS'), os.getenv('VECLIB_MAXIMUM_THREADS'))"
    (result,) = grade(rubric, [submit("a", after=code)]).grades
    assert result.note.endswith("\n1 1")


GRADER = """
import sys
from banditarium.experiments.course import grader, launcher, rubric
launcher.CAN_FORK = sys.argv[1] == "True"
grader.grade(rubric.read_rubric(sys.argv[2]), sys.argv[3:], unconfined=True)
"""
STARTS_HELPERS = """
import os, pathlib, subprocess, time
detached = subprocess.Popen(["sleep", "60"], start_new_session=True).pid
orphan = int(subprocess.check_output("sleep 60 > /dev/null & echo $!", shell=True))
pathlib.Path("pids").write_text(f"{{os.getpid()}} {{detached}} {{orphan}}")
os.replace("pids", {note!r})
"""


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.skipif(sys.platform == "win32", reason="it starts its helpers with a POSIX shell")
@pytest.mark.usefixtures("either_start")
@pytest.mark.parametrize("act", ["time.sleep(60)", "time.sleep(0.02)", "sum(range(10**11))"])
def test_nothing_outlives_a_grader_that_is_killed(act, rubric_file, submit, tmp_path):
    if act.startswith("sum") and not launcher.CAN_FORK:
        pytest.skip("only the fork server can end a process in the midst of a C call")
    note = tmp_path / "pids"
    file = submit("busy", after=STARTS_HELPERS.format(note=str(note)), act=act)
    command = [sys.executable, "-c", GRADER, str(launcher.CAN_FORK), rubric_file, file]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as grader:
        try:
            assert wait_until(note.exists, 60)
            started = [psutil.Process(int(pid)) for pid in note.read_text().split()]
            time.sleep(0.3)  # Into its first step.
        finally:
            grader.kill()
    wait_until(lambda: not any(map(is_alive, started)), 10)
    left = list(filter(is_alive, started))
    for process in left:
        process.kill()
    assert left == []


def test_a_missing_preload_is_the_instructors_error(rubric, submit):
    with pytest.raises(SettingError, match="preloads no_such_module"):
        grade(replace(rubric, preload=["no_such_module"]), [submit("a")])


@pytest.mark.parametrize(
    "changes",
    [
        {"runs": 130},
        {"env": "MultiWorkerBandit-v0", "settings": {"time_budget": 3}, "reference": "gp-ts"},
    ],
    ids=["two batches", "runs of different lengths"],
)
def test_lockstep_gives_the_numbers_of_the_plain_loop(rubric, changes):
    part, expected = replace(rubric.parts[0], **changes), []
    for run in range(part.runs):
        env, agent, done = part.make_env(), bt.agents.RandomAgent(), False
        obs, _ = env.reset(seed=grading_seed(5, part, run))
        agent.reset(env.unwrapped.task, run)
        while not done:
            obs, _, done, _, info = env.step(agent.act(obs))
        expected.append(info["cumulative_regret"])
    played = play_part(part, 5, Team(bt.agents.RandomAgent), environments(part))
    assert played.values.tolist() == expected


class TestScoring:
    @pytest.fixture
    def mark(self, rubric):
        scale = ProgressScale(rubric.parts[0], 0)

        def at(progress, last_actions=range(8)):
            gap = scale.baseline - scale.reference
            values = scale.baseline - np.broadcast_to(progress, 8) * gap
            return scale.mark(Played(values, list(last_actions)))

        return at

    def test_credit_rises_in_a_line_between_the_thresholds(self, mark):
        assert [mark(p).score for p in (-1, 0.4, 0.45, 0.5, 0.6, 1.1)] == [0, 0, 1.5, 3, 6, 6]

    def test_advice_fits_the_fault(self, mark):
        assert "flipped sign" in mark(-1).feedback
        assert "baseline's level" in mark(0).feedback
        assert "same action" in mark(0, [2] * 8).feedback
        assert "explores too little" in mark([1.1, 0] * 4).feedback
        assert "explore too much" in mark(0.5).feedback
        assert "Mind the bonus." in mark(0.5).feedback
        assert "Mind the bonus." not in mark(1).feedback

    def test_a_run_without_a_result_costs_a_finite_amount(self, mark):
        result = mark([-np.inf] * 4 + [1] * 4)
        assert 0 < result.progress < 0.5
        assert "In 4 runs no evaluation counted" in result.feedback

    def test_a_reference_that_is_no_better_than_the_baseline_is_refused(self, rubric):
        with pytest.raises(SettingError, match="UCB: the reference must have less"):
            ProgressScale(replace(rubric.parts[0], reference="random"), 0)
