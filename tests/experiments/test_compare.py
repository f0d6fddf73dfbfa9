import dataclasses
import random
import subprocess
import sys
import threading
import time

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import banditarium as bt
from banditarium import pools
from banditarium.agents import BOCA, GPTS, UCB, EpsilonGreedy, RandomAgent
from banditarium.errors import AgentError, SettingError, TaskError
from banditarium.experiments.episode import env_seed

ARMS = "KArmedBandit-v0"
SHORT = {"horizon": 20}

IN_MEMORY = """
import os, pathlib, time
from concurrent.futures import ThreadPoolExecutor
import gymnasium as gym, banditarium as bt, config

config.ARM = 1
gym.register("Mine-v0", "banditarium.envs.k_armed:KArmedBandit", kwargs={"means": [0, 1]})

class Configured(bt.Agent):
    def setup(self):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        for _ in range(1200):
            if len(list(pathlib.Path().glob("*.pid"))) < 2:
                time.sleep(0.05)

    def act(self, obs):
        return config.ARM

regrets = bt.compare("Mine-v0", Configured(), runs=4, jobs=2).to_frame().cumulative_regret
print(len(list(pathlib.Path().glob("*.pid"))), set(regrets))

class Odd(Exception):
    def __init__(self, a, b):
        super().__init__(f"{a} and {b}")

def objective(x):
    raise Odd(1, 2)

env = "ContinuousBandit-v0", {"problem": bt.Problem(objective, [(0, 1)])}
try:
    bt.compare(env, bt.agents.RandomAgent(), executor=ThreadPoolExecutor)
except bt.BanditariumError as error:
    print(error)
"""


class Fixed(bt.Agent):
    def __init__(self, arm):
        self.arm = arm

    def act(self, obs):
        return self.arm


def numbers(results):
    return results.to_frame(final=True).drop(columns="cpu_seconds"), results.to_frame()


def assert_same(first, second):
    for one, other in zip(numbers(first), numbers(second), strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_the_frame_and_summary_by_hand():
    keywords = {"means": [1, 3], "noise": 0, "horizon": 3}
    results = bt.compare(ARMS, {"bad": Fixed(0), "good": Fixed(1)}, env_kwargs=keywords, runs=2)
    frame = results.to_frame()
    assert list(frame.columns[:5]) == ["env", "agent", "run", "step", "reward"]
    assert frame.run.tolist() == [0, 0, 0, 1, 1, 1] * 2
    assert frame.cumulative_regret.tolist() == [2, 4, 6] * 2 + [0] * 6
    summary = results.summary()
    assert summary[["agent", "mean", "median_high", "difference"]].to_numpy().tolist() == [
        ["good", 0, 0, 0],
        ["bad", 6, 6, 6],
    ]
    by_reward = results.summary("mean_reward", baseline="bad")
    assert by_reward[["agent", "difference"]].to_numpy().tolist() == [["good", 2], ["bad", 0]]


def test_intervals_agree_with_scipys_bootstrap_and_pairing_tightens_them():
    results = bt.compare(
        "ContinuousBandit-v0", {"a": RandomAgent()}, env_kwargs=SHORT, runs=100, jobs=1
    )
    row, values = results.summary().iloc[0], results.to_frame(final=True).simple_regret
    reference = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert (row.mean_low, row.mean_high) == pytest.approx(reference, rel=0.03)
    twins = bt.compare(ARMS, [Fixed(0), Fixed(0)], env_kwargs=SHORT).summary()
    assert twins.agent.tolist() == ["Fixed(arm=0)", "Fixed(arm=0) (2)"]
    assert twins.difference_high.tolist() == [0, 0]
    assert (twins.mean_high > twins.mean_low).all()


def test_runs_without_a_target_query_are_counted_apart():
    class Cheap(bt.Agent):
        def act(self, obs):
            return self.task.action([0, 0, 0], [-1, -1])

    results = bt.compare(
        "MultiFidelityBandit-v0", [Cheap(), RandomAgent()], env_kwargs={"budget": 2}, runs=3
    )
    assert results.summary().unscored.tolist() == [0, 3]
    assert "3 (3 unscored)" in repr(results)
    assert len(results.plot().axes[0].lines) == 2


def test_run_i_is_the_same_instance_for_batched_and_single_agents():
    results = bt.compare(ARMS, [UCB(), Fixed(0)], env_kwargs=SHORT, runs=8, seed=3)
    frame = results.to_frame()
    first = frame[frame.step == 1]
    best = (first.true_value + first.cumulative_regret).to_numpy().reshape(2, 8)
    env = gym.make(ARMS)
    env.reset(seed=env_seed(3, 5))
    assert [pair.batch for pair in results.manifest.pairs] == [8, 1]
    assert best[0] == pytest.approx(best[1])
    assert best[0, 5] == pytest.approx(env.unwrapped.means.max())


def test_no_state_leaks_between_runs_and_the_agents_seed_is_not_the_envs():
    seeds = []

    class Leaky(bt.Agent):
        def __init__(self):
            self.steps = []

        def reset(self, task, seed=None):
            seeds.append(seed)
            super().reset(task, seed)

        def act(self, obs):
            self.steps.append(obs)
            assert len(self.steps) <= 20
            return 0

    agent = Leaky()
    bt.compare(ARMS, agent, env_kwargs=SHORT, runs=3, jobs=1)
    assert agent.steps == []
    assert len({0, *seeds, *(env_seed(0, run) for run in range(3))}) == 7


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_one_job_two_jobs_and_dask_give_the_same_numbers(dask_client, tmp_path):
    class Global(bt.Agent):
        """Defined in a function, as in a notebook, and drawing from the global generator."""

        def __init__(self, marks):
            self.marks = marks

        def setup(self):
            import os

            (self.marks / str(os.getpid())).touch()
            # The first process waits, so that a second really takes part.
            deadline = time.monotonic() + 60
            while self.marks.name == "two" and len(list(self.marks.iterdir())) < 2:
                assert time.monotonic() < deadline
                time.sleep(0.05)

        def act(self, obs):
            return np.random.randint(5)  # noqa: NPY002

    def run(name, **how):
        (tmp_path / name).mkdir()
        agents = {"global": Global(tmp_path / name), "ucb": UCB(), "gp": GPTS()}
        return bt.compare("SmoothKArmedBandit-v0", agents, env_kwargs=SHORT, runs=12, seed=1, **how)

    state = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    alone = run("one", jobs=1)
    assert np.array_equal(np.random.get_state()[1], state[0])  # noqa: NPY002
    assert random.getstate() == state[1]
    assert_same(alone, run("two", jobs=2))
    assert_same(alone, run("dask", executor=dask_client.get_executor))
    assert dask_client.submit(int, "7").result() == 7


def test_the_standard_librarys_generator_is_seeded_too():
    class Dice(bt.Agent):
        def act(self, obs):
            return random.randrange(10)

    assert bt.play(ARMS, Dice(), seed=1).actions == bt.play(ARMS, Dice(), seed=1).actions


def test_an_agent_that_cannot_travel_is_played_here(caplog):
    class Rooted(bt.Agent):
        lock = threading.Lock()

        def setup(self):
            time.sleep(0.2)

        def act(self, obs):
            return 0

    assert bt.compare(ARMS, Rooted(), runs=8, jobs=2).summary().runs.tolist() == [8]
    assert "Playing on one core" in caplog.text


def test_a_comparison_that_ends_before_the_pool_is_due_starts_none(monkeypatch):
    monkeypatch.setattr("banditarium.experiments.running.scheduler.POOL_DELAY", 600)
    started = []
    monkeypatch.setattr(pools, "WorkerProcess", lambda: started.append(1))
    assert len(bt.compare(ARMS, Fixed(0), env_kwargs=SHORT, runs=4, jobs=2).to_frame()) == 80
    assert not started


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: None, "ActionError: action None"),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (exit, "SystemExit"),
    ],
)
def test_a_failing_agent_is_named_and_finished_runs_are_kept(fault, message, tmp_path):
    doomed = gym.make(ARMS)
    doomed.reset(seed=env_seed(0, 17))
    omen = doomed.step(0)[1]

    class Fragile(Fixed):
        def setup(self):
            self.is_doomed = False

        def act(self, obs):
            if self.is_doomed and fault is exit:
                raise SystemExit
            return fault() if self.is_doomed else 0

        def update(self, action, reward, next_obs):
            self.is_doomed = reward == omen

    with pytest.raises(AgentError, match=f"mine failed in run 17, at step 2: {message}") as caught:
        bt.compare(ARMS, {"mine": Fragile(0)}, env_kwargs=SHORT, jobs=1, out=tmp_path)
    assert caught.value.results.summary().runs.tolist() == [17]
    assert_same(caught.value.results, bt.load(tmp_path))


def test_an_agent_that_has_learned_outside_setup_is_refused():
    class Counting(Fixed):
        def __init__(self):
            self.arm, self.plays = 0, 0

        def update(self, action, reward, next_obs):
            self.plays += 1

    agent = Counting()
    bt.play(ARMS, agent)
    with pytest.raises(SettingError, match="has played before"):
        bt.compare(ARMS, agent)


def test_a_dataclass_agents_label():
    @dataclasses.dataclass
    class Scheduled(bt.Agent):
        schedule: object
        t: int = dataclasses.field(init=False)

        def act(self, obs):
            return 0

    assert bt.compare(ARMS, Scheduled(np.sqrt), runs=1).agents(ARMS) == [
        "Scheduled(schedule=<ufunc 'sqrt'>)"
    ]


def test_workers_play_the_code_and_the_registry_as_they_are_in_memory(tmp_path):
    (tmp_path / "config.py").write_text("ARM = 0")
    (tmp_path / "script.py").write_text(IN_MEMORY)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["2 {0.0}", "Odd: 1 and 2"]


def test_an_objectives_exception_is_not_blamed_on_the_agent():
    problem = bt.Problem(lambda x: x[5], [(0, 1)])
    with pytest.raises(IndexError):
        bt.compare("ContinuousBandit-v0", RandomAgent(), env_kwargs={"problem": problem})


def test_every_way_to_name_environments_and_sweeps():
    envs = {
        "id": ARMS,
        "pair": (ARMS, {"n_arms": 3}),
        "function": lambda horizon: gym.make(ARMS, horizon=horizon),
        "swept": bt.sweep(ARMS, noise=[1, 2], n_arms=4),
    }
    agents = [bt.sweep(EpsilonGreedy, epsilon=[0, 0.5], initial=[0, 1]), UCB()]
    results = bt.compare(envs, agents, env_kwargs=SHORT, runs=2, jobs=1)
    assert results.envs == [
        "id",
        "pair",
        "function",
        *(f"swept: {ARMS}(noise={n}, n_arms=4)" for n in (1, 2)),
    ]
    assert results.agents("id")[2:] == [
        "EpsilonGreedy(epsilon=0.5, initial=0)",
        "EpsilonGreedy(epsilon=0.5, initial=1)",
        "UCB",
    ]
    made = bt.compare(gym.make(ARMS, **SHORT), agents, runs=2, jobs=1)
    assert (
        made.summary()["mean"].tolist() == results.summary().query("env == 'id'")["mean"].tolist()
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"agents": [UCB]}, SettingError, "instance of a subclass"),
        ({"agents": []}, SettingError, "at least one"),
        ({"agents": [UCB(), BOCA()]}, TaskError, "BOCA cannot play"),
        ({"env": "CartPole-v1"}, SettingError, "Banditarium environment"),
        ({"runs": 10**9}, SettingError, "limit"),
        ({"runs": 10**6}, SettingError, "recorded steps"),
        ({"env": lambda: None}, SettingError, "a Gymnasium environment"),
        ({"jobs": 0}, SettingError, "jobs"),
        ({"executor": "threads"}, SettingError, "executor"),
    ],
)
def test_a_bad_call_fails_before_any_run(arguments, error, message, tmp_path):
    with pytest.raises(error, match=message):
        bt.compare(**{"env": ARMS, "agents": [UCB()], "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()


def test_progress_shows_the_time_left(capsys):
    bt.compare(ARMS, UCB(), runs=50, progress=True)
    assert "50/50 [00:0" in capsys.readouterr().err
