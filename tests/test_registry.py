"""The contract, over every registered id and every agent that accepts it."""

import copy
import dataclasses
import gc
import inspect
import math
import pickle
import subprocess
import sys
import types
from itertools import pairwise

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

import banditarium as bt
from banditarium.errors import ActionError, EpisodeError, SettingError, TaskError

IDS = [name for name, spec in gym.registry.items() if "banditarium" in str(spec.entry_point)]
AGENTS = [
    kind
    for kind in map(vars(bt.agents).get, bt.agents.__all__)
    if issubclass(kind, bt.Agent) and not inspect.isabstract(kind)
]
SHORT = {
    "MultiFidelityBandit-v0": {"budget": 5.5},
    "SupernovaBandit-v0": {"budget": 2.5},
    "MultiWorkerBandit-v0": {"time_budget": 5},
    "AdversarialGameBandit-v0": {"horizon": 16, "feedback": "full"},
    "RoutingGameBandit-v0": {"horizon": 16, "learners": 4, "feedback": "full"},
}


def short(env_id, **keywords):
    return gym.make(env_id, **SHORT.get(env_id, {"horizon": 16}), **keywords)


def pairs():
    for env_id in IDS:
        task = short(env_id).unwrapped.task
        yield from (pytest.param(env_id, kind) for kind in AGENTS if kind.plays(task))


def finish(env, agent, obs, most=math.inf):
    history, done = [], False
    while not done and len(history) < most:
        action = agent.act(obs)
        obs, reward, done, truncated, info = env.step(action)
        agent.update(action, reward, obs)
        history.append((np.array(action), obs, reward, done, truncated, info))
    return history


def start(env, agent, seed):
    obs, info = env.reset(seed=seed)
    agent.reset(env.unwrapped.task, seed)
    return obs, info


def test_the_registry_is_whole_and_every_agent_has_a_place():
    assert len(IDS) == 10
    assert {kind for _, kind in (pair.values for pair in pairs())} == set(AGENTS)


@pytest.mark.parametrize("env_id", IDS)
def test_both_checkers_pass(env_id):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with gym.make(env_id) as env:
        check_env(env.unwrapped)
        check_for_sb3(env)


@pytest.mark.parametrize(("env_id", "kind"), list(pairs()))
@settings(max_examples=3)
@given(seed=st.integers(0, 2**40))
def test_every_run_keeps_the_contract(env_id, kind, seed):
    env, agent = short(env_id), kind()
    obs, first_info = start(env, agent, seed)
    assert obs in env.observation_space
    opening = finish(env, agent, obs, most=3 + seed % 9)
    twins = copy.deepcopy((env, agent)), pickle.loads(cloudpickle.dumps((env, agent)))
    rest = [] if opening[-1][3] else finish(env, agent, opening[-1][1])
    for twin in twins if rest else ():
        assert data_equivalence(finish(*twin, opening[-1][1]), rest, exact=True)
    history = opening + rest
    for action, obs, reward, done, truncated, info in history:
        assert action in env.action_space
        assert obs in env.observation_space
        assert (type(reward), type(done), truncated) == (float, bool, False)
        assert math.isfinite(reward)
        assert {key: (type(value), np.shape(value)) for key, value in info.items()} == {
            key: (type(value), np.shape(value)) for key, value in first_info.items()
        }
        assert not math.isnan(info["cumulative_regret"])
        assert info.get("spent", info.get("time", 0)) <= (env.unwrapped.task.budget or 0)
    regrets = [step[5].get("simple_regret", 0.0) for step in history]
    assert all(before >= after >= 0 for before, after in pairwise(regrets))
    recommendation = agent.recommend()
    assert recommendation is None or recommendation in env.action_space
    again = finish(env, agent, start(env, agent, seed)[0])
    assert data_equivalence(again, history, exact=True)


@pytest.mark.parametrize("env_id", IDS)
def test_play_is_the_plain_loop(env_id, steps):
    env, agent = short(env_id), bt.agents.RandomAgent()
    by_hand = list(steps(env, agent, seed=3))
    run = bt.play(env, agent, seed=3)
    assert run.rewards.tolist() == [reward for _, _, reward, _ in by_hand]
    assert data_equivalence({key: run.info[key] for key in by_hand[-1][3]}, by_hand[-1][3])
    assert bt.play(env, agent, seed=4).rewards.tolist() != run.rewards.tolist() or "Ad" in env_id


@pytest.mark.parametrize("env_id", IDS)
def test_a_step_needs_a_running_episode(env_id):
    env = short(env_id)
    with pytest.raises(EpisodeError, match="reset"):
        env.step(env.action_space.sample())
    bt.play(env, bt.agents.RandomAgent(), seed=0)
    with pytest.raises(EpisodeError, match="reset"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize("env_id", IDS)
def test_an_illegal_action_is_named_and_changes_nothing(env_id):
    env, twin = short(env_id), short(env_id)
    env.reset(seed=0, options={"unknown": 1})
    twin.reset(seed=0)
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        illegal, legal = [-1, space.n, 2.5, math.nan, [0, 1], None, "0"], np.array(1)
    else:
        size = space.shape[0]
        illegal = [[1.01] * size, [math.nan] * size, [0.0] * (size + 1), [[0.0] * size], None, "a"]
        legal = [0.5] * size
    for action in illegal:
        with pytest.raises(ActionError, match=rf"(?s)action .* is not in {type(space).__name__}"):
            env.step(action)
    assert data_equivalence(env.step(legal), twin.step(legal), exact=True)


@pytest.mark.parametrize("env_id", IDS)
def test_the_task_is_frozen_and_leads_to_no_truth(env_id):
    env = short(env_id)
    env.reset(seed=0)
    task = pickle.loads(cloudpickle.dumps(env.unwrapped.task))
    with pytest.raises(dataclasses.FrozenInstanceError):
        task.horizon = 1
    reachable, seen = [task], set()
    while reachable:
        item = reachable.pop()
        assert not isinstance(item, gym.Env | bt.Problem)
        if id(item) not in seen and not isinstance(
            item, type | types.ModuleType | types.FunctionType
        ):
            seen.add(id(item))
            reachable += gc.get_referents(item)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("noise", -1),
        ("noise", math.nan),
        ("instance_seed", -1),
        ("horizon", 0),
        ("horizon", 10**12),
    ],
)
def test_bad_keywords_are_refused_by_name(env_id, keyword, value):
    family = type(short(env_id).unwrapped)
    with pytest.raises(
        SettingError if keyword in inspect.signature(family).parameters else TypeError,
        match=keyword,
    ):
        gym.make(env_id, **{keyword: value})


@pytest.mark.parametrize("env_id", IDS)
def test_an_agent_that_cannot_play_names_those_that_can(env_id):
    task = short(env_id).unwrapped.task
    unable = next(kind for kind in AGENTS if not kind.plays(task))
    with pytest.raises(TaskError, match=f"{unable.__name__} cannot play .* can: .*RandomAgent"):
        unable().reset(task, seed=0)


def test_the_same_seed_gives_the_same_numbers_in_another_process():
    script = (
        "import banditarium as bt, gymnasium as gym\n"
        f"for env_id in {IDS}:\n"
        f"    env = gym.make(env_id, **{SHORT}.get(env_id, dict(horizon=16)))\n"
        "    print(bt.play(env, bt.agents.RandomAgent(), seed=5).total_reward)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    here = [bt.play(short(env_id), bt.agents.RandomAgent(), seed=5).total_reward for env_id in IDS]
    assert list(map(float, printed)) == here


def test_no_built_in_agent_touches_global_random_state(steps):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    for pair in pairs():
        list(steps(short(pair.values[0]), pair.values[1]()))
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
