import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import SettingError
from banditarium.wrappers import DelayedFeedback, History


def test_arms_are_one_hot_and_the_oldest_row_drops_out():
    env = History(gym.make("KArmedBandit-v0", means=[3, 7], noise=0, horizon=4), n=2)
    assert env.reset(seed=0)[0].tolist() == [0] * 10 + [1, 1]
    assert env.step(1)[0].tolist() == [1, 0, 1, 7, 0] + [0] * 5 + [1, 0.75]
    env.step(1)
    assert env.step(0)[0].tolist() == [1, 1, 0, 3, 0, 1, 0, 1, 7, 0, 1, 0.25]


def test_a_row_holds_the_fidelity_and_the_value_rather_than_the_reward(ramp):
    env = History(ramp, n=1)
    env.reset(seed=0)
    obs, reward, *_ = env.step([0.5, 0])
    assert reward == 0
    # The row; then value, failed, budget_left and queries_left.
    assert obs.tolist() == pytest.approx([1, 0.5, 0, 12.5, 0, 12.5, 0, 0.95, 0.9])


def test_a_failure_is_flagged():
    problem = bt.Problem(lambda x: np.nan, [(0, 1)], minimum=-2)
    env = History(gym.make("ContinuousBandit-v0", problem=problem), n=1)
    env.reset(seed=0)
    assert env.step([0.5])[0][:4].tolist() == [1, 0.5, -2, 1]


def test_a_contextual_row_holds_the_context_that_was_played(make):
    bare = make("contextual", n_arms=2, dim=3)
    context = bare.reset(seed=0)[0]["context"]
    env = History(bare, n=1)
    env.reset(seed=0)
    obs, reward, *_ = env.step(1)
    assert obs[:8].tolist() == [1, 0, 1, *context, reward, 0]


def test_workers_add_rows_as_their_jobs_end(make):
    problem = bt.Problem(lambda x: x[0], [(0, 4)])
    env = History(make("workers", problem=problem, synchronous=True, durations="constant"), n=2)
    env.reset(seed=0)
    assert env.step([0.5])[0][:8].tolist() == [0] * 8
    assert env.step([-0.5])[0][:8].tolist() == [1, -0.5, 1, 0, 1, 0.5, 3, 0]


def test_a_delayed_row_names_the_arm_that_earned_it():
    env = History(DelayedFeedback(gym.make("KArmedBandit-v0", means=[3, 7], noise=0), 1), n=1)
    env.reset(seed=0)
    assert env.step(1)[0][:5].tolist() == [0] * 5
    assert env.step(0)[0][:5].tolist() == [1, 0, 1, 7, 0]


@pytest.mark.parametrize(
    ("n", "message"), [(0, "n must be at least 1"), (1.5, "whole"), (10**12, "limit of 10,000,000")]
)
def test_bad_lengths_are_refused(n, message, make):
    with pytest.raises(SettingError, match=message):
        History(make("arms"), n)


def test_boca_plays_the_very_run_that_it_plays_without():
    bare, wrapped = (
        bt.play(wrap(gym.make("MultiFidelityBandit-v0")), bt.agents.BOCA(), seed=0)
        for wrap in (lambda env: env, History)
    )
    assert np.array_equal(bare.actions, wrapped.actions)
    assert not bare.curves["at_target"].all()
