"""The continuous and multi-fidelity bandits: rewards, regret, budgets and failures."""

import math
from decimal import Decimal

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import banditarium as bt
from banditarium.errors import ObjectiveError, SettingError


def continuous(function, **known):
    env = gym.make(
        "ContinuousBandit-v0", problem=bt.Problem(function, [(0, 10)], **known), horizon=4
    )
    env.reset(seed=0)
    return env


def fidelity(function=lambda x, z: x[0] - 20 - z[0], cost=lambda z: z[0], known=None, **keywords):
    problem = bt.Problem(function, [(0, 10)], fidelities=[(1, 5)], cost=cost, **(known or {}))
    env = gym.make("MultiFidelityBandit-v0", problem=problem, **keywords)
    env.reset(seed=0)
    return env


def test_continuous_regret_by_hand():
    env = continuous(lambda x: x[0], maximum=10)
    steps = [env.step([a]) for a in (0, 0.6, -1, 0)]
    assert [step[1] for step in steps] == [5, 8, 0, 5]
    assert [step[2] for step in steps] == [False, False, False, True]
    assert [step[0]["budget_left"][0] for step in steps] == [0.75, 0.5, 0.25, 0]
    info = steps[-1][4]
    assert (info["simple_regret"], info["cumulative_regret"], info["best_point"]) == (2, 22, [8])


def test_noise_is_a_standard_deviation_and_regret_ignores_it():
    env = gym.make("ContinuousBandit-v0", noise=3, horizon=2_000)
    env.reset(seed=0)
    steps = [env.step(np.zeros(3)) for _ in range(2_000)]
    info = steps[-1][4]
    assert np.std([step[1] for step in steps]) == pytest.approx(3, rel=0.05)
    assert info["cumulative_regret"] == pytest.approx(2_000 * info["simple_regret"])
    assert info["best_value"] == max(step[1] for step in steps)


def test_nothing_invents_an_optimum_or_calls_a_users_function_unasked():
    calls = []
    run = bt.play(continuous(lambda x: calls.append(x) or 1.0), bt.agents.GPUCB(), seed=0)
    assert len(calls) == 4
    assert not [key for key in run.info if "regret" in key]


def test_a_maximum_that_is_too_low_is_reported():
    with pytest.warns(UserWarning, match="exceeded its stated maximum"):
        assert continuous(lambda x: x[0], maximum=1).step([1])[4]["simple_regret"] == 0


@pytest.mark.parametrize(
    "wrap", [np.array, lambda v: np.array([v]), np.float32, int, lambda v: [[v]]]
)
def test_an_objective_may_return_any_single_number_and_change_its_argument(wrap):
    def careless(x):
        value = wrap(x[0])
        x[:] = -99
        return value

    _, reward, _, _, info = continuous(careless).step(np.array(0.0))
    assert (type(reward), reward, info["x"], info["best_point"]) == (float, 5, [5], [5])


def test_an_exception_leaves_the_episode_as_it_was():
    def fragile(x, z):
        return 1 / float(x[0])

    env, twin = fidelity(fragile, noise=1), fidelity(fragile, noise=1)
    with pytest.raises(ZeroDivisionError):
        env.step([-1, 1])
    assert str(env.step([0, 1])) == str(twin.step([0, 1]))


@pytest.mark.parametrize("failure", [math.nan, math.inf, -math.inf, -1e300])
def test_failing_never_pays(failure):
    def half(x):
        return x[0] - 100 if x[0] <= 5 else failure

    env = continuous(half, maximum=-95)
    steps = [env.step([a]) for a in (1, -1, 0, 1)]
    assert [step[0]["failed"][0] for step in steps] == [1, 0, 0, 1]
    assert [step[1] for step in steps] == [-1e9, -100, -95, -100]
    assert (steps[-1][4]["cumulative_regret"], steps[-1][4]["best_value"]) == (15, -95)
    assert continuous(half, minimum=-120).step([1])[1] == -120
    _, reward, _, _, info = fidelity(lambda x, z: failure, known={"minimum": -3}).step([0, 1])
    assert (reward, info["spent"], info["failed"]) == (0, 5, True)


def test_multi_fidelity_rewards_and_regret_by_hand():
    env = fidelity(known={"maximum": -15, "minimum": -25})
    obs, reward, _, _, info = env.step([1, 0])
    assert (obs["value"], reward, info["z"], info["spent"]) == ([-13], 0, [3], 3)
    assert (info["simple_regret"], info["best_value"]) == (math.inf, -math.inf)
    obs, reward, _, _, info = env.step([0, 1])
    assert (obs["value"], reward, info["simple_regret"]) == ([-20], 5, 5)
    assert info["cumulative_regret"] == pytest.approx(3 / 5 * 10 + 5)
    assert (obs["budget_left"], obs["queries_left"]) == ([1 - 8 / 150], [1 - 2 / 3_000])


def test_without_a_minimum_the_credit_is_smooth_and_regret_is_not_cumulative():
    _, reward, _, _, info = fidelity(known={"maximum": -15}).step([0, 1])
    assert reward == pytest.approx((-20 + math.sqrt(404)) / 2)
    assert "cumulative_regret" not in info


def test_near_the_top_is_the_target():
    env = fidelity()
    task = env.unwrapped.task
    for level, is_target in [(np.float32(0.98), True), (0.97, False)]:
        action = np.array([0, level])
        obs, reward, _, _, info = env.step(action)
        (result,) = task.evaluations(action, reward, obs)
        assert (info["at_target"], info["z"][0] == 5, result.fidelity[0] == 1) == (is_target,) * 3
        assert task.cost(action[1:]) == info["cost"]


def test_a_fidelity_that_rounds_to_the_top_is_the_target():
    levels = [bt.Range(1, 3, integer=True)]
    problem = bt.Problem(
        lambda x, z: z[0], [bt.Range(0, 4, integer=True)], fidelities=levels, cost=sum
    )
    env = gym.make("MultiFidelityBandit-v0", problem=problem)
    env.reset(seed=0)
    obs, reward, _, _, info = env.step([0.3, 0.4])
    (result,) = env.unwrapped.task.evaluations([0.3, 0.4], reward, obs)
    assert (info["at_target"], info["x"], result.point, result.fidelity) == (
        True,
        [3],
        pytest.approx([0.4]),
        [1],
    )


def test_a_budget_of_33_buys_30_queries_at_1_1():
    env = gym.make("MultiFidelityBandit-v0", problem="currin", budget=33)
    run = bt.play(env, bt.agents.RandomAgent(), seed=0)
    assert len(run.steps) == 30
    assert 33 - 1e-9 < run.info["spent"] <= 33


def test_the_episode_ends_when_the_target_is_out_of_reach_or_queries_run_out():
    env = fidelity(budget=7)
    assert [env.step([0, -1])[2] for _ in range(3)] == [False, False, True]
    env = fidelity(max_queries=2)
    assert [env.step([0, -1])[2] for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"budget": 4.9}, "budget must be enough for one target query, 5.0, got 4.9"),
        ({"budget": -1}, "budget must be positive, got -1"),
        ({"budget": 1e15}, "budget must be at most the limit"),
        ({"cost": lambda z: z[0] - 2}, "cost must be positive"),
        ({"cost": lambda z: 6 - z[0]}, "cost must be at most the target's"),
        ({"dim": 3}, "dim=3"),
    ],
)
def test_bad_settings_are_refused_at_make(keywords, message):
    with pytest.raises(SettingError, match=message):
        fidelity(**keywords)


def test_a_cost_that_goes_wrong_later_is_named():
    with pytest.raises(ObjectiveError, match="cost must be positive"):
        fidelity(cost=lambda z: math.nan if z[0] == 2 else z[0]).step([0, -0.5])


@pytest.mark.parametrize(
    ("problem", "message"), [("park1", "has fidelities"), ("nope", "'branin'")]
)
def test_unusable_problems(problem, message):
    with pytest.raises(SettingError, match=message):
        gym.make("MultiFidelityBandit-v0", problem=problem)


@pytest.mark.parametrize("keywords", [{"problem": "gp-sample"}, {"randomize": True}])
def test_each_reset_draws_an_instance_unless_it_is_pinned(keywords):
    def truths(**more):
        env = gym.make("ContinuousBandit-v0", **keywords, **more)
        probe = np.linspace(-0.7, 0.2, env.action_space.shape[0])
        seeds = [0, None, None, 1]
        return {env.reset(seed=seed) and env.step(probe)[4]["true_value"] for seed in seeds}

    assert len(truths()) >= 3
    assert len(truths(instance_seed=7)) == 1


def test_the_tasks_actions():
    task = fidelity().unwrapped.task
    assert task.action([3.0]).tolist() == [1, 1]
    assert task.action([0.5], [-2]).tolist() == [0.5, -1]
    assert task.to_natural([0.5]) == task.to_natural(task.action([0.5])) == [7.5]
    assert task.pending(None).shape == (0, 1)


def test_a_decimal_is_a_number():
    assert continuous(lambda x: Decimal("1.5")).step([0])[1] == 1.5


def test_masked_values_tensors_and_tuples():
    import torch

    for masked in (np.ma.masked, np.ma.masked_all(1), pd.NA, pd.Series([pd.NA]), Decimal("sNaN")):
        assert continuous(lambda x, m=masked: m).step([0])[4]["failed"]
    assert continuous(lambda x: np.ma.array([2.5])).step([0])[1] == 2.5
    assert continuous(lambda x: torch.tensor([2.5], requires_grad=True)).step([0])[1] == 2.5
    with pytest.raises(ObjectiveError, match=r"one real number, got the tuple \(1.0, \[2, 3\]\)"):
        continuous(lambda x: (1.0, [2, 3])).step([0])


@pytest.mark.parametrize("env_id", ["ContinuousBandit-v0", "MultiWorkerBandit-v0"])
@pytest.mark.parametrize(("scale", "horizon"), [(1e40, 99), (-1e40, 99), (-1e40, 3)])
def test_values_past_the_limit_are_refused(env_id, scale, horizon):
    problem = bt.Problem(lambda x: scale * (1 + x[0]), [(0, 1)])
    env = gym.make(env_id, problem=problem, horizon=horizon)
    with pytest.raises(ObjectiveError, match=r"past the limit of ±3.4e\+38"):
        bt.play(env, bt.agents.RandomAgent(), seed=0)


@pytest.mark.parametrize(
    "env_id", ["ContinuousBandit-v0", "MultiFidelityBandit-v0", "MultiWorkerBandit-v0"]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_scrambled_problem_reports_the_point_that_its_function_got(env_id, seed):
    seen = {}

    def slope(x, z):
        seen[x @ [1, -2, 3]] = x
        return x @ [1, -2, 3]

    bounds = [(0, 1), (5, 9), bt.Range(1, 4, integer=True)]
    problem = bt.Problem(slope, bounds, fidelities=[(0, 1)], cost=lambda z: 1)
    run = bt.play(gym.make(env_id, problem=problem, randomize=True), bt.agents.RandomAgent(), seed)
    assert run.info["best_point"].tolist() == seen[max(seen)].tolist()
    assert run.best.tolist() == seen[max(seen)].tolist()
