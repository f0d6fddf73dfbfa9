"""The GP agents' rules, and the inputs that break tools like ours."""

import math

import gymnasium as gym
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import banditarium as bt
from banditarium.agents import BOCA, GPBUCB, GPEI, GPTS, GPUCB, MFGPUCB, UCB, AsyTS, RandomAgent
from banditarium.agents.gp.beta import beta_at
from banditarium.kernels import SquaredExponential

SQUARE = [(0, 1), (0, 1)]
# Every agent with its family, which it plays for about 40 evaluations.
CASES = [
    (GPUCB, "continuous"),
    (GPTS, "continuous"),
    (GPEI, "continuous"),
    (BOCA, "fidelity"),
    (MFGPUCB, "fidelity"),
    (AsyTS, "workers"),
    (GPBUCB, "workers"),
]
each_case = pytest.mark.parametrize(("kind", "family"), CASES)


def make(family, function, bounds=SQUARE, noise=0.0, **known):
    if family == "fidelity":
        problem = bt.Problem(
            lambda x, z: function(x),
            bounds,
            fidelities=[(0, 1)],
            cost=lambda z: 0.2 + 0.8 * z[0],
            **known,
        )
        return gym.make("MultiFidelityBandit-v0", problem=problem, noise=noise, budget=25)
    problem = bt.Problem(function, bounds, **known)
    if family == "workers":
        return gym.make(
            "MultiWorkerBandit-v0", problem=problem, noise=noise, workers=3, time_budget=15
        )
    return gym.make("ContinuousBandit-v0", problem=problem, noise=noise, horizon=40)


def bowl(x):
    return -((x[0] - 0.3) ** 2) - (x[1] - 0.6) ** 2


def median_regret(env, agent, runs=3):
    return np.median([bt.play(env, agent, seed).info["simple_regret"] for seed in range(runs)])


def test_beta_schedules():
    arms = gym.make("SmoothKArmedBandit-v0", dim=2).unwrapped.task
    assert beta_at("practical", 10, arms) == pytest.approx(0.4 * math.log(21))
    assert beta_at("theory", 10, arms) == pytest.approx(2 * math.log(100 * 100 * math.pi**2 / 0.6))
    assert beta_at("wide", 10, arms) == 6
    assert beta_at(3, 10, arms) == 3
    assert beta_at(math.sqrt, 9, arms) == 3


def test_gp_ucb_plays_the_argmax_of_an_independent_bound(steps):
    env = gym.make("SmoothKArmedBandit-v0", horizon=15)
    agent = GPUCB(4, kernel=SquaredExponential(0.3), noise=0.5)
    arms, rewards = np.array([(arm, reward) for arm, _, reward, _ in steps(env, agent)]).T
    features = env.unwrapped.task.features
    for t in range(1, 15):
        gp = GaussianProcessRegressor(RBF(0.3), alpha=0.25, optimizer=None)
        mean, std = gp.fit(features[arms[:t].astype(int)], rewards[:t]).predict(features, True)
        assert (mean + 2 * std)[int(arms[t])] == pytest.approx((mean + 2 * std).max(), abs=1e-9)


def test_the_maximiser_comes_close_to_a_dense_search():
    env, agent = gym.make("ContinuousBandit-v0", horizon=25), GPUCB()
    shortfalls = []
    for seed in range(8):
        bt.play(env, agent, seed)
        bound = agent.acquisition(agent.posterior, np.empty((0, 3)))
        dense = bound(np.random.default_rng(0).uniform(-1, 1, (50_000, 3)))
        found = bound(agent.maximiser(bound, agent.posterior)[None])[0]
        shortfalls.append((dense.max() - found) / np.ptp(dense))
    assert np.median(shortfalls) < 0.002


@pytest.mark.parametrize("kind", [GPUCB, GPTS, GPEI])
def test_it_is_far_ahead_of_random_search(kind):
    env = gym.make("ContinuousBandit-v0", horizon=50)
    assert median_regret(env, kind(), 5) < 0.03 < 0.2 < median_regret(env, RandomAgent(), 9)


def test_on_smooth_arms_gp_ucb_has_half_of_ucbs_regret_and_a_bounded_model():
    env, agent = gym.make("SmoothKArmedBandit-v0"), GPUCB()
    ours, theirs = (
        np.mean([bt.play(env, player, seed).info["cumulative_regret"] for seed in range(8)])
        for player in (agent, UCB())
    )
    assert ours < theirs / 2
    assert len(agent.posterior.points) <= 100


@each_case
def test_an_optimum_in_a_corner(kind, family):
    run = bt.play(make(family, np.sum, [(1, 15), (1, 15)], maximum=30), kind(), seed=0)
    assert run.info["simple_regret"] < 0.01
    assert (run.info["best_point"] <= 15).all()


@each_case
@pytest.mark.parametrize("outlier", [0.0, 1e12, -1e12])
def test_it_keeps_exploring_a_constant_objective(kind, family, outlier):
    seen = []

    def flat(x):
        seen.append(x)
        return 7.0 + outlier * (len(seen) == 3)

    bt.play(make(family, flat), kind(), seed=0)
    assert len(np.unique(np.round(seen[len(seen) // 2 :], 2), axis=0)) >= 8


@each_case
def test_one_huge_outlier_does_not_hide_the_optimum(kind, family):
    calls = []

    def spiked(x):
        calls.append(x)
        return -1e12 if len(calls) == 12 else bowl(x)

    assert bt.play(make(family, spiked, maximum=0), kind(), seed=0).info["simple_regret"] < 0.02


@each_case
def test_the_objectives_units_do_not_matter(kind, family):
    regrets = []
    for scale, shift in [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9)]:
        env = make(
            family, lambda x, a=scale, b=shift: a * bowl(x) + b, noise=0.01 * scale, maximum=shift
        )
        regrets.append(bt.play(env, kind(), seed=1).info["simple_regret"] / scale)
    assert regrets == pytest.approx([regrets[0]] * 4, abs=1e-3)
    assert regrets[0] < 0.005


@each_case
def test_the_bounds_units_do_not_matter(kind, family):
    def stretched(x):
        assert abs(x[0]) <= 1e5
        assert 1e-5 <= x[1] <= 1e-1
        return bowl([(x[0] + 1e5) / 2e5, (math.log10(x[1]) + 5) / 4])

    bounds = [(-1e5, 1e5), bt.Range(1e-5, 1e-1, log=True)]
    run = bt.play(make(family, stretched, bounds, maximum=0), kind(), seed=0)
    assert run.info["simple_regret"] < 1e-3


@each_case
@pytest.mark.parametrize("failure", [math.nan, math.inf])
def test_it_stays_out_of_a_failing_half(kind, family, failure):
    inside = []

    def half(x):
        inside.append(x[0] <= 0.5)
        return bowl(x) - 10 if inside[-1] else failure

    env, agent = make(family, half, maximum=-10), kind()
    assert median_regret(env, agent) < 0.01
    assert np.mean(inside[-15:]) > 0.6
    assert env.unwrapped.task.to_natural(agent.recommend())[0] <= 0.5


@each_case
def test_an_objective_that_always_fails(kind, family):
    env = make(family, lambda x: math.nan, maximum=0)
    run = bt.play(env, kind(), seed=0)
    assert run.info["simple_regret"] == math.inf
    assert (run.recommendation, run.best, run.info["best_point"]) == (None, None, None)


@each_case
def test_integer_coordinates(kind, family):
    bounds = [bt.Range(0, 10, integer=True), (0, 1)]
    env = make(family, lambda x: bowl([x[0] / 10, x[1]]), bounds, maximum=0)
    run = bt.play(env, kind(), seed=0)
    assert run.info["best_point"][0] == 3
    assert run.info["simple_regret"] < 0.003
