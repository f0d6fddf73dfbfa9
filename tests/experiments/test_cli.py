import sys

import pytest

import banditarium as bt
from banditarium.experiments.cli.app import main
from banditarium.experiments.running.papers import EXPERIMENTS

AGENT_FILE = """
import banditarium as bt
from nearby_settings import STEP

class MyAgent(bt.Agent):
    def __init__(self, arm=0):
        self.arm = arm

    def act(self, obs):
        return self.arm + STEP
"""


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs a command line, and gives its exit code or error, and its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(AGENT_FILE)
    (tmp_path / "nearby_settings.py").write_text("STEP = 1")
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["banditarium", *line.split()])
        with pytest.raises(SystemExit) as caught:
            main()
        printed = capsys.readouterr()
        return caught.value.code, printed.out or printed.err

    return run


def test_run_then_report(command, tmp_path):
    code, printed = command(
        "run karmedbandit --agent thompson-sampling --agent ucb(c=2) --agent random "
        "--agent mine.py --agent mine.py:MyAgent(arm=1) --set means=[0,1,3] --set horizon=10 "
        "--set randomize=false --runs 3 --out results"
    )
    means = bt.load("results").summary().set_index("agent")["mean"]
    assert not code
    assert (means["MyAgent"], means["MyAgent(arm=1)"], len(means)) == (20, 0, 5)
    assert "UCB(c=2)" in printed
    assert not command("report results")[0]
    assert "ThompsonSampling" in (tmp_path / "results" / "report.html").read_text()


def test_a_tilde_is_the_home_folder(command, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for line in [
        "run karmedbandit --agent ~/mine.py --runs 1 --out=~/results",
        "report ~/results",
        "demo --runs 1 --plot=~/plot.png",
    ]:
        assert not command(line)[0]
    assert (tmp_path / "results" / "report.html").is_file()
    assert (tmp_path / "plot.png").is_file()


def test_no_verify_skips_the_replay(command, tmp_path):
    line = "run karmedbandit --agent mine.py --runs 1 --out results"
    assert not command(line)[0]
    (tmp_path / "mine.py").write_text(AGENT_FILE.replace("+ STEP", "+ 2 * STEP"))
    assert "--no-verify" in command(line)[0]
    assert not command(f"{line} --no-verify")[0]


def test_demo(command, tmp_path):
    code, printed = command("demo --runs 3")
    assert not code
    assert all(name in printed for name in ("BOCA", "GP-UCB", "Random search", "demo.png"))
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_list(command):
    printed = command("list")[1]
    assert all(name in printed for name in ("RoutingGameBandit-v0", "GPMW", "parallel-ts"))
    assert "GPAgent" not in printed
    assert "MultiFidelityWorkerBandit-v0" in printed.split()


@pytest.mark.parametrize("name", ["gp-peers", "boca", "supernova", "parallel-ts"])
def test_reproduce(command, real_data, name):
    """The other experiments run in full beside their agents' tests."""
    assert name in EXPERIMENTS
    if name == "supernova":
        real_data("davis2007.txt")
    code, printed = command(f"reproduce {name} --runs 1 --jobs 1")
    assert not code
    assert printed.split()[:6] == ["case", "agent", "measure", "ours", "published", "source"]
    assert "simple regret" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run Nope-v0 --agent ucb", "ENV must be one of"),
        ("run KArmedBandit-v0 --agent nope", "--agent must be one of"),
        ("run KArmedBandit-v0 --agent boca", "BOCA cannot play"),
        ("run KArmedBandit-v0 --agent ucb(c=)", "--agent must be like"),
        ("run KArmedBandit-v0 --agent ucb(d=1)", "unexpected keyword argument 'd'"),
        ("run KArmedBandit-v0 --agent absent.py:X", "no file absent.py"),
        ("run KArmedBandit-v0 --agent mine.py:Other", "the file has MyAgent"),
        ("run KArmedBandit-v0 --agent mine.py(arm=99)", "in run 0, at step 1"),
        ("run KArmedBandit-v0 --agent ucb --set noise=-1", "noise must be at least 0, got -1"),
        ("run KArmedBandit-v0 --agent ucb --set noise", "KEY=VALUE"),
        ("run KArmedBandit-v0 --agent ucb --set colour=red", "'colour'"),
        ("run KArmedBandit-v0", "Missing option '--agent'"),
        ("report absent", "holds no results"),
        ("reproduce nope", "NAME must be one of"),
    ],
)
def test_an_error_is_one_line_and_a_non_zero_exit(command, line, message):
    code, printed = command(line)
    (error,) = (code if isinstance(code, str) else printed).splitlines()
    assert code
    assert error.startswith("error: ")
    assert message in error
