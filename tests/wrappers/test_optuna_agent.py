"""Optuna's samplers as agents."""

import math

import gymnasium as gym
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import GridSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

import banditarium as bt
from banditarium.errors import SettingError, TaskError


def loss(rate, layers, kind, shape, batch):
    if layers == 9:
        return math.nan
    return (math.log10(rate) + 3) ** 2 + abs(layers - 3) + (kind == "a") + (not shape) + batch / 64


PROBLEM = bt.Problem(
    loss,
    {
        "rate": bt.Range(1e-5, 1, log=True),
        "layers": bt.Range(1, 9, integer=True, step=2),
        "kind": ["a", "b"],
        "shape": [None, (3, 3)],
        "batch": [16, 32, 64],
    },
    minimize=True,
)


def test_a_run_is_the_study_that_optuna_would_make_alone():
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-5, 1, log=True)
        return (math.log10(rate) + 3) ** 2 + abs(trial.suggest_int("layers", 1, 9) - 3)

    def sampler(seed):
        return TPESampler(seed=5)

    space = {"rate": bt.Range(1e-5, 1, log=True), "layers": bt.Range(1, 9, integer=True)}
    problem = bt.Problem(
        lambda **point: objective(optuna.trial.FixedTrial(point)), space, minimize=True
    )
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=30)
    run = bt.play(env, bt.OptunaAgent(sampler), seed=0)
    study = optuna.create_study(sampler=sampler(0))
    study.optimize(objective, n_trials=30)
    assert run.evaluations.value.tolist() == pytest.approx(
        [t.value for t in study.trials], abs=1e-5
    )
    assert run.best == pytest.approx(study.best_params)


def test_on_workers_each_result_ends_its_own_trial():
    agent = bt.OptunaAgent(TPESampler, n_startup_trials=5)
    run = bt.play(gym.make("MultiWorkerBandit-v0", problem=PROBLEM, horizon=40), agent, seed=0)
    trials, rows = agent.study.trials, run.evaluations.sort_values("rate")
    assert trials[0].distributions == {
        "rate": FloatDistribution(1e-5, 1, log=True),
        "layers": IntDistribution(1, 9, step=2),
        "kind": CategoricalDistribution(["a", "b"]),
        "shape": CategoricalDistribution([0, 1]),
        "batch": IntDistribution(0, 2),
    }
    trials.sort(key=lambda trial: trial.params["rate"])
    assert [trial.state == TrialState.FAIL for trial in trials] == rows.failed.tolist()
    assert [t.value for t in trials if t.values] == rows.value.dropna().tolist()
    assert rows.failed.any()


def test_a_result_from_elsewhere_joins_the_study():
    agent = bt.OptunaAgent(TPESampler)
    agent.reset(gym.make("ContinuousBandit-v0", problem=PROBLEM).unwrapped.task, seed=0)
    assert agent.recommend() is None
    point = {"rate": 1.0, "layers": 5, "kind": "b", "shape": (3, 3), "batch": 32}
    agent.observe(agent.task.evaluation(point, 4.0))
    agent.observe(agent.task.evaluation(point | {"layers": 9}, math.nan))
    assert [trial.value for trial in agent.study.trials] == [4.0, None]
    assert agent.study.best_params == point | {"shape": 1, "batch": 1}
    assert agent.task.to_natural(agent.recommend()) == point


def test_a_sampler_that_stops_its_study_plays_to_the_end():
    agent = bt.OptunaAgent(GridSampler, search_space={"x0": [0.0, 0.5], "x1": [0.25, 1.0]})
    run = bt.play(gym.make("ContinuousBandit-v0", problem="currin", horizon=4), agent, seed=0)
    assert sorted(run.evaluations[["x0", "x1"]].values.tolist()) == [
        [0, 0.25],
        [0, 1],
        [0.5, 0.25],
        [0.5, 1],
    ]


def test_it_stands_in_a_stored_comparison_in_silence(tmp_path, caplog):
    agents = [bt.OptunaAgent(RandomSampler), bt.OptunaAgent(TPESampler, n_startup_trials=4)]
    bt.play(gym.make("MultiFidelityBandit-v0", budget=3), agents[0], seed=0)
    envs, keywords = [("ContinuousBandit-v0", {"horizon": 8})], {"jobs": 1, "out": tmp_path}
    bt.compare(envs, agents, runs=1, **keywords)
    results = bt.compare(envs, agents, runs=2, **keywords)
    labels = ["OptunaAgent(RandomSampler)", "OptunaAgent(TPESampler, n_startup_trials=4)"]
    assert list(results.manifest.agents) == labels
    (env,) = results.manifest.envs
    assert all(len(set(results.finals(env, label, "total_reward")[1])) == 2 for label in labels)
    assert caplog.text == ""
    assert optuna.logging.get_verbosity() == optuna.logging.INFO


def test_refusals_name_their_cause():
    with pytest.raises(SettingError, match=r"a class such as optuna\.samplers\.TPESampler"):
        bt.OptunaAgent(TPESampler())
    with pytest.raises(SettingError, match="pass seed= to play or compare"):
        bt.OptunaAgent(TPESampler, seed=0)
    with pytest.raises(SettingError, match="must be an Optuna sampler"):
        bt.OptunaAgent(lambda seed: None)
    with pytest.raises(TypeError, match="misspelt"):
        bt.OptunaAgent(TPESampler, misspelt=1)
    with pytest.raises(TaskError, match="it needs a search space"):
        bt.play("SmoothKArmedBandit-v0", bt.OptunaAgent(TPESampler))
