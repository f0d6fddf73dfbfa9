import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import kl_div, rel_entr

import banditarium as bt
from banditarium.agents import GLRUCB, KLUCB

KL = {
    "bernoulli": lambda p, q: rel_entr(p, q) + rel_entr(1 - p, 1 - q),
    "gaussian": lambda p, q: (p - q) ** 2 / 2,
    "poisson": kl_div,
}


def first_restart(family, rewards):
    agent = GLRUCB(0.01)
    agent.reset(gym.make("KArmedBandit-v0", n_arms=2, rewards=family).unwrapped.task, 0)
    agent.update(1, 1.0, 0)
    for count, reward in enumerate(rewards, 1):
        agent.update(0, float(reward), 0)
        if agent.restarts:
            assert agent.counts.tolist() == [0, 0]
            return count
    return None


def first_alarm(family, rewards):
    """The paper's test, with every split at every reward."""
    sums, kl = np.cumsum(rewards), KL[family]
    for n in range(2, len(rewards) + 1):
        s, mean = np.arange(1, n), sums[n - 1] / n
        first, rest = sums[: n - 1] / s, (sums[n - 1] - sums[: n - 1]) / (n - s)
        if (s * kl(first, mean) + (n - s) * kl(rest, mean)).max() > math.log(300 * n**1.5):
            return n
    return None


@pytest.mark.parametrize(("jump", "restart"), [(2.0, None), (2.2, 20)])
def test_the_threshold_by_hand(jump, restart):
    # The evidence is 10 * 10 / 20 * jump^2 / 2, and ln(3 * 20^1.5 / 0.01) = 10.2.
    assert first_restart("gaussian", [0] * 10 + [jump] * 10) == restart


@pytest.mark.parametrize("family", KL)
def test_it_restarts_soon_after_the_full_test_would(family):
    rng, delays = np.random.default_rng(0), []
    means = np.repeat([0.2, 0.8], [203, 300])
    draw = {"bernoulli": lambda m: rng.binomial(1, m), "gaussian": rng.normal}.get(family)
    for _ in range(8):
        rewards = (draw or rng.poisson)(means)
        delays.append(
            np.subtract([first_alarm(family, rewards), first_restart(family, rewards)], 203)
        )
    full, ours = np.transpose(delays)
    assert (full > 0).all()
    assert (ours >= full).all()
    assert ours.mean() < 1.25 * full.mean() + 5


def test_forced_exploration_takes_the_arms_in_turn():
    env = gym.make("KArmedBandit-v0", means=[9, 0, 0], noise=0, horizon=90)
    run = bt.play(env, GLRUCB(exploration=0.1), seed=0)
    assert np.bincount(run.actions[3:]).tolist() == [81, 3, 3]
    assert bt.play(env, GLRUCB(exploration=0), seed=0).actions[3:] == [0] * 87


def test_it_finds_a_change_in_an_arm_that_it_had_given_up():
    env = gym.make("KArmedBandit-v0", means=np.repeat([[1, -5], [1, 3]], 500, axis=0), noise=0.3)
    agent = GLRUCB()
    assert bt.play(env, agent, seed=0).curves["optimal"][700:].mean() > 0.9
    assert agent.restarts == 1
    assert bt.play(env, KLUCB(), seed=0).curves["optimal"][700:].mean() == 0


def test_false_alarms_are_rarer_than_delta():
    vector, agent = gym.make_vec("KArmedBandit-v0", 300, n_arms=3, rewards="bernoulli"), GLRUCB()
    vector.reset(seed=0)
    agent.reset(vector.task, 0)
    for _ in range(1_000):
        arms = agent.act(0)
        agent.update(arms, vector.step(arms)[1], 0)
    assert agent.restarts.mean() < 1_000**-0.5


def test_a_restart_in_a_batch_leaves_the_other_runs_alone():
    agent = GLRUCB(0.01)
    agent.reset(gym.make_vec("KArmedBandit-v0", 3, n_arms=2).task, 0)
    for step in range(20):
        agent.update(np.array([0, 1, 1]), np.array([0, 9.0 * (step >= 15), 0]), 0)
    assert agent.restarts.tolist() == [0, 1, 0]
    assert agent.counts.tolist() == [[20, 0, 0], [0, 0, 20]]
