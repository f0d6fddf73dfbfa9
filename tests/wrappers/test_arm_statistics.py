import gymnasium as gym
import numpy as np
import pytest

from banditarium.errors import ActionError, SettingError
from banditarium.wrappers import ArmStatistics, VectorArmStatistics

TABLE = {"means": [[1, 5], [2, 6], [4, 7], [0, 8]], "noise": 0}


def test_counts_means_and_time_left():
    env = ArmStatistics(gym.make("KArmedBandit-v0", **TABLE))
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0, 1]
    assert env.step(0)[0].tolist() == [0.25, 0, 1, 0, 0.75]
    assert env.step(1)[0].tolist() == [0.25, 0.25, 1, 6, 0.5]
    with pytest.raises(ActionError):
        env.step(-1)
    assert env.step(np.array(0))[0].tolist() == [0.5, 0.25, 2.5, 6, 0.25]
    assert env.reset()[0].tolist() == [0, 0, 0, 0, 1]


def test_each_run_of_a_batch_has_its_own_and_the_filler_step_is_no_pull():
    env = VectorArmStatistics(gym.make_vec("KArmedBandit-v0", 2, **TABLE))
    env.reset(seed=0)
    for arms in ([0, 1], [0, 1], [1, 1], [0, 1]):
        obs = env.step(arms)[0]
    assert obs in env.observation_space
    assert obs.tolist() == [[0.75, 0.25, 1, 7, 0], [0, 1, 0, 6.5, 0]]
    assert env.step([0, 0])[0].tolist() == [[0, 0, 0, 0, 1]] * 2
    assert env.step([1, 0])[0].tolist() == [[0, 0.25, 0, 5, 0.75], [0.25, 0, 1, 0, 0.75]]


def test_the_vector_wrapper_needs_the_native_environment():
    with pytest.raises(SettingError, match="native K-armed vector"):
        VectorArmStatistics(gym.make_vec("ContinuousBandit-v0", 2))


def test_the_vector_wrapper_says_why_it_refuses_a_family():
    with pytest.raises(SettingError, match=r"changing features .* got a linear task"):
        VectorArmStatistics(gym.make_vec("LinearBandit-v0", 2, changing=True))
