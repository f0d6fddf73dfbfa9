"""The BBOB functions and the tuning tables, against their own packages."""

import copy
import importlib.util

import gymnasium as gym
import hpo_benchmarks
import ioh
import numpy as np
import pytest

import banditarium as bt
from banditarium.envs.problems.suites import SUITES
from banditarium.errors import SettingError

# The package leaves its files open.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
BENCHES = {"hpolib": "HPOLib", "hpobench": "HPOBench", "nasbench201": "NASBench201"}


def started(problem, env_id="ContinuousBandit-v0", seed=0, **keywords):
    env = gym.make(env_id, problem=problem, **keywords)
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("function", range(1, 25))
def test_a_bbob_function_is_iohs(function):
    theirs = ioh.get_problem(function, instance=3, dimension=4)
    env = copy.deepcopy(started(f"bbob-f{function}-i3", dim=4))
    _, reward, _, _, info = env.step([0.5, -0.25, 0, 1])
    assert -reward == info["best_value"] == theirs([2.5, -1.25, 0, 5])
    assert info["simple_regret"] == pytest.approx(-reward - theirs.optimum.y)
    assert env.step(theirs.optimum.x / 5)[4]["simple_regret"] < 1e-8


def test_each_reset_draws_a_bbob_instance_unless_it_is_pinned():
    def minima(**keywords):
        return {started("bbob-f8", seed=s, **keywords).unwrapped.problem.minimum for s in range(4)}

    assert (len(minima()), len(minima(instance_seed=1))) == (4, 1)


@pytest.mark.parametrize(("suite", "kind"), BENCHES.items())
def test_a_table_gives_one_recorded_seed_and_is_judged_by_their_mean(suite, kind):
    assert SUITES[suite] == sorted(getattr(hpo_benchmarks, kind).available_dataset_names)
    name = SUITES[suite][-1]
    bench, env = getattr(hpo_benchmarks, kind)(name, seed=0), started(name)
    task = env.unwrapped.task
    infos = [env.step(np.linspace(-0.9, 0.7, task.dim)) for _ in range(60)]
    setting, (measure,) = dict(infos[0][4]["x"]), bench.metric_names
    recorded = {bench(setting)[measure] for _ in range(60)}
    sign = -1 if bench.directions[measure] == "minimize" else 1
    assert {sign * step[1] for step in infos} == recorded
    assert len(recorded) > 1
    assert infos[0][4]["true_value"] == pytest.approx(np.mean(list(recorded)))
    types = list(bench.param_types.values())
    assert list(task.bounds.categories) == [i for i, kind in enumerate(types) if kind is str]


def test_a_tables_job_lasts_its_recorded_time():
    bench = hpo_benchmarks.NASBench201("cifar10", metric_names=["train_time"])
    run = bt.play(started("cifar10", "MultiWorkerBandit-v0"), bt.agents.RandomAgent(), seed=0)
    table = run.evaluations
    expected = [bench(row)["train_time"] for row in table.to_dict("records")]
    assert (table.ended_at - table.started_at).tolist() == pytest.approx(expected)
    assert len(table) == pytest.approx(4 * 30, abs=10)


def test_the_best_cifar10_network_is_the_published_one():
    assert started("cifar10", noise=0).unwrapped.problem.maximum == pytest.approx(91.61, abs=0.01)


@pytest.mark.parametrize("problem", ["bbob-f1", "cifar10"])
def test_without_the_extra_the_error_names_it(problem, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SettingError, match=r"need the benchmarks extra.*\[benchmarks\]"):
        started(problem)


@pytest.mark.parametrize(
    ("problem", "keywords", "message"),
    [
        ("bbob-f25", {}, "'bbob-f1' to 'bbob-f24'"),
        ("bbob-f1", {"dim": 1}, "dim must be at least 2"),
        ("bbob-f1", {"dim": 10**6}, "limit of 100"),
        ("cifar10", {"dim": 3}, "dim=3 has no effect"),
    ],
)
def test_bad_settings_are_refused(problem, keywords, message):
    with pytest.raises(SettingError, match=message):
        started(problem, **keywords)


def test_a_suite_goes_to_compare_in_one_argument():
    def labels(envs, **keywords):
        agent = bt.agents.RandomAgent()
        return bt.compare(envs, agent, env_kwargs={"horizon": 2} | keywords, runs=1, jobs=1).envs

    assert labels("bbob") == [f"bbob-f{function}" for function in range(1, 25)]
    assert labels(("bbob", {"dim": 3}))[7] == "bbob-f8(dim=3)"
    assert (
        labels(bt.suite("nasbench201", "MultiWorkerBandit-v0", workers=2))[0]
        == "cifar10(workers=2)"
    )
    assert len(SUITES["tables"]) == 15


@pytest.mark.parametrize(
    ("name", "field", "limit"),
    [("cifar10-latency", "latency", 0.0125), ("imagenet-size", "model_size", 0.2)],
)
def test_a_limited_table_has_the_packages_measure_and_a_lower_optimum(name, field, limit):
    hpo_benchmarks = pytest.importorskip("hpo_benchmarks")
    table = name.split("-")[0]
    env = gym.make("ContinuousBandit-v0", problem=name, horizon=30)
    run = bt.play(env, bt.agents.RandomAgent(), seed=0)
    bench = hpo_benchmarks.NASBench201(table, metric_names=[field])
    for row in run.evaluations.to_dict("records"):
        digits = "".join(str(ops.index(row[key])) for key, ops in bench.search_space.items())
        measured = np.mean(bench._dataset[digits][field])
        assert row["constraint0"] == pytest.approx(measured - limit)
    free = gym.make("ContinuousBandit-v0", problem=table).unwrapped
    free.reset()
    assert run.info["true_value"] < env.unwrapped.problem.maximum < free.problem.maximum - 0.5
    assert name in SUITES["constrained"]
