"""LinUCB, LinTS and their ridge model, against scikit-learn and the normal equations."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from sklearn import linear_model

import banditarium as bt
from banditarium.agents import UCB, LinTS, LinUCB, RandomAgent
from banditarium.agents.arms.ridge import Ridge
from banditarium.errors import SettingError


def regrets(env, agents, **settings):
    results = bt.compare([env], agents, jobs=1, **settings)
    return [results.finals(*key, "cumulative_regret")[1] for key in results.blocks]


def widths(x, points, penalties):
    """From the normal equations."""
    return np.sqrt(np.diag(points @ np.linalg.solve(np.diag(penalties) + x.T @ x, points.T)))


def with_ones(rows):
    return np.c_[np.ones(len(rows)), rows]


def test_the_model_is_scikit_learns_ridge_regression():
    rng, model = np.random.default_rng(0), Ridge((3,), 1, np.full(4, 0.7))
    x, y, points = rng.normal(2, 1, (30, 3, 4)), rng.normal(5, 1, (30, 3)), rng.random((6, 4))
    for row, rewards in zip(x, y, strict=True):
        model.add(0, row, rewards)
    levels = np.array([0, 1, -5])
    means, found = model.predict(points.T, levels)
    for i, level in enumerate(levels):
        peer = linear_model.Ridge(0.7, fit_intercept=False)
        peer.fit(x[:, i], y[:, i] - level * x[:, i, 0])
        assert means[:, i] == pytest.approx(peer.predict(points) + level * points[:, 0])
        assert found[:, i] == pytest.approx(widths(x[:, i], points, [0.7] * 4))


def test_the_model_by_hand():
    model = Ridge((), 2, np.array([2.0]))
    model.add(0, np.array([1.0]), 3.0)
    model.add(0, np.array([3.0]), 7.0)  # A = 2 + 1 + 9, and theta = (2 * level + 3 + 21) / A.
    means, found = model.predict(np.array([[4.0]]), 6.0)
    assert (means, found**2) == (pytest.approx([12, 24]), pytest.approx([16 / 12, 8]))


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [("ContextualBandit-v0", {}), ("LinearBandit-v0", {}), ("LinearBandit-v0", {"changing": True})],
)
def test_lin_ucb_plays_the_highest_bound(env_id, keywords, steps):
    env, agent = gym.make(env_id, n_arms=4, dim=3, horizon=40, **keywords), LinUCB(2, ridge=0.3)
    task, seen, points, foreseen = env.unwrapped.task, [], None, None
    for action, obs, reward, _ in steps(env, agent):
        assert foreseen is None or foreseen[action]
        seen.append((action, task.evaluations(action, reward, obs)[0].point, reward))
        arms, x, y = map(np.array, zip(*seen, strict=True))
        if task.shows("context"):  # Each arm's intercept is shrunk towards the mean reward.
            x, point, bounds = with_ones(x), with_ones(obs["context"][None]), []
            for rows in (arms == arm for arm in range(4)):
                scatter = 0.3 * np.eye(4) + x[rows].T @ x[rows]
                theta = np.linalg.solve(scatter, (y[rows] - y.mean()) @ x[rows])
                bounds.append(point @ theta + 2 * widths(x[rows], point, [0.3] * 4))
        else:
            points = obs["features"].reshape(4, 3) if keywords else task.features
            bounds = linear_model.Ridge(0.3).fit(x, y).predict(points)
            bounds += 2 * widths(with_ones(x), with_ones(points), [0, 0.3, 0.3, 0.3])
        foreseen = np.isclose(bounds, np.max(bounds)).ravel()


def test_lin_ts_draws_for_each_arm_in_a_context():
    agent = LinTS(1, ridge=1, intercept=False)
    obs = {"context": np.ones(1), "played_context": np.ones(1)}
    agent.reset(gym.make("ContextualBandit-v0", n_arms=2, dim=1).unwrapped.task, 0)
    agent.update(0, 2.0, obs)  # N(1, 1/2) against N(0, 1)
    share = np.mean([agent.act(obs) == 0 for _ in range(4_000)])
    assert share == pytest.approx(stats.norm.cdf(1 / math.sqrt(1.5)), abs=0.02)


def test_lin_ts_draws_one_theta_for_all_arms():
    agent = LinTS(2, ridge=1)
    agent.reset(gym.make("LinearBandit-v0", features=[-1, 0, 1]).unwrapped.task, 0)
    agent.update(0, 5.0, 0)
    agent.update(2, 8.0, 0)  # theta ~ N(1, 4/3), and no theta favours the middle arm.
    shares = np.bincount([agent.act(0) for _ in range(4_000)]) / 4_000
    assert (shares[1], shares[2]) == (0, pytest.approx(stats.norm.cdf(0.75**0.5), abs=0.02))
    assert agent.recommend() == 2


@pytest.mark.parametrize("kind", [LinUCB, LinTS])
def test_context_pays(kind):
    ours, blind = regrets("ContextualBandit-v0", [kind(), UCB()], runs=6)
    assert ours.mean() < blind.mean() / 5


@pytest.mark.parametrize("changing", [False, True])
def test_200_arms_cost_under_a_fifth_of_random_plays_regret(changing):
    env = "LinearBandit-v0", {"n_arms": 200, "dim": 5, "changing": changing}
    *ours, random = regrets(env, [LinUCB(), LinTS(), RandomAgent()], runs=6)
    assert np.max(ours / random) < 1 / 5


@pytest.mark.parametrize("kind", [LinUCB, LinTS])
def test_contextual_arms_that_differ_by_a_constant(kind):
    def regret(agent, constants):
        rng, total = np.random.default_rng(0), 0.0
        agent.reset(gym.make("ContextualBandit-v0", n_arms=2, dim=3).unwrapped.task, 0)
        for context in rng.normal(0, 3**-0.5, (1_000, 3)):
            obs = {"context": context, "played_context": context}
            arm = agent.act(obs)
            agent.update(arm, context.sum() + constants[arm] + 0.5 * rng.normal(), obs)
            total += max(constants) - constants[arm]
        return total

    assert regret(kind(), [0, 1]) < 25 < 200 < regret(kind(intercept=False), [0, 1])
    assert regret(kind(), [1e6, 1e6 + 1]) == regret(kind(), [0, 1])


def test_arms_without_intercepts_cost_little_more_than_if_that_were_known():
    agents = [LinUCB(), LinUCB(1, ridge=1, intercept=False)]
    ours, told = regrets("ContextualBandit-v0", agents, runs=30)
    assert ours.mean() < 1.4 * told.mean()


@pytest.mark.parametrize("changing", [False, True])
@pytest.mark.parametrize("unit", [0.001, 1, 1_000])
def test_features_and_rewards_in_their_own_units(unit, changing):
    prices_and_years = np.random.default_rng(0).uniform([900, 2000], [1000, 2020], (20, 2))
    keywords = {"theta": [0.02 * unit, -0.1 * unit], "noise": unit / 2, "changing": changing}
    env = "LinearBandit-v0", keywords | {"features": prices_and_years, "horizon": 300}
    *ours, random = regrets(env, [LinUCB(), LinTS(), RandomAgent()], runs=10)
    assert np.mean(ours, axis=1).max() < random.mean() / 10


def test_a_context_far_from_zero():
    years = np.arange(2000, 2020)
    env = "ContextualBandit-v0", {"contexts": years[:, None], "labels": years > 2009}
    assert regrets(env, [LinUCB()], runs=5)[0].max() < 30


@pytest.mark.parametrize("kind", [LinUCB, LinTS])
@pytest.mark.parametrize(
    "env",
    [
        ("ContextualBandit-v0", {"n_arms": 3, "dim": 2}),
        ("LinearBandit-v0", {"n_arms": 9, "dim": 2}),
        ("LinearBandit-v0", {"n_arms": 3, "dim": 2, "changing": True}),
    ],
)
def test_batched_and_single_runs_agree_in_distribution(kind, env):
    agents = [kind(), type("Single", (kind,), {})()]
    results = bt.compare([env], agents, env_kwargs={"horizon": 20}, runs=100, jobs=1)
    assert [pair.batch for pair in results.manifest.pairs] == [100, 1]
    first, second = (results.finals(*key, "cumulative_regret")[1] for key in results.blocks)
    assert stats.ttest_rel(first, second).pvalue > 0.001


def test_shuffled_features_are_played_one_run_at_a_time():
    env = "LinearBandit-v0", {"theta": [1, 2], "randomize": True, "horizon": 60, "noise": 0}
    results = bt.compare([env], [LinUCB(), UCB()], runs=6, jobs=1)
    assert [pair.batch for pair in results.manifest.pairs] == [1, 6]
    assert results.finals(results.envs[0], "LinUCB", "recommendation_regret")[1].max() < 0.05


def test_a_model_past_the_limit_is_refused():
    with pytest.raises(SettingError, match="limit of 200,000,000"):
        bt.play(gym.make("ContextualBandit-v0", n_arms=1_000, dim=1_000, horizon=1), LinUCB())
