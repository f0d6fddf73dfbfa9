"""Each K-armed rule against values computed by hand."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import kl_div, rel_entr

import banditarium as bt
from banditarium.agents import (
    GLRUCB,
    KLUCB,
    MOSS,
    UCB,
    EpsilonGreedy,
    Exp3,
    Exp3P,
    ExploreThenCommit,
    GittinsIndex,
    GradientBandit,
    RandomAgent,
    SlidingWindowUCB,
    SuccessiveHalving,
    ThompsonSampling,
    TopTwoThompson,
    UniformSampling,
    ties,
    weights,
)
from banditarium.agents.arms.divergences import bernoulli_bound, poisson_bound
from banditarium.agents.arms.gittins_index import bonus_table
from banditarium.errors import SettingError
from banditarium.experiments.running.papers import reproduce

BATCHED = [
    EpsilonGreedy,
    ExploreThenCommit,
    UCB,
    KLUCB,
    ThompsonSampling,
    GittinsIndex,
    GradientBandit,
    SlidingWindowUCB,
    Exp3,
    Exp3P,
    SuccessiveHalving,
    RandomAgent,
    MOSS,
    GLRUCB,
    TopTwoThompson,
    UniformSampling,
]


def taught(agent, pulls=(), seed=0, **keywords):
    keywords = {"n_arms": 2, "horizon": 100} | keywords
    agent.reset(gym.make("KArmedBandit-v0", **keywords).unwrapped.task, seed)
    for arm, reward in pulls:
        agent.update(arm, reward, 0)
    return agent


def share_of(agent, arm, tries=4_000):
    return np.mean([agent.act(0) == arm for _ in range(tries)])


def test_epsilon_greedy():
    pulls = [(0, 1.0), (0, 2.0), (1, 1.2)]
    assert taught(EpsilonGreedy(initial=5), pulls).values.tolist() == [1.5, pytest.approx(1.2)]
    stepped = taught(EpsilonGreedy(initial=5, step_size=0.5), pulls)
    assert stepped.values.tolist() == [2.5, 3.1]
    assert share_of(taught(EpsilonGreedy(0.4), pulls), 1) == pytest.approx(0.2, abs=0.02)
    assert share_of(taught(EpsilonGreedy(lambda t: 2 / t), pulls), 1) == pytest.approx(
        0.25, abs=0.02
    )


def test_explore_then_commit():
    env = gym.make("KArmedBandit-v0", means=[0, 2, 1], noise=0, horizon=10)
    actions = bt.play(env, ExploreThenCommit(2), seed=0).actions
    assert sorted(actions[:6]) == [0, 0, 1, 1, 2, 2]
    assert actions[6:] == [1] * 4


@pytest.mark.parametrize(("lead", "arm"), [(1.33, 1), (1.35, 0)])
def test_ucb(lead, arm):
    # At t = 6 the bonuses are 2 sqrt(ln 6 / 4) = 1.339 and 2 sqrt(ln 6) = 2.677.
    assert taught(UCB(2), [(0, lead)] * 4 + [(1, 0.0)]).act(0) == arm


def test_sliding_window_ucb_forgets():
    agent = taught(SlidingWindowUCB(3, c=1), [(0, 9.0), (0, 0.0), (0, 1.0), (1, 0.1)])
    assert (agent.recent_counts.tolist(), agent.recent_sums.tolist()) == ([2, 1], [1, 0.1])
    assert agent.act(0) == 0  # 0.5 + sqrt(ln 3 / 2) = 1.241 > 0.1 + sqrt(ln 3) = 1.148
    # The second arm starts so badly that an agent which never forgets never tries it again.
    means = np.repeat([[1, -50], [1, 3]], 1_000, axis=0)
    env = gym.make("KArmedBandit-v0", means=means, noise=0.3)
    assert bt.play(env, SlidingWindowUCB(), 0).curves["optimal"][1_300:].mean() > 0.9
    assert bt.play(env, SlidingWindowUCB(2_000), 0).curves["optimal"][1_300:].mean() == 0


@pytest.mark.parametrize("p", [0, 0.001, 0.02, 0.5, 0.97, 0.9999])
@pytest.mark.parametrize("level", [1e-6, 1e-3, 0.1, 2])
def test_kl_bounds_solve_their_equation(p, level):
    def divergence(q):
        return rel_entr(p, q) + rel_entr(1 - p, 1 - q) - level

    root = brentq(divergence, p, 1 - 1e-16) if divergence(1 - 1e-16) > 0 else 1
    assert bernoulli_bound(p, level) == pytest.approx(root, abs=1e-6)
    assert poisson_bound(9 * p, level) == pytest.approx(
        brentq(lambda q: kl_div(9 * p, q) - level, 9 * p + 1e-15, 99), abs=1e-6
    )


def test_kl_ucb():
    agent = taught(KLUCB(), [(0, 0.0), (0, 0.0), (1, 1.0)], rewards="bernoulli")
    assert agent.act(0) == 1
    assert agent.bounds == pytest.approx([0.5, 1])  # 2 * -ln(1 - q) = ln 4
    agent = taught(KLUCB(), [(0, 1.0), (0, 3.0), (1, 0.0)], noise=2)
    agent.act(0)
    assert agent.bounds == pytest.approx([2 + 2 * math.log(4) ** 0.5, 2 * math.log(16) ** 0.5])


def test_gittins_indices_match_the_published_table():
    """Gittins, Glazebrook and Weber, Multi-armed Bandit Allocation Indices, for Beta priors."""
    agent = taught(GittinsIndex(0.9), [(1, 0.0), (2, 1.0)], n_arms=3, rewards="bernoulli")
    assert agent.indices == pytest.approx([0.7029, 0.5001, 0.8001], abs=2e-4)
    assert bonus_table(0.99)[0, 1] + 0.5 == pytest.approx(0.8699, abs=2e-4)
    veteran = taught(GittinsIndex(0.9), [(0, 1.0), (0, 0.0)] * 500, rewards="bernoulli")
    assert 0.5 < veteran.indices[0] < 0.502


def calibrated_index(alpha, beta, discount):
    """The retirement rate at which one more pull gains nothing, by root finding for this state."""
    depth = round(8 / (1 - discount))

    def gain(rate):
        later = np.zeros(depth + 1)
        for pulls in reversed(range(depth)):
            p = (alpha + np.arange(pulls + 1)) / (alpha + beta + pulls)
            pulling = p - rate + discount * (p * later[1:] + (1 - p) * later[:-1])
            later = np.maximum(pulling, 0)
        return pulling[0]

    return brentq(gain, alpha / (alpha + beta), 1)


@pytest.mark.parametrize(
    ("discount", "alpha", "beta", "tolerance"),
    [
        (0.9, 3, 150, 0.002),
        (0.9, 1, 201, 0.002),
        (0.9, 1, 500, 0.002),
        (0.9, 20, 2000, 0.001),
        (0.5, 2, 199, 0.002),
        (0.99, 2, 199, 0.005),
        (0.99, 3, 1000, 0.015),
    ],
)
def test_gittins_indices_of_click_rates(discount, alpha, beta, tolerance):
    history = [(0, 1.0)] * (alpha - 1) + [(0, 0.0)] * (beta - 1)
    agent = taught(GittinsIndex(discount), history, rewards="bernoulli")
    assert agent.indices[0] == pytest.approx(calibrated_index(alpha, beta, discount), rel=tolerance)


def test_gradient_bandit():
    agent = taught(GradientBandit(0.5), [(0, 1.0), (1, 3.0)])
    assert agent.preferences.tolist() == [-0.25, 0.25]  # 0.5 * (3 - 2) * (1 - 0.5)
    assert taught(GradientBandit(0.5, baseline=False), [(0, 2.0)]).preferences.tolist() == [
        0.5,
        -0.5,
    ]


def test_exp3():
    agent = taught(Exp3(0.2), [(0, 1.0)], rewards="bernoulli")
    weight = math.exp(0.1 * 1 / 0.5)
    assert agent.probabilities[0] == pytest.approx(0.8 * weight / (weight + 1) + 0.1)


def test_exp3_with_a_rate():
    agent = taught(Exp3(0.2, rate=0.7), [(0, 1.0)], rewards="bernoulli")
    assert agent.log_weights == pytest.approx([0.7 * 1 / 0.5, 0])


@pytest.mark.parametrize(
    ("agent", "keywords", "c"),
    [
        (MOSS(), {"rewards": "bernoulli"}, 1),
        (MOSS(), {"rewards": [stats.uniform(-1, 4)] * 2}, 4),
        (MOSS(), {"noise": 3}, 6),
        (MOSS(), {"rewards": "poisson"}, 1),  # The range seen.
        (MOSS(0.3), {"rewards": "poisson"}, 0.3),
    ],
)
def test_moss(agent, keywords, c):
    taught(agent, [(0, 1.0), (0, 0.0)] * 3 + [(1, 0.0)] * 2, horizon=10, **keywords)
    assert agent.bounds == pytest.approx([0.5, c * math.sqrt(math.log(10 / 4) / 2)])
    assert agent.act(0) == (c >= 1)


def test_exp3p():
    agent = taught(Exp3P(delta=0.1), [(0, 1.0)], rewards="bernoulli")
    eta, beta = 0.95 * math.sqrt(math.log(2) / 200), math.sqrt(math.log(20) / 200)
    assert agent.log_weights == pytest.approx([eta * (1 + beta) / 0.5, eta * beta / 0.5])


def test_successive_halving():
    env = gym.make("KArmedBandit-v0", means=[3, 0, 2, 1], noise=0, horizon=16)
    run = bt.play(env, SuccessiveHalving(), seed=0)
    assert np.bincount(run.actions).tolist() == [6, 2, 6, 2]
    assert (run.recommendation, run.info["recommendation_regret"]) == (0, 0)


@pytest.mark.parametrize("runs", [(), (30,), (3_000,)])
def test_ties_and_draws_are_uniform(runs):
    rng, repeats = np.random.default_rng(0), 3_000 // math.prod(runs)
    scores = np.multiply.outer([1.0, 0, 1, 1], np.ones(runs))
    for choose in (ties.argmax, lambda scores, rng: weights.draw(scores / 3, rng)):
        counts = np.bincount(np.ravel([choose(scores, rng) for _ in range(repeats)]))
        assert counts == pytest.approx([1_000, 0, 1_000, 1_000], rel=0.1)


@pytest.mark.parametrize(
    "kind",
    [
        UCB,
        KLUCB,
        ThompsonSampling,
        SlidingWindowUCB,
        ExploreThenCommit,
        SuccessiveHalving,
        MOSS,
        TopTwoThompson,
    ],
)
def test_untried_arms_come_first_in_random_order(kind):
    env = gym.make("KArmedBandit-v0", means=np.arange(6) + 100, horizon=6)
    orders = [tuple(bt.play(env, kind(), seed).actions) for seed in range(6)]
    assert all(sorted(order) == list(range(6)) for order in orders)
    assert len(set(orders)) > 3


@pytest.mark.parametrize("kind", [UCB, KLUCB, MOSS, SlidingWindowUCB])
def test_an_arm_that_a_given_history_left_out_comes_next(kind):
    agent = taught(kind(), [(0, 1.0), (2, 1.0)] * 4, n_arms=3, rewards="bernoulli")
    assert agent.act(0) == 1


@pytest.mark.parametrize("kind", [Exp3, Exp3P, GradientBandit])
def test_weights_stay_finite_under_large_rewards(kind):
    agent = taught(kind(), [(0, 0.0)] + [(0, 1e3)] * 10_000)
    # What a million such rounds would leave behind.
    (agent.preferences if kind is GradientBandit else agent.log_weights)[0] += 1e9
    agent.update(0, 1e3, 0)
    assert np.isfinite(agent.probabilities).all()
    assert agent.probabilities.sum() == pytest.approx(1)
    assert agent.probabilities[0] > 0.9


@pytest.mark.parametrize("kind", BATCHED)
@pytest.mark.parametrize(
    "keywords", [{"rewards": "bernoulli"}, {"rewards": "poisson", "drift": 0.05}]
)
def test_batched_and_single_runs_agree_in_distribution(kind, keywords):
    keywords = keywords | {"n_arms": 4, "horizon": 40}
    if not kind.plays(gym.make("KArmedBandit-v0", **keywords).unwrapped.task):
        keywords["rewards"] = "bernoulli"
    single = type("Single", (kind,), {})  # A subclass is played one run at a time.
    results = bt.compare(
        "KArmedBandit-v0", [kind(), single()], env_kwargs=keywords, runs=200, jobs=1
    )
    assert [pair.batch for pair in results.manifest.pairs] == [200, 1]
    first, second = (results.finals(*key, "cumulative_regret")[1] for key in results.blocks)
    assert stats.ks_2samp(first, second).pvalue > 0.001
    assert stats.ttest_rel(first, second).pvalue > 0.001


@pytest.mark.parametrize("kind", BATCHED)
def test_one_arm(kind):
    env = gym.make("KArmedBandit-v0", means=[0.5], rewards="bernoulli", horizon=5)
    assert bt.play(env, kind(), seed=0).actions == [0] * 5


def test_sutton_and_bartos_table():
    table = reproduce("sutton-barto", jobs=1)
    assert len(table) == 14
    # Three standard errors of a difference of two simulations, each with one of about 0.013.
    assert table.ours.to_numpy() == pytest.approx(table.published.to_numpy(), abs=0.055)


def test_on_ads_thompson_sampling_and_kl_ucb_beat_ucb():
    env = gym.make("AdBandit-v0", horizon=40_000)
    regrets = [
        bt.play(env, kind(), 0).info["cumulative_regret"] for kind in (ThompsonSampling, KLUCB, UCB)
    ]
    assert max(regrets[:2]) < 0.9 * regrets[2]


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: EpsilonGreedy(1.5), "epsilon"),
        (lambda: UCB(-1), "c"),
        (lambda: GittinsIndex(1), "discount"),
        (lambda: Exp3(0), "gamma"),
        (lambda: Exp3(rate=0), "rate"),
        (lambda: MOSS(-1), "c"),
        (lambda: GLRUCB(exploration=2), "exploration"),
        (lambda: TopTwoThompson(0), "delta"),
        (lambda: TopTwoThompson(beta=2), "beta"),
        (lambda: bt.agents.RUCB(0), "alpha"),
        (lambda: SlidingWindowUCB(0), "window"),
        (lambda: bt.agents.GPUCB("large"), "beta"),
        (lambda: bt.agents.GPMW(rate="fast"), "rate"),
    ],
)
def test_bad_settings_are_named(make, name):
    with pytest.raises(SettingError, match=f"^{name} "):
        make()
