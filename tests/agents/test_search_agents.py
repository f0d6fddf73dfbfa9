"""`suggest` and `observe`, and the parts of a GP agent."""

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import BOCA, GPBUCB, GPEI, GPTS, GPUCB, MFGPUCB, RandomAgent
from banditarium.agents.gp.warp import Warp
from banditarium.errors import SettingError

BOWL = bt.Problem(
    lambda x, y, z: (x - 3) ** 2 + (y - 6) ** 2 + 50 * (1 - z),
    {"x": (0, 10), "y": (0, 10)},
    fidelities={"z": (0, 1)},
    cost=lambda z: 0.2 + 0.8 * z,
    minimize=True,
)
TEN = [(1, 1), (1, 9), (9, 1), (9, 9), (5, 5), (2, 5), (5, 8), (4, 3), (7, 5), (2, 7)]


def warm(agent, env_id="MultiFidelityBandit-v0", seed=0, **keywords):
    env = gym.make(env_id, problem=BOWL, **keywords)
    obs, _ = env.reset(seed=seed)
    agent.reset(env.unwrapped.task, seed)
    for x, y in TEN:
        point = {"x": x, "y": y}
        agent.observe(agent.task.evaluation(point, BOWL.evaluate(point)))
    return obs


@pytest.mark.parametrize("kind", [GPUCB, GPTS, GPEI, BOCA, MFGPUCB])
def test_ten_results_from_elsewhere_replace_the_design(kind):
    distances = []
    for seed in range(5):
        agent = kind(beta=1) if kind in (BOCA, MFGPUCB) else kind()
        obs = warm(agent, seed=seed, budget=20)
        assert agent.task.to_natural(agent.recommend()) == pytest.approx({"x": 2, "y": 7}, abs=2.1)
        first = agent.task.to_natural(agent.act(obs))
        distances.append(np.hypot(first["x"] - 3, first["y"] - 6))
    assert max(distances) < 2.5  # A fifth of the box, which five points of a design would leave.


@pytest.mark.parametrize("kind", [GPUCB, RandomAgent])
def test_a_cheap_result_is_not_taken_for_the_targets(kind):
    agent = kind()
    warm(agent)
    agent.observe(agent.task.evaluation({"x": 9, "y": 9}, -100, {"z": 0}))
    assert agent.task.to_natural(agent.recommend())["x"] < 5


def test_pending_may_be_a_plain_list_and_nan_is_a_failure():
    agent = GPBUCB(beta=25)
    warm(agent, "ContinuousBandit-v0")
    agent.observe(bt.Evaluation([0.9, 0.5], np.nan))
    first = agent.suggest([])
    assert np.linalg.norm(agent.suggest([first] * 3).point - first.point) > 0.05
    assert len(agent.model.succeeded()) == 10


def test_a_result_outside_the_space_is_refused_by_name():
    agent = GPUCB()
    warm(agent)
    with pytest.raises(SettingError, match="y must be at most the limit of 10, got 11"):
        agent.task.evaluation({"x": 1, "y": 11}, 0)
    with pytest.raises(SettingError, match=r"names must be \['x', 'y'\]"):
        agent.task.evaluation({"x": 1}, 0)


@pytest.mark.parametrize(
    "env_id", ["ContinuousBandit-v0", "MultiFidelityBandit-v0", "MultiFidelityWorkerBandit-v0"]
)
def test_a_users_search_agent_plays_every_search(env_id):
    class Nudger(bt.SearchAgent):
        def setup(self):
            self.best, self.most_pending = bt.Evaluation(np.zeros(2), -np.inf), 0

        def suggest(self, pending):
            self.most_pending = max(self.most_pending, len(list(pending)))
            return bt.Query(self.rng.normal(self.best.point, 0.15))

        def observe(self, result):
            self.best = max(self.best, result, key=lambda found: found.value)

    agent = Nudger()
    run = bt.play(gym.make(env_id, problem=BOWL), agent, seed=0)
    assert run.best == pytest.approx({"x": 3, "y": 6}, abs=0.5)
    assert agent.most_pending == agent.task.workers - 1


def test_the_warp_and_the_maximiser_are_replaced_alone():
    class Halved(Warp):
        def __call__(self, values):
            return values / 2

        def restore(self, mean, std):
            return 2 * mean, 2 * std

    class OnDiagonal(GPUCB):
        def make_maximiser(self):
            line = np.linspace([-1, -1], [1, 1], 101)
            return lambda acquisition, posterior: line[acquisition(line).argmax()]

    agent = OnDiagonal(0, warp=Halved())
    warm(agent, "ContinuousBandit-v0")
    assert agent.task.to_natural(agent.suggest([]).point) == pytest.approx(
        {"x": 4.5, "y": 4.5}, abs=1
    )
    assert agent.posterior.predict(np.array([[0.8, 0.8]]))[0] == pytest.approx(-45 / 2, abs=1)
    assert agent.belief(np.array([[0.8, 0.8]]))[0] == pytest.approx(-45, abs=2)
