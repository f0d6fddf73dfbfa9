"""Thompson sampling's choices against the chances that its posteriors give."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import RandomAgent, ThompsonSampling
from banditarium.agents.arms import screened_draws
from banditarium.errors import SettingError

BOUNDED = {"rewards": [stats.uniform(10, 20)] * 2}


def taught(prior=None, pulls=(), **keywords):
    agent = ThompsonSampling(prior)
    agent.reset(gym.make("KArmedBandit-v0", **{"n_arms": 2} | keywords).unwrapped.task, 0)
    for arm, reward in pulls:  # Acting first also tests the draws that are made ahead.
        agent.act(0)
        agent.update(arm, reward, 0)
    return agent


def shares(agent, tries=4_000):
    return np.bincount([agent.act(0) for _ in range(tries)], minlength=agent.task.n_arms) / tries


@pytest.mark.parametrize(
    ("keywords", "prior", "pulls", "chance"),
    [
        ({"rewards": "bernoulli"}, None, [(0, 1.0), (1, 0.0)], 5 / 6),  # Beta(2, 1), Beta(1, 2)
        ({"rewards": "bernoulli"}, ([3, 1], 1), [(0, 1.0)], 4 / 5),  # Beta(4, 1), Beta(1, 1)
        (BOUNDED, None, [(0, 30.0), (1, 10.0)], 5 / 6),
        (BOUNDED, ([3, 1], 1), [(0, 30.0)], 4 / 5),
        ({}, None, [(0, 1.0), (0, 1.0), (1, 0.0)], stats.norm.cdf(1 / math.sqrt(1.5))),
        ({"noise": 2}, (1, 2), [(0, 5.0)], stats.norm.cdf(2 / math.sqrt(6))),  # N(3, 2), N(1, 4)
        ({"noise": 0}, (1, 2), [(0, 3.0)], stats.norm.cdf(1)),
        # The spread of all rewards is 1.
        ({"rewards": [stats.norm()] * 2}, None, [(0, 2.0), (1, 0.0)], stats.norm.cdf(2**0.5)),
        ({"rewards": "poisson"}, None, [(0, 2.0), (1, 0.0)], stats.beta.sf(0.5, 2.5, 0.5)),
        ({"rewards": "poisson"}, (1, 1), [(0, 2.0)], stats.beta.sf(2 / 3, 3, 1)),
    ],
)
def test_the_chance_of_the_first_arm(keywords, prior, pulls, chance):
    assert shares(taught(prior, pulls, **keywords))[0] == pytest.approx(chance, abs=0.02)


def test_bounded_rewards_keep_their_mean_and_their_small_spread():
    draws = taught(None, [(0, 16.5)] * 998, **BOUNDED).posterior.draw(0, 4_000)
    assert draws.mean() == pytest.approx(0.325, abs=0.005)
    assert draws.std() < 0.002  # A Beta's would be 0.015.


def test_it_forgets_the_draws_of_an_arm_that_it_has_pulled():
    agent = taught(None, [(0, 0.0), (1, 0.0), (1, 5.0)], noise=0.01)
    assert shares(agent, tries=20)[1] == 1


def test_a_rare_large_reward_is_found():
    arms = [stats.bernoulli(0.9), stats.rv_discrete(values=([0, 50], [0.95, 0.05]))]
    env = "KArmedBandit-v0", {"rewards": arms, "horizon": 3_000}
    results = bt.compare([env], [ThompsonSampling(), RandomAgent()], runs=40, jobs=1)
    ours, random = (results.finals(*key, "cumulative_regret")[1].mean() for key in results.blocks)
    assert ours < 800
    assert random == pytest.approx(2_400, rel=0.02)


def test_the_true_prior_pays_on_ads():
    agents = [ThompsonSampling((2, 98)), ThompsonSampling()]
    results = bt.compare("AdBandit-v0", agents, env_kwargs={"horizon": 8_000}, runs=3, jobs=1)
    informed, flat = (results.finals(*key, "cumulative_regret")[1].mean() for key in results.blocks)
    assert informed < 0.9 * flat


def many_arms():
    rng = np.random.default_rng(0)
    return 1.0 + rng.poisson(1.5, 60), rng.uniform(40, 120, 60)


def flat_and_rising_arms():
    return np.resize([1.0, 1, 2, 5, 30, 30, 400], 60), np.resize([1.0, 2, 1, 1, 1, 3, 9], 60)


@pytest.mark.parametrize(
    ("arms", "level"),
    [
        (many_arms, 0.03),
        (many_arms, 0.12),
        (flat_and_rising_arms, 0.7),
        (flat_and_rising_arms, 0.98),
    ],
)
def test_screened_draws_have_the_betas_tails(arms, level):
    a, b = arms()
    ahead = taught((a, b), n_arms=60, rewards="bernoulli")._ahead
    draws = np.concatenate([ahead.draws_above(level).copy() for _ in range(400)])
    passed, chances = draws > level, stats.beta.sf(level, a, b)
    assert (draws == 0).any()
    assert stats.binomtest(int(passed.sum()), draws.size, chances.mean()).pvalue > 0.001
    assert stats.binom.cdf(passed.sum(axis=0), len(draws), chances).min() > 1e-4
    arms = passed.nonzero()[1]
    ranks = stats.beta.sf(draws[passed], a[arms], b[arms]) / chances[arms]
    assert stats.kstest(ranks, "uniform").pvalue > 0.001


@pytest.mark.parametrize("rounds", [300, 2])  # With 2, a third of the rounds have no high draw.
def test_screening_leaves_each_arms_chance_as_it_is(rounds, monkeypatch):
    monkeypatch.setattr(screened_draws, "RECENT_ROUNDS", rounds)
    a, b = many_arms()
    agent = taught((a, b), [(7, 1.0)] * 3 + [(9, 0.0)] * 50, n_arms=60, rewards="bernoulli")
    a[7] += 3
    b[9] += 50
    x = np.linspace(1e-4, 0.5, 2_000)[:, None]
    cdfs = stats.beta.cdf(x, a, b)
    chances = (stats.beta.pdf(x, a, b) * cdfs.prod(axis=1, keepdims=True) / cdfs).sum(axis=0)
    expected = 8_000 * chances / chances.sum()
    assert stats.chisquare(8_000 * shares(agent, 8_000), expected).pvalue > 0.001


@pytest.mark.parametrize("rewards", [[0.0] * 12, [0.0, 0.0, 1.0, 0.0, 0.0, 0.0]])
def test_screened_draws_follow_rewards_that_came_after_them(rewards):
    a, b = many_arms()
    a[0], b[0] = 2, 14
    agent, wins = taught((a, b), n_arms=60, rewards="bernoulli"), []
    for _ in range(150):
        agent.setup()
        shares(agent, 20)  # The level settles.
        agent._ahead._refill()
        for reward in rewards:
            agent.update(0, reward, 0)
        wins.append(shares(agent, 60)[0])
    plain = np.random.default_rng(1).beta(agent.posterior.a, agent.posterior.b, (20_000, 60))
    assert np.mean(wins) == pytest.approx(np.mean(plain.argmax(axis=1) == 0), abs=0.02)


@pytest.mark.parametrize(
    ("prior", "rewards", "message"),
    [
        (np.array(3), "bernoulli", "prior must be a pair"),
        (stats.beta(2, 3), "bernoulli", "prior must be a pair"),
        ((1, math.nan), "gaussian", "prior must be"),
        ((0, 1), "bernoulli", "prior, a Beta's a, must be positive"),
        ((-1, -1), "gaussian", "prior, a normal's standard deviation, must be positive"),
        (([1, 2, 3], 1), "poisson", "two lists of 2"),
    ],
)
def test_a_bad_prior_is_named(prior, rewards, message):
    with pytest.raises(SettingError, match=message):
        taught(prior, rewards=rewards)
