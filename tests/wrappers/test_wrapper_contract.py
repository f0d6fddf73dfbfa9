"""What holds for every wrapper, on every family."""

import copy
import subprocess
import sys
import warnings
from functools import partial

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import banditarium as bt
from banditarium.errors import SettingError, TaskError
from banditarium.wrappers import (
    ArmStatistics,
    DelayedFeedback,
    DiscreteFidelity,
    History,
    NaturalUnits,
)

ARMS = {"arms", "smooth", "matrix", "full", "routing"}
BOXES = {"continuous", "fidelity", "workers", "box-game"}
ALL = ARMS | BOXES | {"contextual"}
WRAPPERS = {
    "History": (partial(History, n=2), ALL),
    "ArmStatistics": (ArmStatistics, ARMS),
    "DiscreteFidelity": (partial(DiscreteFidelity, levels=4), {"fidelity"}),
    "NaturalUnits": (NaturalUnits, BOXES),
    "DelayedFeedback": (partial(DelayedFeedback, delay=1, batch=2), ALL - {"workers", "full"}),
}
SUITED = [(name, family) for name, (_, suits) in WRAPPERS.items() for family in sorted(suits)]
UNSUITED = [
    (name, family) for name, (_, suits) in WRAPPERS.items() for family in sorted(ALL - suits)
]


def wrapped(name, env):
    return WRAPPERS[name][0](env)


@pytest.mark.parametrize(("name", "family"), SUITED)
def test_both_checkers_pass(name, family, make):
    env = wrapped(name, make(family))
    with warnings.catch_warnings():
        # Gymnasium says this of any wrapper, its own included.
        warnings.filterwarnings("ignore", ".*is different from the unwrapped version")
        if name == "NaturalUnits":
            warnings.filterwarnings("ignore", ".*symmetric and normalized|.*dtype float64")
        check_env(env, skip_render_check=True)
        check_sb3_env(env)


@pytest.mark.parametrize(("name", "family"), UNSUITED)
def test_other_families_are_refused(name, family, make):
    with pytest.raises(SettingError, match=f"{name} needs .*, got a "):
        wrapped(name, make(family))


@pytest.mark.parametrize(("name", "family"), SUITED)
def test_a_copy_and_a_remake_from_the_spec_play_the_same(name, family, make):
    env = wrapped(name, make(family))
    env.action_space.seed(0)
    first = env.action_space.sample()
    remade = gym.make(env.spec)
    for one in (env, remade):
        one.reset(seed=0)
        one.step(first)
    twin, done = copy.deepcopy(env), False
    while not done:
        action = env.action_space.sample()
        step = env.step(action)
        assert step[0] in env.observation_space
        assert data_equivalence(twin.step(action), step, exact=True)
        assert data_equivalence(remade.step(action), step, exact=True)
        done = step[2]


@pytest.mark.parametrize(("name", "family"), SUITED)
def test_the_task_reports_what_the_bare_one_does(name, family, make):
    def results(env):
        env.reset(seed=0)
        task, found, done = env.get_wrapper_attr("task"), [], False
        assert (task.action_space, task.observation_space) == (
            env.action_space,
            env.observation_space,
        )
        task = cloudpickle.loads(cloudpickle.dumps(task))
        rng = np.random.default_rng(0)
        while not done:
            is_box = family in BOXES
            action = task.action(rng.uniform(-1, 1, task.dim)) if is_box else int(rng.integers(2))
            obs, reward, done, _, _ = env.step(action)
            found += [np.hstack(result) for result in task.evaluations(action, reward, obs)]
        return np.array(found)

    expected = results(make(family))
    assert len(expected) > 1
    np.testing.assert_allclose(results(wrapped(name, make(family))), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "family", "agent"),
    [
        ("History", "arms", bt.agents.UCB),
        ("History", "workers", bt.agents.GPUCB),
        ("ArmStatistics", "smooth", bt.agents.GPTS),
        ("DiscreteFidelity", "fidelity", bt.agents.GPUCB),
        ("NaturalUnits", "fidelity", bt.agents.RandomAgent),
    ],
)
def test_built_in_agents_play_as_on_the_bare_environment(name, family, agent, make):
    bare = bt.play(make(family), agent(), seed=0)
    run = bt.play(wrapped(name, make(family)), agent(), seed=0)
    np.testing.assert_allclose(run.rewards, bare.rewards)
    assert run.info["recommendation_regret"] == pytest.approx(bare.info["recommendation_regret"])


@pytest.mark.parametrize(
    ("name", "family", "agent"),
    [
        ("ArmStatistics", "full", bt.agents.Hedge),
        ("ArmStatistics", "matrix", bt.agents.GPMW),
    ],
)
def test_agents_that_would_be_misled_refuse(name, family, agent, make):
    with pytest.raises(TaskError, match=f"cannot play .*{name}"):
        bt.play(wrapped(name, make(family)), agent(), seed=0)


def test_the_task_holds_no_path_to_the_environment(make):
    env = History(DelayedFeedback(DiscreteFidelity(make("fidelity")), delay=1))
    assert b"MultiFidelityBandit" not in cloudpickle.dumps(env.task)


def test_compare_takes_a_function_that_wraps(make):
    def finals(env):
        results = bt.compare({"env": env}, bt.agents.RandomAgent(), runs=3, jobs=1)
        return results.summary()[["metric", "mean"]].to_dict()

    assert finals(lambda: History(make("workers"))) == finals(lambda: make("workers"))


@pytest.mark.parametrize("name", WRAPPERS)
def test_foreign_environments_and_spaces_are_refused(name, make):
    with pytest.raises(SettingError, match="env must be a single Banditarium environment"):
        wrapped(name, gym.make("CartPole-v1"))
    with pytest.raises(SettingError, match="must go inside other libraries' wrappers"):
        wrapped(name, gym.wrappers.FlattenObservation(make("fidelity")))
    with pytest.raises(SettingError, match="must go inside other libraries' wrappers"):
        wrapped(name, gym.wrappers.TransformAction(make("fidelity"), np.negative, None))


def test_importing_the_wrappers_loads_no_torch():
    code = "import sys; from banditarium.wrappers import *; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_autoreset_goes_outside(make):
    with pytest.raises(SettingError, match="ArmStatistics must go inside Autoreset"):
        ArmStatistics(gym.wrappers.TimeLimit(gym.wrappers.Autoreset(make("arms")), 100))
    env = gym.wrappers.Autoreset(ArmStatistics(make("arms", horizon=2)))
    env.reset(seed=0)
    assert [env.step(0)[0][-1] for _ in range(4)] == [0.5, 0, 1, 0.5]
