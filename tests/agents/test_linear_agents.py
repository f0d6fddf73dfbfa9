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


def widths(x, points, ridge, intercept):
    """From the normal equations, with a column of ones that is not penalised."""
    penalty = [ridge] * x.shape[1] + [0] * intercept
    x, points = (np.c_[rows, np.ones((len(rows), int(intercept)))] for rows in (x, points))
    return np.sqrt(np.diag(points @ np.linalg.solve(np.diag(penalty) + x.T @ x, points.T)))


@pytest.mark.parametrize("intercept", [True, False])
def test_the_model_is_scikit_learns_ridge_regression(intercept):
    rng, model = np.random.default_rng(0), Ridge((3,), 4, 0.7, intercept)
    x, y, points = rng.normal(2, 1, (30, 3, 4)), rng.normal(5, 1, (30, 3)), rng.random((6, 4))
    for row, rewards in zip(x, y, strict=True):
        model.add(np.arange(3), row, rewards)
    means, found = model.predict(points.T)
    for i in range(3):
        peer = linear_model.Ridge(0.7, fit_intercept=intercept).fit(x[:, i], y[:, i])
        assert model.theta[i] == pytest.approx(peer.coef_)
        assert means[i] == pytest.approx(peer.predict(points))
        assert found[i] == pytest.approx(widths(x[:, i], points, 0.7, intercept))


def test_the_model_by_hand():
    model = Ridge((1,), 1, 2.0, intercept=True)
    model.add(0, np.array([1.0]), 3.0)
    model.add(0, np.array([3.0]), 7.0)  # A = 2 + 1 + 1, and theta = (2 + 2) / A.
    assert np.ravel(model.predict(np.array([[4.0]]))) == pytest.approx([7, math.sqrt(1 / 2 + 1)])


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [("ContextualBandit-v0", {}), ("LinearBandit-v0", {}), ("LinearBandit-v0", {"changing": True})],
)
def test_lin_ucb_plays_the_highest_bound(env_id, keywords, steps):
    env, agent = gym.make(env_id, n_arms=4, dim=3, horizon=40, **keywords), LinUCB(2, ridge=0.3)
    task, seen, points, foreseen = env.unwrapped.task, [], None, None
    for action, obs, reward, _ in steps(env, agent):
        assert foreseen in (None, action)
        seen.append((action, task.evaluations(action, reward, obs)[0].point, reward))
        arms, x, y = map(np.array, zip(*seen, strict=True))
        if task.shows("context"):
            fits = [(arms == arm, obs["context"][None]) for arm in range(4)]
        else:
            points = obs["features"].reshape(4, 3) if keywords else task.features
            fits = [(arms >= 0, points)]
        if len(seen) >= 4:
            bounds = [
                linear_model.Ridge(0.3).fit(x[rows], y[rows]).predict(points)
                + 2 * widths(x[rows], points, 0.3, True)
                for rows, points in fits
            ]
            foreseen = np.argmax(bounds)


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
