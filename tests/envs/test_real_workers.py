"""Real processes: our own, a user's pool, and a Dask cluster on loopback."""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import loky
import psutil
import pytest

import banditarium as bt
from banditarium import pools
from banditarium.envs.workers.real import RealWorkers
from banditarium.errors import ObjectiveError, SettingError

RAISES, DIES, HANGS, WORKS = [-1.0], [-0.5], [0.0], [1.0]


def troubled_problem(release):
    """A local function, so that it travels by value. A hanging job ends when `release` exists."""

    def objective(x):
        if x[0] == 0:
            raise ValueError("no good")
        if x[0] == 1:
            os._exit(1)
        while x[0] == 2 and not release.exists():
            time.sleep(0.05)
        time.sleep(0.05)
        return os.getpid()

    return bt.Problem(objective, [(0, 4)], minimum=0)


def outcomes(env, actions):
    """Whether each job failed, and its value, for one synchronous batch."""
    obs, _, _, _, info = [env.step(action) for action in actions][-1]
    assert obs["finished"].all()
    return obs["failed"].tolist(), obs["value"], info


def make(tmp_path, executor, **keywords):
    keywords = {"workers": 2, "synchronous": True, "time_budget": 300} | keywords
    problem = troubled_problem(tmp_path / "release")
    env = gym.make("MultiWorkerBandit-v0", problem=problem, executor=executor, **keywords)
    env.reset(seed=0)
    return env


def workers_alive():
    children = psutil.Process().children(recursive=True)
    return {
        c.pid
        for c in children
        if c.status() != psutil.STATUS_ZOMBIE and not re.search("tracker|KILL", str(c.cmdline()))
    }


def test_our_processes_survive_jobs_that_raise_die_or_hang(tmp_path):
    before = workers_alive()
    with make(tmp_path, "processes", job_timeout=6) as env:
        assert env.spec.nondeterministic
        for trouble, error in [(RAISES, "no good"), (DIES, "exit code 1"), (HANGS, "job_timeout")]:
            failed, values, info = outcomes(env, [trouble, WORKS])
            assert failed == [1, 0]
            assert error in info["error"]
            assert values[1] in workers_alive() - before
        assert outcomes(env, [WORKS, WORKS])[0] == [0, 0]
        env.step(HANGS)
    assert workers_alive() <= before


def test_the_deadline_ends_a_hanging_job_and_keeps_what_finished_while_the_agent_thought(tmp_path):
    before = workers_alive()
    with make(tmp_path, "processes", workers=3, time_budget=2) as env:
        env.step(HANGS)
        env.step(WORKS)
        time.sleep(2.1)
        obs, _, done, _, info = env.step(WORKS)
        assert (done, info["time"], obs["finished"].tolist()) == (True, 2, [0, 1, 0])
        assert workers_alive() - before == {obs["value"][1]}


def test_if_all_the_first_jobs_raise_the_user_gets_the_traceback(tmp_path):
    before, env = workers_alive(), make(tmp_path, "processes")
    for _ in range(7):
        env.step(RAISES)
    with pytest.raises(ObjectiveError, match=r"(?s)in objective.*ValueError: no good"):
        env.step(RAISES)
    assert workers_alive() <= before


def test_a_program_can_end_while_a_job_hangs():
    script = (
        "import time, gymnasium as gym, banditarium as bt\n"
        "problem = bt.Problem(lambda x: time.sleep(600), [(0, 1)])\n"
        "keywords = dict(problem=problem, workers=2, executor='processes', time_budget=1e10)\n"
        "env = gym.make('MultiWorkerBandit-v0', **keywords)\n"
        "env.reset()\n"
        "env.step([0.0])\n"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=120, check=False).returncode == 0


# The job starts a child that leaves its session, an orphan, and a fork that holds all its files.
BREEDER = """
import os, pathlib, subprocess, sys, time
import gymnasium as gym, banditarium as bt

ending, main = sys.argv[1], os.getpid()
leaves = ending not in ("dies", "is killed in a C call")

def objective(x):
    if os.getpid() == main:
        time.sleep(600)
    pids = [os.getpid(), subprocess.Popen(["sleep", "600"], start_new_session=leaves).pid]
    pids.append(int(subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True)))
    if (fork := os.fork()) == 0:
        time.sleep(600)
    pathlib.Path("partial").write_text(" ".join(map(str, [*pids, fork])))
    os.rename("partial", "pids")
    if ending == "is killed in a C call":
        sum(range(10**11))  # It holds the GIL.
    os._exit(1) if ending == "dies" else time.sleep(600)

problem = bt.Problem(objective, [(0, 1)])
if ending == "compare is killed":
    bt.compare(("ContinuousBandit-v0", {"problem": problem}), bt.agents.RandomAgent(), jobs=2)
keywords = {"job_timeout": 3, "workers": 1} if ending == "times out" else {"workers": 2}
env = gym.make("MultiWorkerBandit-v0", problem=problem, executor="processes", **keywords)
env.reset()
env.step([0.0])
while not os.path.exists("pids"):
    time.sleep(0.05)
if ending == "is closed":
    env.close()
if ending != "exits":
    time.sleep(600)
"""


def running(pids):
    found = {p.pid: p for p in psutil.process_iter(["status"]) if p.pid in pids}
    return [p for p in found.values() if p.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.mark.skipif(os.name != "posix", reason="forks")
@pytest.mark.parametrize(
    "ending",
    [
        "is killed",
        "is killed in a C call",
        "compare is killed",
        "times out",
        "is closed",
        "exits",
        "dies",
    ],
)
def test_no_process_that_a_job_started_lives_on(tmp_path, ending):
    (tmp_path / "script.py").write_text(BREEDER)
    pids = []
    with subprocess.Popen([sys.executable, "script.py", ending], cwd=tmp_path) as parent:
        try:
            deadline = time.monotonic() + 90
            while not (tmp_path / "pids").exists():
                assert time.monotonic() < deadline
                time.sleep(0.05)
            pids = list(map(int, (tmp_path / "pids").read_text().split()))
            if "killed" in ending:
                parent.kill()
            deadline = time.monotonic() + 15
            while running(pids) and time.monotonic() < deadline:
                time.sleep(0.1)
            assert (len(pids), running(pids)) == (4, [])
        finally:
            for process in running(pids):
                process.kill()
            parent.kill()


def test_a_worker_limits_accelerates_threads():
    problem = bt.Problem(lambda x: int(os.environ["VECLIB_MAXIMUM_THREADS"]), [(0, 1)])
    with gym.make("MultiWorkerBandit-v0", problem=problem, workers=1, executor="processes") as env:
        env.reset()
        assert env.step(WORKS)[0]["value"].tolist() == [loky.cpu_count()]


def test_no_private_hook_of_threading_is_used():
    assert not re.search(r"threading\._", Path(pools.__file__).read_text())


def test_workers_get_the_objective_as_it_is_in_memory(tmp_path, monkeypatch):
    (tmp_path / "users_objective.py").write_text("SCALE = 1\ndef score(x): return SCALE")
    monkeypatch.syspath_prepend(tmp_path)
    import users_objective

    users_objective.SCALE = 7
    problem = bt.Problem(users_objective.score, [(0, 1)])
    with gym.make("MultiWorkerBandit-v0", problem=problem, workers=1, executor="processes") as env:
        env.reset()
        assert env.step(WORKS)[0]["value"].tolist() == [7]
        users_objective.SCALE = threading.Lock()
        with pytest.raises(SettingError, match=r"cannot be sent to real workers: .*lock"):
            env.reset()


def test_a_job_that_exits_fails_and_a_worker_that_dies_while_idle_is_replaced():
    problem = bt.Problem(lambda x: os.getpid() if x[0] else sys.exit(3), [(0, 1)])
    with gym.make("MultiWorkerBandit-v0", problem=problem, workers=1, executor="processes") as env:
        env.reset()
        assert "SystemExit: 3" in env.step([-1.0])[4]["error"]
        first = int(env.step(WORKS)[0]["value"][0])
        psutil.Process(first).kill()
        while running([first]):
            time.sleep(0.05)
        time.sleep(0.2)  # Until its other threads have ended too.
        obs = env.step(WORKS)[0]
        assert not obs["failed"][0]
        assert obs["value"][0] != first


def test_a_job_that_breaks_a_users_pool_fails_alone(tmp_path):
    made = []

    def new_pool():
        made.append(loky.ProcessPoolExecutor(2))
        return made[-1]

    try:
        with make(tmp_path, new_pool) as env:
            assert outcomes(env, [WORKS, DIES])[0] == [0, 1]
            assert outcomes(env, [WORKS, WORKS])[0] == [0, 0]
        assert made[-1].submit(int, "7").result() == 7
    finally:
        for pool in made:
            pool.shutdown(kill_workers=True)


def test_an_agent_runs_on_real_workers_unchanged():
    problem = bt.Problem(lambda x: time.sleep(0.01) or -(x @ x), [(-1, 2)] * 2, maximum=0)
    with ThreadPoolExecutor(3) as pool:
        env = gym.make(
            "MultiWorkerBandit-v0", problem=problem, workers=3, executor=lambda: pool, time_budget=2
        )
        run = bt.play(env, bt.agents.AsyTS(), seed=0)
    assert run.info["time"] == 2
    assert run.info["simple_regret"] < 0.05


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_survives_jobs_that_raise_die_or_hang(tmp_path, dask_client):
    with make(tmp_path, dask_client.get_executor) as env:
        failed, values, _ = outcomes(env, [WORKS, WORKS])
        assert failed == [0, 0]
        assert os.getpid() not in values
        for trouble, error in [(RAISES, "no good"), (DIES, "KilledWorker")]:
            failed, _, info = outcomes(env, [WORKS, trouble])
            assert failed == [0, 1]
            assert error in info["error"]
    dask_client.wait_for_workers(2)
    with make(tmp_path, dask_client.get_executor, job_timeout=6) as env:
        assert outcomes(env, [WORKS, HANGS])[0] == [0, 1]
    (tmp_path / "release").touch()
    assert dask_client.submit(int, "7").result() == 7


def test_names_and_fidelities_reach_real_workers():
    problem = bt.Problem(
        lambda rate, kind, epochs: (rate - 0.3) ** 2 + (kind is None) + 0.1 / epochs,
        {"rate": (0, 1), "kind": [None, "relu"]},
        fidelities={"epochs": bt.Range(1, 9, integer=True)},
        cost=lambda epochs: epochs,
        minimize=True,
    )
    keywords = {"problem": problem, "workers": 2, "executor": "processes", "horizon": 40}
    with gym.make("MultiFidelityWorkerBandit-v0", **keywords) as env:
        run = bt.play(env, bt.agents.BOCA(), seed=0)
    table = run.evaluations
    expected = (table.rate - 0.3) ** 2 + table.kind.isna() + 0.1 / table.epochs
    assert table.value.tolist() == pytest.approx(expected.tolist())
    assert (len(table), table.epochs.max(), run.best["kind"]) == (40, 9, "relu")
    assert table.epochs.min() < 9
    assert (table.started_at < table.ended_at).all()


@pytest.mark.parametrize("stopped", ["in the wait", "in the agent"])
def test_ctrl_c_keeps_the_jobs_that_have_ended(stopped, monkeypatch):
    def ctrl_c(*_):
        raise KeyboardInterrupt

    class Three(bt.Agent):
        def setup(self):
            self.points = iter([0.0, 0.5, 1.0])

        def act(self, obs):
            if (point := next(self.points)) == 1:
                pool.submit(int).result()  # The pool's one thread has then done both jobs.
                if stopped == "in the agent":
                    ctrl_c()
                monkeypatch.setattr(pool, "submit", lambda *_: Future())
                monkeypatch.setattr(RealWorkers, "_time_out", ctrl_c)
            return [point]

    keywords = {"workers": 3, "synchronous": True, "executor": lambda: pool}
    env = gym.make("MultiWorkerBandit-v0", problem=bt.Problem(sum, [(0, 4)]), **keywords)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt) as caught:
        bt.play(env, Three())
    assert caught.value.run.evaluations.value.tolist() == [2, 3]
