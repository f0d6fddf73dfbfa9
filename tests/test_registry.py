"""The contract, over every registered id and every agent that accepts it."""

import copy
import dataclasses
import gc
import inspect
import math
import pickle
import random
import subprocess
import sys
import types
from functools import partial
from itertools import pairwise

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import banditarium as bt
from banditarium import wrappers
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
    "MultiFidelityWorkerBandit-v0": {"problem": "currin", "time_budget": 3, "workers": 3},
    "AdversarialGameBandit-v0": {"horizon": 16, "feedback": "full"},
    "RoutingGameBandit-v0": {"horizon": 16, "learners": 4, "feedback": "full"},
}
NEEDS = {bt.agents.SafeOpt: {"problem": "safe-gp-sample"}}


def short(env_id, **keywords):
    return gym.make(env_id, **SHORT.get(env_id, {"horizon": 16}) | keywords)


def pairs():
    for env_id in IDS:
        task = short(env_id).unwrapped.task
        yield from (pytest.param(env_id, kind) for kind in AGENTS if kind.plays(task))
    for env_id in ("ContinuousBandit-v0", "MultiWorkerBandit-v0"):
        yield pytest.param(env_id, bt.agents.SafeOpt)


def finish(env, agent, obs, most=math.inf):
    history, done = [], False
    while not done and len(history) < most:
        action = agent.act(obs)
        obs, reward, done, truncated, info = env.step(action)
        agent.update(action, reward, obs)
        history.append((np.array(action), obs, reward, done, truncated, info))
    return history


def layout(info):
    """`best_point` is None until there is one."""
    return {k: k == "best_point" or (type(v), np.shape(v)) for k, v in info.items()}


def start(env, agent, seed):
    obs, info = env.reset(seed=seed)
    agent.reset(env.unwrapped.task, seed)
    return obs, info


def test_the_registry_is_whole_and_every_agent_has_a_place():
    assert len(IDS) == 13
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
    env, agent = short(env_id, **NEEDS.get(kind, {})), kind()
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
        assert layout(info) == layout(first_info)
        assert not math.isnan(info["cumulative_regret"])
        assert info.get(env.unwrapped.task.axis, 0) <= (env.unwrapped.task.budget or 0)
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


@pytest.mark.parametrize("env_id", IDS)
def test_the_environments_seed_changes_the_rewards(env_id):
    env = short(
        env_id,
        **{"AdBandit-v0": {"horizon": 500}, "SupernovaBandit-v0": {"noise": 1}}.get(env_id, {}),
    )

    def rewards(seed):
        agent = bt.agents.RandomAgent()
        obs, _ = env.reset(seed=seed)
        agent.reset(env.unwrapped.task, 0)
        return [step[2] for step in finish(env, agent, obs)]

    assert rewards(3) == rewards(3) != rewards(4)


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
    elif isinstance(space, gym.spaces.MultiDiscrete):
        illegal = [[0, -1], [space.nvec[0], 0], [0.5, 1], np.ones(2), [0, 1, 2], 0, None, "01"]
        legal = [1, 0]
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
    def state():
        return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002

    before = state()
    for pair in pairs():
        env_id, kind = pair.values
        list(steps(short(env_id, **NEEDS.get(kind, {})), kind()))
        assert state() == before, pair.values


WRAPPERS = {
    "History": partial(wrappers.History, n=2),
    "ArmStatistics": wrappers.ArmStatistics,
    "DiscreteFidelity": wrappers.DiscreteFidelity,
    "NaturalUnits": wrappers.NaturalUnits,
    "DelayedFeedback": partial(wrappers.DelayedFeedback, delay=2, batch=3),
    "no delay": wrappers.DelayedFeedback,
}


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize("env_id", IDS)
def test_every_agent_plays_under_every_wrapper_that_leaves_it_what_it_needs(env_id, name):
    is_delayed, bare = "elay" in name, short(env_id)
    if is_delayed and bare.unwrapped.task.shows("payoffs"):
        bare = short(env_id, feedback="bandit")
    try:
        env = WRAPPERS[name](bare)
    except SettingError as refusal:
        assert " needs " in str(refusal)  # noqa: PT017
        return
    hidden = {bt.agents.GPMW, bt.agents.Hedge} if name == "ArmStatistics" else set()
    able = [kind for kind in AGENTS if kind.plays(env.task)]
    assert able == [
        kind for kind in AGENTS if kind.plays(bare.unwrapped.task) and kind not in hidden
    ]
    for kind in able:
        run = bt.play(env, kind(), seed=1)
        assert all(action in env.action_space for action in run.actions)
        if name not in ("DiscreteFidelity", "DelayedFeedback"):  # These two change the problem.
            expected = bt.play(bare, kind(), seed=1)
            tolerance = (
                1e-3 if name == "NaturalUnits" or (is_delayed and kind is bt.agents.GPMW) else 0
            )
            assert run.rewards == pytest.approx(expected.rewards, rel=0, abs=tolerance), kind


@pytest.mark.parametrize(("env_id", "kind"), list(pairs()))
def test_looking_at_an_agent_does_not_change_its_run(env_id, kind, steps):
    longer = {"ContinuousBandit-v0": {"horizon": 30}}.get(env_id, {}) | NEEDS.get(kind, {})
    env, agent, watched = short(env_id, **longer), kind(), []
    for action, *_ in steps(env, agent):
        watched.append(action)
        agent.recommend()
        if isinstance(agent, bt.agents.GPAgent):
            agent.belief(np.zeros((1, agent.task.dim)))
    assert np.array_equal(watched, bt.play(env, kind(), seed=0).actions)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("copied", [lambda env: env, copy.deepcopy], ids=["made", "copied"])
def test_a_tasks_arrays_are_read_only(env_id, copied):
    keywords = {"problem": "gp-sample"} if "FidelityWorker" in env_id else {}
    env = copied(short(env_id, **keywords))
    env.reset(seed=0)
    parts, arrays = [env.unwrapped.task], []
    while parts:
        part = parts.pop()
        fields = part._asdict() if hasattr(part, "_asdict") else vars(part)
        public = [value for name, value in fields.items() if not name.startswith("_")]
        arrays += [value for value in public if isinstance(value, np.ndarray) and value.size]
        parts += [value for value in public if type(value).__module__.startswith("banditarium")]
    assert not [array for array in arrays if array.flags.writeable]
    assert arrays or env_id[:-9] in ("KArmed", "Ad", "Contextual", "Dueling")


@pytest.mark.parametrize(
    ("env_id", "keywords", "idle"),
    [
        ("KArmedBandit-v0", {"rewards": "bernoulli"}, {"noise": 3}),
        ("KArmedBandit-v0", {"rewards": "poisson"}, {"noise": 1}),
        ("KArmedBandit-v0", {"rewards": [stats.expon()]}, {"noise": 3}),
        ("SmoothKArmedBandit-v0", {"features": [1, 2], "means": [0, 1]}, {"lengthscale": 3}),
        ("SmoothKArmedBandit-v0", {"features": [1, 2]}, {"dim": 3}),
        ("ContinuousBandit-v0", {}, {"dim": 3}),
        ("MultiFidelityBandit-v0", {}, {"fidelity_lengthscale": 3}),
        ("MultiWorkerBandit-v0", {"executor": "processes"}, {"durations": "pareto"}),
        ("MultiFidelityWorkerBandit-v0", {"executor": "processes"}, {"durations": "pareto"}),
        ("AdversarialGameBandit-v0", {"payoffs": "chicken"}, {"lengthscale": 3}),
        ("AdversarialGameBandit-v0", {}, {"grid_points": 9}),
        ("AdversarialGameBandit-v0", {"payoffs": np.dot}, {"n_arms": 3}),
    ],
)
def test_a_keyword_without_effect_is_refused(env_id, keywords, idle):
    gym.make(env_id, **keywords)
    with pytest.raises(SettingError, match=f"^{next(iter(idle))}"):
        gym.make(env_id, **keywords, **idle)
