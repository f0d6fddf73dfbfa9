"""Best-arm identification at a fixed confidence."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import UCB, TopTwoThompson, UniformSampling
from banditarium.errors import TaskError


def taught(agent, pulls, **keywords):
    agent.reset(gym.make("KArmedBandit-v0", **keywords).unwrapped.task, 0)
    for arm, reward in pulls:
        agent.update(arm, reward, 0)
    return agent


@pytest.mark.parametrize(
    ("keywords", "evidence"),
    [
        ({"noise": 2}, 2 * 1 / 3 * 1 / 8),
        ({"rewards": "bernoulli"}, 2 * math.log(3 / 2) + math.log(3)),
        ({"rewards": "poisson"}, 2 * math.log(3 / 2)),
        (
            {"rewards": [stats.uniform(0, 2)] * 2},
            math.log(3 / 2) + math.log(3 / 4) + math.log(3 / 2),
        ),
    ],
)
def test_the_likelihood_ratio_by_hand(keywords, evidence):
    agent = taught(UniformSampling(), [(0, 1.0), (0, 1.0), (1, 0.0)], n_arms=2, **keywords)
    assert agent.evidence_for(0) == pytest.approx([math.inf, evidence])
    assert agent.evidence_for(1).tolist() == [0, math.inf]


@pytest.mark.parametrize(("gap", "pulls"), [(3.7, math.inf), (3.8, 2)])
def test_the_threshold_by_hand(gap, pulls):
    # The evidence is gap^2 / 4, and ln((1 + ln 2) / 0.05) = 3.52.
    agent = taught(TopTwoThompson(), [(0, 0.0), (1, gap)], n_arms=2)
    assert (agent.pulls_to_stop(), agent.recommend()) == (pulls, 1)


def test_it_keeps_to_its_answer():
    agent = taught(TopTwoThompson(), [(0, 0.0), (1, 9.0), (1, -99.0)], n_arms=2)
    assert (agent.pulls_to_stop(), agent.recommend(), agent.act(0)) == (2, 1, 1)


def test_the_challenger_is_the_arm_with_the_least_evidence_against_it():
    # Against arm 0, the close arm 1 has 50 * 0.3^2 / 2 = 2.25, and the far arm 2 about 2.
    pulls = [(0, 1.0), (1, 0.7)] * 100 + [(2, -1.0)]
    agent = taught(TopTwoThompson(beta=0.3), pulls, n_arms=3)
    shares = np.bincount([agent.act(0) for _ in range(3_000)]) / 3_000
    assert shares == pytest.approx([0.315, 0.005, 0.68], abs=0.03)


@pytest.mark.parametrize(
    "keywords",
    [{"means": [1, 0.5, 0.2, 0, 0]}, {"means": [0.7, 0.45, 0.3, 0.3], "rewards": "bernoulli"}],
)
def test_it_is_seldom_wrong_and_needs_fewer_pulls_than_uniform_sampling(keywords):
    env = "KArmedBandit-v0", keywords | {"horizon": 2_000}
    results = bt.compare([env], [TopTwoThompson(), UniformSampling()], runs=2_000, jobs=1, dense=1)
    ours, uniform = (results.finals(*key, "pulls_to_stop")[1] for key in results.blocks)
    assert np.isfinite(ours).all()
    assert ours.mean() < 0.8 * np.minimum(uniform, 2_000).mean()
    assert all(results.finals(*key, "wrong")[1].mean() <= 0.05 for key in results.blocks)


class Hasty(bt.Agent):
    """Stops at once on arm 0, or never."""

    def __init__(self, pulls=1):
        self.pulls = pulls

    def act(self, obs):
        return 0

    def recommend(self):
        return 0

    def pulls_to_stop(self):
        return self.pulls


def test_compare_reports_and_stores_the_pulls_and_the_errors(tmp_path):
    settings = {"env_kwargs": {"means": [0, 1], "noise": 0, "horizon": 9}, "runs": 6, "jobs": 1}
    agents = [TopTwoThompson(), Hasty(), Hasty(math.inf)]
    bt.compare("KArmedBandit-v0", agents, out=tmp_path, **settings)
    bt.compare("KArmedBandit-v0", agents, out=tmp_path, **settings)
    bt.compare("KArmedBandit-v0", [UCB()], out=tmp_path, **settings)
    results = bt.load(tmp_path)
    rows = {line.split()[0]: " ".join(line.split()) for line in repr(results).splitlines()}
    assert "pulls to stop wrong" in rows["agent"]
    assert "2 [2, 2] 0.00%" in rows["TopTwoThompson"]
    assert "1 [1, 1] 100.00%" in rows["Hasty"]
    assert "(6 never stopped) 0.00%" in rows["Hasty(pulls=inf)"]
    assert "%" not in rows["UCB"]
    assert results.summary("pulls_to_stop")["mean"].tolist()[:2] == [1, 2]


def test_a_study_of_the_pulls_counts_runs_that_never_stopped():
    agents = [bt.sweep(TopTwoThompson, delta=[0.1, 0.01]), UCB()]  # UCB has no line.
    results = bt.compare("KArmedBandit-v0", agents, env_kwargs={"n_arms": 3}, runs=21, jobs=1)
    pulls = [results.finals(*key, "pulls_to_stop")[1] for key in results.blocks][:2]
    (line,) = results.plot("study", metric="pulls_to_stop").axes[0].lines
    assert np.isinf(pulls).any()
    assert list(line.get_ydata()) == np.median(pulls, axis=1)[::-1].tolist()


def test_a_run_has_the_same_figures():
    env = gym.make("KArmedBandit-v0", means=[0, 1, 0], noise=0, horizon=9)
    run = bt.play(env, TopTwoThompson(), seed=0)
    assert (run.info["pulls_to_stop"], run.info["wrong"], run.best) == (3, 0, 1)
    assert run.actions[3:] == [1] * 6


def test_rewards_of_unknown_spread_are_refused():
    with pytest.raises(TaskError, match="no contexts or opponent"):
        bt.play("ContextualBandit-v0", TopTwoThompson())
    with pytest.raises(TaskError, match="known family or range"):
        bt.play(gym.make("KArmedBandit-v0", rewards=[stats.expon()] * 2), TopTwoThompson())
