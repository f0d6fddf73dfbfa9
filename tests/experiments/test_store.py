import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import BOCA, UCB, RandomAgent
from banditarium.errors import StorageError

FORMAT_1 = Path(__file__).parents[1] / "data" / "results-format-1"
FORMAT_2 = FORMAT_1.with_name("results-format-2")
ARMS = ("KArmedBandit-v0", {"horizon": 10})

SCRIPT = """
import pathlib, sys, time
import banditarium as bt

EXPLORATION = 0.5

class Slow(bt.Agent):
    def setup(self):
        time.sleep(0.2 if pathlib.Path("slow").exists() else 0)

    def act(self, obs):
        return int(self.rng.random() < EXPLORATION)

bt.compare("KArmedBandit-v0", Slow(), env_kwargs={"horizon": 5}, runs=150, jobs=2, out=sys.argv[1])
"""


def frame(results):
    return results.to_frame(final=True).drop(columns="cpu_seconds")


def run_files(folder):
    return {path: path.read_bytes() for path in sorted(folder.glob("*/*.parquet"))}


def run_script(folder, out):
    (folder / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", out]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_what_is_stored_comes_back_whole(tmp_path):
    envs = {"=1+1 <b>/": ("MultiFidelityBandit-v0", {"budget": 4})}
    results = bt.compare(envs, {"../boca": BOCA(), "random": RandomAgent()}, runs=5, out=tmp_path)
    loaded = bt.load(tmp_path)
    for final in (False, True):
        pd.testing.assert_frame_equal(
            loaded.to_frame(final=final), results.to_frame(final=final), check_exact=True
        )
    assert {path.suffix for path in tmp_path.glob("*/*")} == {".npy", ".parquet"}
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["format"], manifest["seed"], manifest["versions"]["numpy"]) == (
        2,
        0,
        np.__version__,
    )
    assert "simple_regret" in pd.read_parquet(next(iter(run_files(tmp_path))))


def test_long_curves_are_thinned_and_final_values_are_exact(tmp_path):
    env = ("KArmedBandit-v0", {"means": [0, 1], "noise": 0, "horizon": 5_001})
    bt.compare(env, bt.agents.ExploreThenCommit(7), runs=6, out=tmp_path)
    loaded = bt.load(tmp_path)
    assert len(loaded.to_frame()) < 6 * 1_400
    assert frame(loaded)[["step", "total_reward"]].to_numpy().tolist() == [[5_001, 4_994]] * 6


def test_the_same_call_plays_nothing_again_and_more_can_be_added(tmp_path):
    problem = bt.Problem(lambda x: x[0], [(0, 1)], maximum=1)
    env = (
        "MultiWorkerBandit-v0",
        {"problem": problem, "durations": stats.expon(), "time_budget": 2},
    )
    bt.compare(env, RandomAgent(), runs=3, out=tmp_path)
    before = run_files(tmp_path)
    np.random.random()  # noqa: NPY002  (SciPy's distributions refer to this generator.)
    assert len(frame(bt.compare(env, RandomAgent(), runs=2, out=tmp_path))) == 2
    assert run_files(tmp_path) == before
    agents = [RandomAgent(), bt.agents.GPTS()]
    grown = bt.compare(env, agents, runs=5, out=tmp_path)
    assert before.items() < run_files(tmp_path).items()
    pd.testing.assert_frame_equal(frame(grown), frame(bt.compare(env, agents, runs=5)))
    pd.testing.assert_frame_equal(frame(grown), frame(bt.load(tmp_path)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed=0"),
        ({"env": {"arms": ("KArmedBandit-v0", {"horizon": 11})}}, "'arms' with other settings"),
        ({"agents": {"ucb": UCB(1)}}, "'ucb' with other settings"),
        ({"runs": 9}, "runs=8"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(tmp_path, change, message):
    call = {"env": {"arms": ARMS}, "agents": {"ucb": UCB()}, "runs": 8, "out": tmp_path}
    bt.compare(**call)
    before = run_files(tmp_path), (tmp_path / "manifest.json").read_text()
    with pytest.raises(StorageError, match=message):
        bt.compare(**call | change)
    assert (run_files(tmp_path), (tmp_path / "manifest.json").read_text()) == before
    shutil.rmtree(next(iter(before[0])).parent)  # As the message advises.
    assert bt.compare(**call | change).envs == ["arms"]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_resume_after_a_signal_gives_the_same_numbers(tmp_path, name):
    assert run_script(tmp_path, "whole").returncode == 0
    (tmp_path / "slow").touch()
    with subprocess.Popen(
        [sys.executable, "script.py", "cut"],
        cwd=tmp_path,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while len(run_files(tmp_path / "cut")) < 6:
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, name))
    assert children
    for _ in range(300):
        if not (children := [c for c in children if c.is_running() and c.status() != "zombie"]):
            break
        time.sleep(0.1)
    assert not children
    kept = run_files(tmp_path / "cut")
    assert 6 <= len(frame(bt.load(tmp_path / "cut"))) < 100
    (tmp_path / "slow").unlink()
    assert run_script(tmp_path, "cut").returncode == 0
    assert kept.items() < run_files(tmp_path / "cut").items()
    pd.testing.assert_frame_equal(
        frame(bt.load(tmp_path / "cut")), frame(bt.load(tmp_path / "whole"))
    )


def test_playing_an_agent_in_between_does_not_change_it(tmp_path):
    agents = [UCB(), bt.agents.ThompsonSampling(), bt.agents.GPUCB(kernel=bt.kernels.Matern52())]
    call = {"env": ("SmoothKArmedBandit-v0", {"horizon": 5}), "agents": agents, "runs": 2}
    bt.compare(**call, out=tmp_path)
    before = run_files(tmp_path)
    for agent in agents:
        bt.play("SmoothKArmedBandit-v0", agent)
    bt.compare(**call, out=tmp_path)
    assert run_files(tmp_path) == before


def test_an_edited_data_file_is_refused(tmp_path):
    (tmp_path / "A_net.tntp").write_text("1 2 1 1 1 1 1")
    env = "RoutingGameBandit-v0", {"network": tmp_path / "A_net.tntp", "horizon": 1}
    (tmp_path / "A_trips.tntp").write_text("Origin 1\n2 : 5;")
    bt.compare(env, UCB(), runs=1, out=tmp_path / "out")
    (tmp_path / "A_trips.tntp").write_text("Origin 1\n2 : 6;")
    with pytest.raises(StorageError, match="other settings"):
        bt.compare(env, UCB(), runs=1, out=tmp_path / "out")


def test_a_second_comparison_keeps_the_place_of_one_under_way(tmp_path):
    class Interrupting(bt.Agent):
        def setup(self):
            bt.compare(ARMS, UCB(), runs=1, out=tmp_path)

        def act(self, obs):
            return 0

    bt.compare(ARMS, Interrupting(), runs=1, out=tmp_path)
    assert sorted(frame(bt.load(tmp_path)).agent) == ["Interrupting", "UCB"]


TOGETHER = """
import pathlib, sys, time
import banditarium as bt
from banditarium.experiments.storage import store

def slowly(path, content, write=store.write_atomically):
    '''Between reading the manifest and writing it, give the other process time to read it too.'''
    pathlib.Path(sys.argv[1] + ".writing").touch()
    deadline = time.monotonic() + 2
    while len(list(pathlib.Path().glob("*.writing"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    write(path, content)

store.write_atomically = slowly
agents = {sys.argv[1]: bt.agents.UCB()}
pathlib.Path(sys.argv[1] + ".ready").touch()
while len(list(pathlib.Path().glob("*.ready"))) < 2:
    time.sleep(0.01)
bt.compare("KArmedBandit-v0", agents, env_kwargs={"horizon": 5}, runs=6, out="out")
"""


def test_two_processes_add_their_agents_to_one_folder(tmp_path):
    started = [subprocess.Popen([sys.executable, "-c", TOGETHER, n], cwd=tmp_path) for n in "ab"]
    assert [process.wait() for process in started] == [0, 0]
    assert sorted(frame(bt.load(tmp_path / "out")).agent) == ["a"] * 6 + ["b"] * 6


def test_a_comparison_under_way_is_not_displaced_before_its_first_run_ends(tmp_path):
    class Interrupting(bt.Agent):
        def act(self, obs):
            with pytest.raises(StorageError, match="seed=0"):
                bt.compare(ARMS, UCB(), seed=1, runs=1, out=tmp_path)
            return 0

    bt.compare(ARMS, Interrupting(), runs=1, out=tmp_path)
    assert frame(bt.load(tmp_path)).agent.tolist() == ["Interrupting"]


def test_a_call_that_finished_no_run_is_not_in_the_way(tmp_path):
    class Broken(bt.Agent):
        def act(self, obs):
            return -1

    with pytest.raises(bt.BanditariumError, match="mine failed"):
        bt.compare(ARMS, {"mine": Broken()}, runs=1, out=tmp_path)
    assert len(frame(bt.compare(ARMS, {"mine": UCB()}, runs=1, seed=1, out=tmp_path))) == 1


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    bt.compare(ARMS, UCB(), runs=1, out="~/results")
    bt.load("~/results").report("~/page.html")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home" / "page.html").is_file()
    assert len(frame(bt.load(tmp_path / "home" / "results"))) == 1


def test_a_folder_that_cannot_be_written_is_named_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match=r"cannot write .*file"):
        bt.compare(ARMS, UCB(), out=tmp_path / "file")


def test_a_full_disk_harms_no_other_file(tmp_path, monkeypatch):
    def full(descriptor):
        if any(tmp_path.glob("*/actions.npy")):  # The first agent's last file.
            raise OSError(errno.ENOSPC, "No space left on device")

    call = {"env": ARMS, "agents": [UCB(), UCB(1)], "out": tmp_path, "jobs": 1}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(StorageError, match=r"cannot write .*parquet: No space left") as caught:
            bt.compare(**call)
    assert (len(frame(bt.load(tmp_path))), len(frame(caught.value.results))) == (20, 40)
    assert not list(tmp_path.rglob("*.partial"))
    assert len(frame(bt.compare(**call))) == 40


def test_a_damaged_file_is_named_and_can_be_played_again(tmp_path):
    call = {"env": ARMS, "agents": [UCB(), UCB(1)], "out": tmp_path}
    whole = bt.compare(**call)
    (path, content), other = run_files(tmp_path).items()
    path.write_bytes(content[:200] + bytes([content[200] ^ 1]) + content[201:])
    for read in (lambda: bt.load(tmp_path), lambda: bt.compare(**call)):
        with pytest.raises(StorageError, match=f"{path.name} is damaged"):
            read()
    path.unlink()
    pd.testing.assert_frame_equal(frame(bt.compare(**call)), frame(whole))
    assert other in run_files(tmp_path).items()


@pytest.mark.parametrize(
    ("manifest", "message"), [(None, "no results"), ("{", "damaged"), ('{"format": 3}', "format 3")]
)
def test_a_folder_that_cannot_be_read(tmp_path, manifest, message):
    if manifest is not None:
        (tmp_path / "manifest.json").write_text(manifest)
    with pytest.raises(StorageError, match=message):
        bt.load(tmp_path)


def test_format_1_still_opens(tmp_path):
    """Never regenerate this folder: it stands for what users have on disk."""
    results = bt.load(FORMAT_1)
    assert results.envs == ["two arms", "line"]
    arms = results.to_frame().query("env == 'two arms' and agent == 'ExploreThenCommit(pulls=2)'")
    assert arms.groupby("run").cumulative_regret.last().tolist() == [4] * 6
    assert arms.reward.tolist()[4:6] == [3, 3]
    line = results.to_frame(final=True).query("env == 'line'")
    assert line.spent.tolist() == [3, 3]
    assert line.simple_regret.to_numpy() == pytest.approx(1 - line.best_value.to_numpy())
    assert results.manifest.agents["ExploreThenCommit(pulls=2)"].swept.value == 2
    results.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<img") == 6


def test_format_2_opens_whole():
    """Never regenerate this folder either."""
    results = bt.load(FORMAT_2)
    assert results.envs == ["two arms", "loss", "workers"]
    curves, final = results.to_frame(), results.to_frame(final=True)
    assert (len(curves), len(final)) == (94, 16)
    assert final.query("env == 'two arms'").total_reward.tolist() == [16] * 6 + [14] * 6
    loss = curves.query("env == 'loss'")
    assert loss.reward.tolist() == [-4, -2, -5, -4, -7, -4, -5, -6]
    assert loss.best_value.tolist() == [4, 2, 2, 2, 7, 4, 4, 4]
    workers = final.query("env == 'workers'")
    assert workers[["step", "time", "completed"]].to_numpy().tolist() == [[6, 3, 4], [8, 3, 6]]
    assert workers.best_value.tolist() == pytest.approx([0.631015, 0.966330], abs=1e-6)
    envs = results.manifest.envs.values()
    assert [(env.metric, env.axis, env.minimize, env.is_finite) for env in envs] == [
        ("cumulative_regret", "step", False, False),
        ("simple_regret", "step", True, True),
        ("simple_regret", "time", False, False),
    ]


def test_format_2_gives_tables_plots_and_a_report(tmp_path):
    results = bt.load(FORMAT_2)
    assert results.summary()["mean"].tolist() == pytest.approx([2, 4, 1, 0.201327], abs=1e-6)
    panels = results.plot().axes
    assert [ax.get_xlabel() for ax in panels] == ["round", "evaluations", "time"]
    assert panels[1].lines[0].get_ydata().tolist() == [3.5, 1, 1, 1]
    (study,) = results.plot("study", env="two arms").axes
    assert study.get_xlabel() == "pulls"
    assert study.lines[0].get_xydata().tolist() == [[1, 2], [2, 4]]
    results.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<img") == 9


class Chatty(gym.Wrapper):
    def step(self, action):
        *result, info = super().step(action)
        return *result, info | {"step": 7, "run": 7, "env": 7, "agent": 7, "reward": 7}


def chatty_arms():
    return Chatty(gym.make("KArmedBandit-v0", horizon=5))


def test_an_info_cannot_overwrite_the_columns_of_results(tmp_path):
    bt.compare(chatty_arms, [bt.agents.UCB()], runs=2, jobs=1, out=tmp_path)
    frame = bt.load(tmp_path).to_frame()
    assert frame.step.tolist() == [1, 2, 3, 4, 5] * 2
    assert frame.run.tolist() == [0] * 5 + [1] * 5
    assert (frame.reward != 7).all()
    assert bt.load(tmp_path).to_frame(final=True).run.tolist() == [0, 1]
