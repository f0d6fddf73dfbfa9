from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import RUCB, DoubleThompson, RandomAgent
from banditarium.envs.problems.preferences import bradley_terry

ID = "DuelingBandit-v0"


def taught(agent, wins):
    agent.reset(gym.make(ID, n_arms=len(wins)).unwrapped.task, 0)
    for (winner, loser), count in np.ndenumerate(wins):
        for duel in range(count):  # In both orders.
            agent.update(*[([winner, loser], 1.0, 0), ([loser, winner], 0.0, 1)][duel % 2])
    assert agent.wins.tolist() == wins
    return agent


def shares(agent, tries=2_000):
    counts = Counter(tuple(agent.act(0).tolist()) for _ in range(tries))
    return {pair: count / tries for pair, count in counts.items()}


def test_rucb_by_hand():
    # At t = 49 the width is 1.41 / sqrt(n). u_10 = 0.1 + 0.32 rules out arm 1. Arms 0 and 2 remain,
    # u_20 = 0.25 + 0.5 is the highest against 0, and u_02 = 0.75 + 0.5 > u_12 = 0.6 + 0.32.
    agent = taught(RUCB(), [[0, 18, 6], [2, 0, 12], [2, 8, 0]])
    assert shares(agent) == pytest.approx({(0, 2): 0.5, (2, 0): 0.5}, abs=0.04)
    assert agent.recommend().tolist() == [0, 0]


@pytest.mark.parametrize("kind", [RUCB, DoubleThompson])
def test_a_sure_winner_duels_itself(kind):
    assert shares(taught(kind(), [[0, 0, 1], [30, 0, 30], [1, 0, 0]]), 50) == {(1, 1): 1}


def test_double_thompson_by_hand():
    # Arm 0 wins a sample of Beta(2, 1) with chance 3/4, in each of the two samples.
    expected = {(0, 0): 9 / 16, (0, 1): 3 / 16, (1, 0): 3 / 16, (1, 1): 1 / 16}
    assert shares(taught(DoubleThompson(), [[0, 1], [0, 0]])) == pytest.approx(expected, abs=0.03)


def test_double_thompson_skips_an_arm_that_surely_beats_the_first():
    agent = taught(DoubleThompson(), [[0, 30, 0], [0, 0, 30], [30, 0, 0]])
    assert shares(agent, 600) == pytest.approx({(i, i): 1 / 3 for i in range(3)}, abs=0.06)


def curves(agents, preferences, horizon):
    env = ID, {"preferences": preferences, "horizon": horizon}
    results = bt.compare([env], agents, runs=40, jobs=1, dense=horizon)
    return [block.metrics["cumulative_regret"].mean(axis=1) for (block,) in results.blocks.values()]


def test_double_thompson_beats_rucb_and_both_grow_like_log_t():
    ours = curves([DoubleThompson(), RUCB()], bradley_terry(np.random.default_rng(3), 4), 6_400)
    assert ours[0][-1] < ours[1][-1]
    for regret in ours:  # Each fourfold time would add twice the last under a square-root law.
        earlier, later = np.diff(regret[[399, 1_599, 6_399]])
        assert later < 1.3 * earlier


def test_double_thompson_needs_no_condorcet_winner():
    beats = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1], [0, 0, 0, 0]])
    ours, random = curves([DoubleThompson(), RandomAgent()], 0.5 + 0.3 * (beats - beats.T), 1_000)
    assert ours[-1] - ours[499] < (random[-1] - random[499]) / 10  # Once it has learned.


@pytest.mark.parametrize("kind", [RUCB, DoubleThompson, RandomAgent])
def test_batched_and_single_runs_agree_in_distribution(kind):
    agents, keywords = [kind(), type("Single", (kind,), {})()], {"n_arms": 3, "horizon": 40}
    results = bt.compare(ID, agents, env_kwargs=keywords, runs=120, jobs=1)
    assert [pair.batch for pair in results.manifest.pairs] == [120, 1]
    first, second = (results.finals(*key, "cumulative_regret")[1] for key in results.blocks)
    assert stats.ttest_rel(first, second).pvalue > 0.001


@pytest.mark.parametrize("kind", [RUCB, DoubleThompson])
def test_delayed_duels_are_all_counted(kind):
    agent, env = kind(), gym.make(ID, preferences=[[0, 1], [0, 0]], horizon=40)
    run = bt.play(bt.wrappers.DelayedFeedback(env, delay=5, batch=3), agent, seed=0)
    assert agent.wins.tolist() == [[0, sum(a != b for a, b in run.actions)], [0, 0]]


@pytest.mark.parametrize("kind", [RUCB, DoubleThompson])
def test_one_arm(kind):
    assert not np.any(bt.play(gym.make(ID, n_arms=1, horizon=5), kind(), seed=0).actions)


def test_a_stored_comparison_resumes_and_takes_another_agent(tmp_path):
    settings = {"env_kwargs": {"horizon": 20}, "runs": 6, "jobs": 1, "out": tmp_path}
    first = bt.compare(ID, [RUCB()], **settings).to_frame()
    assert bt.compare(ID, [RUCB()], **settings).to_frame().equals(first)
    bt.compare(ID, [DoubleThompson()], **settings)
    assert bt.load(tmp_path).agents(ID) == ["RUCB", "DoubleThompson"]
