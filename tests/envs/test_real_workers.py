"""Real processes: our own loky pools, a user's pool, and a Dask cluster on loopback."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import loky
import psutil
import pytest

import banditarium as bt
from banditarium.errors import ObjectiveError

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
        if c.status() != psutil.STATUS_ZOMBIE and "tracker" not in str(c.cmdline())
    }


def test_our_processes_survive_jobs_that_raise_die_or_hang(tmp_path):
    before = workers_alive()
    with make(tmp_path, "processes", job_timeout=6) as env:
        assert env.spec.nondeterministic
        for trouble, error in [(RAISES, "no good"), (DIES, "Terminated"), (HANGS, "job_timeout")]:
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


def test_a_job_that_breaks_a_users_pool_fails_alone(tmp_path):
    pools = []

    def new_pool():
        pools.append(loky.ProcessPoolExecutor(2))
        return pools[-1]

    try:
        with make(tmp_path, new_pool) as env:
            assert outcomes(env, [WORKS, DIES])[0] == [0, 1]
            assert outcomes(env, [WORKS, WORKS])[0] == [0, 0]
        assert pools[-1].submit(int, "7").result() == 7
    finally:
        for pool in pools:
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
