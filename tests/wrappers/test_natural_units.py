import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import ActionError
from banditarium.wrappers import NaturalUnits

BOUNDS = [(-5, 10), bt.Range(1e-5, 1e-1, log=True), bt.Range(1, 8, integer=True)]


@pytest.fixture
def env():
    env = NaturalUnits(gym.make("ContinuousBandit-v0", problem=bt.Problem(np.sum, BOUNDS)))
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    ("action", "x"),
    [
        ([-5, 1e-5, 1], [-5, 1e-5, 1]),
        ([10, 1e-1, 8], [10, 1e-1, 8]),
        ([2, 3e-4, 1.55], [2, 3e-4, 2]),
        ([2, 3e-4, 7.45], [2, 3e-4, 7]),
    ],
)
def test_the_objective_gets_the_action_itself(action, x, env):
    assert env.step(action)[4]["x"].tolist() == pytest.approx(x, rel=1e-12)


def test_the_space_and_the_task_speak_natural_units(env):
    assert env.action_space.low.tolist() == [-5, 1e-5, 1]
    assert env.action_space.high.tolist() == [10, 1e-1, 8]
    assert env.task.action([0, 0, 1]).tolist() == pytest.approx([2.5, 1e-3, 8])


def test_fidelities_are_natural_too(ramp):
    env = NaturalUnits(ramp)
    env.reset(seed=0)
    assert env.step([2.5, 3])[4]["cost"] == 3
    assert env.step([2.5, 9])[1] == 11.5


def test_a_recommendation_is_judged_in_natural_units():
    env = NaturalUnits(gym.make("ContinuousBandit-v0", problem="branin"))
    env.reset(seed=0)
    assert env.recommendation_regret([np.pi, 2.275]) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("action", [[11, 1e-3, 1], [0, 0, 1], [np.nan, 1e-3, 1], [0, 1e-3], "a"])
def test_a_bad_action_is_refused(action, env):
    with pytest.raises(ActionError, match="is not in Box"):
        env.step(action)
