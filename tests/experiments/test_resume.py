"""Stored runs are reused only if they are what the same call would give today."""

import functools
import importlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import UCB, RandomAgent
from banditarium.errors import StorageError

ARMS = "KArmedBandit-v0", {"horizon": 10}
FILES = {
    "data.txt": "1.0",
    "resume_late.py": "from resume_later import VALUE",
    "resume_later.py": "VALUE = 2.0",
    "resume_space/part.py": "VALUE = 3.0",  # A namespace package: it has no __init__.py.
    "resume_main.py": '''
import os, pathlib
import banditarium as bt
import resume_space.part

WEIGHTS = {"a": 10, "b": 20}

def objective(x):
    """A docstring."""
    import resume_late
    inputs = float(pathlib.Path("data.txt").read_text()), float(os.environ["RESUME_SHIFT"])
    modules = resume_late.VALUE + resume_space.part.VALUE
    return x[0] + sum(inputs) + modules + objective.shift + next(iter(WEIGHTS.values()))

objective.shift = 4.0

class Mine(bt.Agent):
    """A docstring."""

    def act(self, obs):
        """A docstring."""
        return self.rng.uniform(-1, 1, 1)
''',
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def on(function, env_id="ContinuousBandit-v0", bounds=((0, 1),), **keywords):
    return {"env": (env_id, {"problem": bt.Problem(function, bounds, **keywords), "horizon": 5})}


def total(results):
    return results.to_frame(final=True).total_reward.tolist()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Compares the user's code, loaded afresh after an edit to every file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "resume_space").mkdir()

    def compare(old="", new="", agents=None, **keywords):
        for name, source in FILES.items():
            (tmp_path / name).write_text(source.replace(old, new))
        monkeypatch.setenv("RESUME_SHIFT", "5.0".replace(old, new))
        importlib.invalidate_caches()
        try:
            main = importlib.import_module("resume_main")
            keywords = {"runs": 2, "jobs": 1, "out": "out"} | keywords
            return bt.compare(on(main.objective), agents or main.Mine(), **keywords)
        finally:
            for name in [name for name in sys.modules if name.startswith("resume_")]:
                del sys.modules[name]

    return compare


EDITS = {
    "a data file": ("1.0", "1.5"),
    "a module imported inside": ("2.0", "2.5"),
    "a namespace package": ("3.0", "3.5"),
    "an attribute of the function": ("4.0", "4.5"),
    "an environment variable": ("5.0", "5.5"),
    "the order of a dict": ('"a": 10, "b": 20', '"b": 20, "a": 10'),
}


@pytest.mark.parametrize("edit", EDITS)
def test_results_are_never_stale(project, tmp_path, edit):
    first, before = project(), contents(tmp_path / "out")
    with pytest.raises(StorageError, match=r"'Mine' on 'env'.*reward=.*verify=False.*out.Mine-"):
        project(*EDITS[edit], runs=3)
    assert contents(tmp_path / "out") == before
    assert total(project(*EDITS[edit], verify=False)) == total(first)


def test_an_edited_agent_is_refused(project):
    project()
    with pytest.raises(StorageError, match="a replay gave"):
        project("uniform(-1, 1", "uniform(0, 1")


def test_an_edited_docstring_resumes(project, tmp_path):
    project()
    files = set((tmp_path / "out").glob("*/*"))
    assert total(project("A docstring", "Better words", runs=3)) == total(project(runs=3, out=None))
    assert files < set((tmp_path / "out").glob("*/*"))


def test_a_new_agent_does_not_join_others_on_an_environment_that_has_changed(project, tmp_path):
    project()
    before = contents(tmp_path / "out")
    with pytest.raises(StorageError, match="'Mine' on 'env', and a replay gave"):
        project("1.0", "1.5", agents=RandomAgent())
    assert contents(tmp_path / "out") == before
    project(agents=RandomAgent())
    assert bt.load("out").agents("env") == ["Mine", "RandomAgent"]


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        (("MultiFidelityBandit-v0", {"budget": 4}), "BOCA"),
        (("MultiWorkerBandit-v0", {"time_budget": 2}), "AsyTS"),
        (("AdversarialGameBandit-v0", {"horizon": 9}), "Exp3"),
        (("SmoothKArmedBandit-v0", {"horizon": 9}), "GPUCB"),
    ],
)
def test_an_unchanged_environment_takes_a_new_agent(tmp_path, env, agent):
    for player in (getattr(bt.agents, agent)(), RandomAgent()):
        bt.compare(env, player, runs=1, out=tmp_path)
    assert len(total(bt.load(tmp_path))) == 2


def test_a_resume_costs_one_run_and_none_without_verify(tmp_path):
    calls = []
    env = on(lambda x: calls.append(x) or x[0])
    for keywords, expected in [({}, 20), ({}, 5), ({"verify": False}, 0)]:
        calls.clear()
        bt.compare(env, RandomAgent(), runs=4, jobs=1, out=tmp_path, **keywords)
        assert len(calls) == expected


class Holder(bt.Agent):
    """What it holds has no effect on a run, so only the settings can reveal a change."""

    def __init__(self, held):
        self._held = held

    def act(self, obs):
        return 0


def long_array(middle):
    return np.insert(np.zeros(5_000), 2_500, middle)


@pytest.mark.parametrize(
    "make",
    [
        long_array,
        lambda v: 1 + v * 1e-13,
        lambda v: [0] * 100 + [v],
        lambda v: dict(sorted({"a": 1, "b": 2}.items(), reverse=v == 2)),
        lambda v: {"a", "b", v},
        lambda v: bt.kernels.Matern52(v),
        lambda v: functools.partial(max, v),
        lambda v: lambda x, scale=v: x,
        lambda v: Holder(v).act,
    ],
)
def test_an_agents_setting_that_no_replay_reveals(tmp_path, make):
    for _ in range(2):
        bt.compare(ARMS, Holder(make(1)), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'Holder' with other settings: _held"):
        bt.compare(ARMS, Holder(make(2)), runs=1, out=tmp_path, verify=False)


def test_a_constant_in_an_agents_class_is_a_setting(tmp_path, monkeypatch):
    bt.compare(ARMS, Holder(0), runs=1, out=tmp_path)
    monkeypatch.setattr(Holder, "patience", 3, raising=False)
    with pytest.raises(StorageError, match="other settings: patience"):
        bt.compare(ARMS, Holder(0), runs=1, out=tmp_path)


@pytest.mark.parametrize(
    "make",
    [
        lambda v: on(sum, bounds=[(0, v)]),
        lambda v: on(sum, bounds=[bt.Range(1, 9, log=v == 2)]),
        lambda v: on(sum, minimum=-v),
        lambda v: on(sum, maximum=v),
        lambda v: {"env": ("KArmedBandit-v0", {"means": long_array(v), "horizon": 1})},
        lambda v: {"env": lambda: gym.make("KArmedBandit-v0", noise=v, horizon=1)},
        lambda v: {"env": gym.make("KArmedBandit-v0", noise=v, horizon=1)},
        lambda v: {"env": lambda: bt.envs.k_armed.KArmedBandit(horizon=v)},
        lambda v: {"env": lambda: bt.wrappers.DelayedFeedback(gym.make(ARMS[0], horizon=1), v)},
    ],
)
def test_an_environments_settings_are_compared_without_a_replay(tmp_path, make):
    importlib.import_module("banditarium.envs.k_armed")
    for _ in range(2):
        bt.compare(make(1), RandomAgent(), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'env' with other settings"):
        bt.compare(make(2), RandomAgent(), runs=1, out=tmp_path, verify=False)


ELSEWHERE = """
import threading, numpy as np, pandas as pd, banditarium as bt
from scipy import stats

class Odd(bt.Agent):
    lock = threading.Lock()

    def __init__(self):
        self.names = {"a", "b", "c", ("d", "e")}
        self.parts = [object(), stats.norm(), np.sqrt, pd.DataFrame({"a": ["x"]}), lambda: 0, self]

    def act(self, obs):
        return 0

bt.compare("KArmedBandit-v0", Odd(), runs=1, out="out")
"""


def test_settings_are_the_same_in_another_process(tmp_path):
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", ELSEWHERE], cwd=tmp_path, env=environment, check=True)


def test_a_batched_agent_is_replayed_as_a_batch(tmp_path, monkeypatch):
    def means(rng, n_arms):
        return rng.normal(size=n_arms) * float(os.environ.get("RESUME_SCALE", "1"))

    call = {"env": ("KArmedBandit-v0", {"horizon": 10, "means": means}), "agents": UCB()}
    first = bt.compare(**call, runs=8, out=tmp_path)
    assert first.manifest.pairs[0].batch == 8
    assert total(bt.compare(**call, runs=8, out=tmp_path)) == total(first)
    monkeypatch.setenv("RESUME_SCALE", "2")
    with pytest.raises(StorageError, match="a replay gave"):
        bt.compare(**call, runs=8, out=tmp_path)


def test_failed_evaluations_repeat(tmp_path):
    env = on(lambda x: np.nan, maximum=1)
    for runs in (1, 2):
        results = bt.compare(env, RandomAgent(), runs=runs, out=tmp_path)
    assert len(total(results)) == 2


@pytest.mark.parametrize("offset", [1, 1e9])
def test_last_bits_are_no_change_but_a_hundredth_is(tmp_path, offset):
    error = [0]
    env = on(lambda x: offset + x[0] + error[0], maximum=offset + 2)
    first = bt.compare(env, RandomAgent(), runs=1, out=tmp_path)
    error[0] = 4 * np.spacing(float(offset))
    assert total(bt.compare(env, RandomAgent(), runs=1, out=tmp_path)) == total(first)
    error[0] = 0.01
    with pytest.raises(StorageError, match="a replay gave"):
        bt.compare(env, RandomAgent(), runs=1, out=tmp_path)


def test_a_replay_that_fails_is_a_refusal(project):
    project()
    with pytest.raises(StorageError, match=r"cannot be repeated \(ValueError: could not convert"):
        project("1.0", "one")


def test_real_workers_resume_only_without_verify(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        keywords = {"executor": lambda: pool, "time_budget": 0.2, "workers": 1}
        call = {"env": ("MultiWorkerBandit-v0", keywords), "agents": RandomAgent(), "out": tmp_path}
        first = bt.compare(**call, runs=1)
        with pytest.raises(StorageError, match=r"wall clock.*verify=False"):
            bt.compare(**call, runs=2)
        assert total(bt.compare(**call, runs=2, verify=False))[:1] == total(first)


def test_the_replay_and_new_runs_share_the_users_executor(tmp_path):
    made = []
    with ThreadPoolExecutor(1) as pool:
        for runs in (1, 2):
            bt.compare(
                ARMS, UCB(), runs=runs, out=tmp_path, executor=lambda: made.append(1) or pool
            )
    assert len(made) == 2


def test_format_1_takes_new_labels_only(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "data" / "results-format-1", tmp_path / "out")
    old, before = bt.load(out).to_frame(final=True), contents(out)
    with pytest.raises(StorageError, match="'two arms' from format 1"):
        bt.compare({"two arms": ARMS}, UCB(), out=out)
    assert contents(out) == before
    bt.compare(ARMS, UCB(), runs=2, out=out)
    assert total(bt.load(out))[:-2] == old.total_reward.tolist()
    assert '"format": 2' in (out / "manifest.json").read_text()
