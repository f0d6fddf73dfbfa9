"""One run: what it keeps when it fails, and what it refuses."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers as foreign

import banditarium as bt
from banditarium.agents import GPMW, GPUCB, UCB, LinUCB, RandomAgent
from banditarium.errors import AgentError, BanditariumError, SettingError
from banditarium.wrappers import DelayedFeedback, History

SEARCHES = ["ContinuousBandit-v0", "MultiFidelityBandit-v0", "MultiWorkerBandit-v0"]


def scripted(values, env_id="ContinuousBandit-v0", **keywords):
    """An objective that returns or raises these in turn."""
    values = iter(values)

    def objective(x, z):
        if isinstance(value := next(values), BaseException):
            raise value
        return value

    problem = bt.Problem(objective, [(0, 1)], fidelities=[(0, 1)], cost=lambda z: 1)
    return gym.make(env_id, problem=problem, **keywords)


@pytest.mark.parametrize("dense", [10_000, 1])
@pytest.mark.parametrize(
    ("env_id", "error"),
    [(SEARCHES[0], OSError()), *((env_id, KeyboardInterrupt()) for env_id in SEARCHES)],
)
def test_an_error_at_evaluation_13_carries_the_first_12(env_id, error, dense):
    with pytest.raises(type(error)) as caught:
        bt.play(scripted([*range(12), error], env_id), GPUCB(), seed=0, dense=dense)
    run = caught.value.run
    assert run.evaluations.value[:12].tolist() == list(range(12))
    assert run.evaluations.failed[12:].tolist() == [True] * isinstance(error, Exception)
    assert (run.info["best_value"], run.best) == (11, run.evaluations.x0[11])


@pytest.mark.parametrize("keywords", [{"synchronous": True}, {"horizon": 8}])
def test_ctrl_c_in_a_wait_for_several_jobs_keeps_those_that_ended(keywords):
    env = scripted([*range(7), KeyboardInterrupt()], SEARCHES[2], workers=8, **keywords)
    with pytest.raises(KeyboardInterrupt) as caught:
        bt.play(env, RandomAgent(), seed=0)
    assert caught.value.run.evaluations.value.tolist() == list(range(7))


@pytest.mark.parametrize(("method", "kept"), [("setup", 0), ("act", 4), ("update", 5)])
def test_an_agents_error_carries_the_steps_so_far(method, kept):
    def fail(self, *arguments):
        if method == "setup" or self.t == 4:
            raise ValueError("no")
        return getattr(UCB, method)(self, *arguments)

    env = gym.make("KArmedBandit-v0", means=[2], noise=0)
    with pytest.raises(AgentError, match="at step 5" if kept else "in reset") as caught:
        bt.play(env, type("Fragile", (UCB,), {method: fail})(), seed=0)
    run = caught.value.run
    assert (run.rewards.tolist(), run.total_reward, run.evaluations) == ([2] * kept, 2 * kept, None)


@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: DelayedFeedback(env, batch=3)])
def test_first_failures_count_as_the_lowest_value_of_the_run(wrap):
    def make():
        return wrap(scripted([math.nan, math.nan, 3, -2, 5], horizon=5))

    run = bt.play(make(), RandomAgent(), seed=0)
    assert (run.total_reward, run.rewards.sum()) == (2, 2)
    assert run.curves["true_value"].tolist() == [-2, -2, 3, -2, 5]
    assert bt.compare(make, RandomAgent(), runs=1).summary("total_reward")["mean"].item() == 2


def test_if_every_evaluation_fails_nothing_looks_like_a_result():
    run = bt.play(scripted([math.nan] * 5, horizon=5), GPUCB(), seed=0)
    assert (run.info["best_point"], run.recommendation) == (None, None)
    assert run.best is None
    assert math.isnan(run.total_reward)
    assert run.evaluations.failed.all()


@pytest.mark.parametrize(
    ("env_id", "kind", "wrap"),
    [
        *(
            (env_id, GPUCB, lambda env: foreign.RescaleAction(env, np.float32(-2), np.float32(2)))
            for env_id in SEARCHES
        ),
        *((env_id, GPUCB, foreign.FlattenObservation) for env_id in SEARCHES),
        (SEARCHES[0], RandomAgent, lambda env: foreign.TransformAction(env, np.negative, None)),
        ("ContextualBandit-v0", LinUCB, foreign.FlattenObservation),
        ("AdversarialGameBandit-v0", GPMW, foreign.FlattenObservation),
    ],
)
def test_a_foreign_wrapper_that_would_mislead_is_named(env_id, kind, wrap):
    env = wrap(gym.make(env_id))
    with pytest.raises(BanditariumError, match=f"^{env.class_name()} changes the"):
        bt.play(foreign.RecordEpisodeStatistics(env), kind(), seed=0)


@pytest.mark.parametrize(
    ("env_id", "kind", "wrap"),
    [
        (SEARCHES[0], GPUCB, foreign.ClipAction),
        (SEARCHES[0], GPUCB, foreign.RecordEpisodeStatistics),
        ("SmoothKArmedBandit-v0", GPUCB, foreign.FlattenObservation),
        ("ContextualBandit-v0", UCB, foreign.FlattenObservation),
    ],
)
def test_a_harmless_foreign_wrapper_gives_the_same_run(env_id, kind, wrap):
    bare, wrapped = gym.make(env_id, horizon=15), wrap(gym.make(env_id, horizon=15))
    assert np.array_equal(bt.play(wrapped, kind(), 0).rewards, bt.play(bare, kind(), 0).rewards)


def test_an_agent_that_handles_a_foreign_wrappers_spaces_itself_can_play():
    class Corner(bt.Agent):
        def act(self, obs):
            return self.task.action_space.high

    env = foreign.RescaleAction(gym.make(SEARCHES[0], horizon=2), np.float32(0), np.float32(7))
    assert bt.play(env, Corner(), seed=0).best.tolist() == [1, 1, 1]


@pytest.mark.parametrize("env_id", SEARCHES)
@pytest.mark.parametrize("wrap", [lambda env: env, History])
def test_an_update_with_the_first_observation_says_how_to_tell_a_result(env_id, wrap):
    env, agent = wrap(gym.make(env_id)), GPUCB()
    obs, _ = env.reset(seed=0)
    agent.reset(env.get_wrapper_attr("task"), seed=0)
    with pytest.raises(
        BanditariumError, match=r"agent\.observe\(agent\.task\.evaluation\(x, value"
    ):
        agent.update(env.action_space.sample(), 73.0, obs)


class Counting(bt.Agent):
    def __init__(self):
        self.counts, self.t = np.zeros(2), 0

    def setup(self):
        self.unrelated = 1

    def act(self, obs):
        return int(self.counts[0] >= 3)

    def update(self, action, reward, next_obs):
        self.counts[action] += 1
        self.last = action


class Clearing(Counting):
    def setup(self):
        self.counts[:] = 0


class ClassCounter(Clearing):
    plays_so_far = 0

    def update(self, action, reward, next_obs):
        self.plays_so_far += 1


def two_arms():
    return gym.make("KArmedBandit-v0", means=[0, 1], horizon=5)


@pytest.mark.parametrize(("kind", "state"), [(Counting, "counts"), (ClassCounter, "plays_so_far")])
def test_an_agent_that_keeps_what_it_learned_is_refused_wherever_it_is_copied(kind, state):
    agent = kind()
    bt.play(two_arms(), agent)
    with pytest.raises(
        SettingError, match=f"played before, and setup.. does not restore its {state},"
    ):
        bt.compare(two_arms, agent)
    with pytest.raises(SettingError, match="played before"):
        gym.make("AdversarialGameBandit-v0", payoffs="chicken", opponent=agent)


def test_an_agent_whose_setup_clears_its_tables_starts_afresh():
    agent = Clearing()
    bt.play(two_arms(), agent)
    agent.name = "mine"
    assert bt.compare(two_arms, agent, runs=2).summary()[["agent", "mean"]].values.tolist() == [
        ["mine", 3]
    ]
