import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import SettingError, TaskError
from banditarium.wrappers import DelayedFeedback, History


@pytest.mark.parametrize(
    ("delay", "batch", "rewards"),
    [
        (0, 1, [1, 2, 4, 8, 16, 32]),
        (2, 1, [0, 0, 1, 2, 4, 56]),
        (0, 4, [0, 0, 0, 15, 0, 48]),
        (1, 2, [0, 0, 3, 0, 12, 48]),
        (9, 1, [0, 0, 0, 0, 0, 63]),
    ],
)
def test_when_rewards_arrive(delay, batch, rewards):
    bandit = gym.make("KArmedBandit-v0", means=[1, 2, 4, 8, 16, 32], noise=0, horizon=6)
    env = DelayedFeedback(bandit, delay, batch)
    for _ in range(2):
        env.reset(seed=0)
        assert [env.step(arm)[1] for arm in range(6)] == rewards


def test_a_value_is_hidden_until_it_arrives(ramp):
    env = DelayedFeedback(ramp, delay=1)
    env.reset(seed=0)
    obs, reward, _, _, info = env.step([0.5, 1])
    assert (obs["value"].tolist(), reward, info["true_value"]) == ([0, 0], 0, 16.5)
    assert env.task.pending(obs).tolist() == [[0.5]]
    obs, reward, *_ = env.step([-1, 0])
    assert reward == 16.5
    assert {name: field.tolist() for name, field in obs.items()} == {
        "arrived": [1, 0],
        "pending": [0, 1],
        "failed": [0, 0],
        "value": [16.5, 0],
        "points": [0.5, 1, -1, 0],
        "budget_left": [0.86],
        "queries_left": [0.8],
    }


def test_a_failure_is_hidden_until_it_arrives(make):
    problem = bt.Problem(lambda x: np.nan, [(0, 1)], minimum=0)
    env = DelayedFeedback(make("continuous", problem=problem), delay=1)
    env.reset(seed=0)
    assert [env.step([0])[0]["failed"].tolist() for _ in range(2)] == [[0, 0], [1, 0]]


def test_a_gp_agent_learns_from_batches(make):
    problem = bt.Problem(lambda x: -((x[0] - 3) ** 2), [(0, 10)], maximum=0)
    env = DelayedFeedback(make("continuous", problem=problem, horizon=20), batch=4)
    best = bt.play(env, bt.agents.GPUCB(), seed=0).recommendation
    assert env.task.to_natural(best) == pytest.approx([3], abs=0.03)


def test_it_refuses_an_observation_that_would_give_results_away(make):
    with pytest.raises(SettingError, match="to go inside wrappers that show past results"):
        DelayedFeedback(History(make("arms")), delay=1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"delay": -1}, "delay"), ({"batch": 0}, "batch"), ({"delay": 10**12}, "limit")],
)
def test_bad_settings_are_refused(keywords, message, make):
    with pytest.raises(SettingError, match=message):
        DelayedFeedback(make("arms"), **keywords)


def bernoulli_arms(**schedule):
    bandit = gym.make("KArmedBandit-v0", means=[0.2, 0.5, 0.8], rewards="bernoulli", horizon=2_000)
    return DelayedFeedback(bandit, **schedule)


def test_thompson_sampling_in_batches_of_50():
    env, agent = bernoulli_arms(batch=50), bt.agents.ThompsonSampling()
    regrets = [bt.play(env, agent, seed).info["cumulative_regret"] for seed in range(10)]
    assert np.mean(regrets) < 50


@pytest.mark.parametrize(
    "name",
    [
        "UCB",
        "KLUCB",
        "EpsilonGreedy",
        "ExploreThenCommit",
        "GittinsIndex",
        "GradientBandit",
        "SlidingWindowUCB",
        "Exp3",
        "Exp3P",
        "SuccessiveHalving",
    ],
)
def test_each_rule_credits_the_arm_that_earned_a_late_reward(name):
    agent = getattr(bt.agents, name)()
    run = bt.play(bernoulli_arms(delay=7, batch=5), agent, seed=0)
    assert agent.counts.tolist() == np.bincount(run.actions).tolist()
    assert (run.best, agent.means[2]) == (2, pytest.approx(0.8, abs=0.05))


def test_exp3_weighs_a_late_reward_by_the_probability_at_its_pull():
    bandit = gym.make("KArmedBandit-v0", means=[1, 1], rewards="bernoulli")
    env, agent = DelayedFeedback(bandit, delay=1), bt.agents.Exp3(0.2)
    env.reset(seed=0)
    agent.reset(env.task, seed=0)
    for _ in range(3):
        obs, reward, *_ = env.step(0)
        agent.update(0, reward, obs)
    assert agent.log_weights == pytest.approx([2 * 0.1 / 0.5, 0])


def test_untried_arms_come_first_before_any_reward_is_back(make):
    env = DelayedFeedback(make("arms", n_arms=4, horizon=8), delay=9)
    actions = bt.play(env, bt.agents.UCB(), seed=0).actions
    assert sorted(actions[:4]) == sorted(actions[4:]) == [0, 1, 2, 3]


def test_contextual_and_game_agents_learn_from_late_rewards(make):
    for family, kind, horizon in [
        ("contextual", bt.agents.LinUCB, 600),
        ("matrix", bt.agents.GPMW, 200),
    ]:
        keywords = {"opponent": "uniform", "n_arms": 30} if family == "matrix" else {}
        env = DelayedFeedback(make(family, horizon=horizon, **keywords), delay=3, batch=4)
        ours, chance = (
            np.mean([bt.play(env, k(), seed).info["cumulative_regret"] for seed in range(5)])
            for k in (kind, bt.agents.RandomAgent)
        )
        assert ours < 0.6 * chance


def test_an_arm_agent_with_its_own_update_is_refused(make):
    class Mine(bt.agents.UCB):
        def update(self, action, reward, next_obs):
            super().update(action, reward, next_obs)

    with pytest.raises(TaskError, match=r"delayed results: it needs .* learn\(\)"):
        bt.play(DelayedFeedback(make("arms"), delay=1), Mine())


class Shop(bt.Environment):
    """In round t it sells 2^t, and the next day is t + 1."""

    def __init__(self, sold="sold"):
        super().__init__(n_arms=2, horizon=5, observations={sold: 1, "day": 1})

    def respond(self, choice, rng):
        return bt.Round(0.0, observation={"sold": 2**self.round, "day": self.round + 1})


@pytest.mark.parametrize(("late", "sold"), [(["sold"], [0, 0, 3, 0, 28]), ([], [1, 2, 4, 8, 16])])
def test_a_users_own_feedback_comes_with_its_reward(late, sold):
    env = DelayedFeedback(Shop(), delay=1, batch=2, late=late)
    for _ in range(2):
        assert env.reset(seed=0)[0] in env.observation_space
        seen = [env.step(0)[0] for _ in range(5)]
        assert [env.task.read(obs)["sold"].item() for obs in seen] == sold
        assert [obs["day"].item() for obs in seen] == [1, 2, 3, 4, 5]
        assert all(obs in env.observation_space for obs in seen)


@pytest.mark.parametrize(
    ("name", "late", "message"),
    [
        ("sold", None, r"cannot tell which of the observations .*'sold'.* late="),
        ("sold", ["slod"], "late must be a list of names from"),
        ("sold", "sold", "late must be a list of names from"),
        ("value", [], "rename the observation 'value'"),
        ("points", [], "rename the observation 'points'"),
    ],
)
def test_a_users_observations_are_not_guessed_at_or_overwritten(name, late, message):
    with pytest.raises(SettingError, match=message):
        DelayedFeedback(Shop(name), delay=1, late=late)
