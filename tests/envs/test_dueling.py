import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import ActionError, SettingError

RANKED = [[0.5, 0.3, 0.6], [0.7, 0.5, 0.9], [0.4, 0.1, 0.5]]
# Arms 0, 1 and 2 beat each other in a circle, and all beat arm 3.
CIRCLE = [[0, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1], [0, 0, 0, 0]]


def make(**keywords):
    env = gym.make("DuelingBandit-v0", **keywords).unwrapped
    env.reset(seed=0)
    return env


def test_regret_against_the_condorcet_winner_by_hand():
    env = make(preferences=RANKED)
    infos = [env.step(pair)[4] for pair in ([0, 2], (2, 1), np.array([1, 1]))]
    assert [info["cumulative_regret"] for info in infos] == pytest.approx([0.3, 0.5, 0.5])
    assert [info["optimal"] for info in infos] == [False, False, True]
    assert env.recommendation_regret([0, 0]) == pytest.approx(0.2)


def test_regret_by_copeland_scores_by_hand():
    env = make(preferences=CIRCLE)
    steps = [env.step(pair) for pair in ([0, 1], [0, 2], [3, 1])]
    assert [step[:2] for step in steps] == [(0, 1), (1, 0), (1, 0)]
    assert [step[4]["cumulative_regret"] for step in steps] == pytest.approx([0, 0, 1 / 3])


def test_duels_follow_the_matrix_in_single_and_vector_envs():
    env = make(preferences=RANKED, horizon=3_000)
    vector = gym.make_vec("DuelingBandit-v0", 3_000, preferences=RANKED)
    vector.reset(seed=0)
    winners, rewards, _, _, info = vector.step(np.tile([2, 0], (3_000, 1)))
    single = [env.step([2, 0])[1] for _ in range(3_000)]
    assert [np.mean(single), rewards.mean()] == pytest.approx([0.4, 0.4], abs=0.03)
    assert winners.tolist() == (1 - rewards).tolist()
    assert info["cumulative_regret"] == pytest.approx(0.3)
    with pytest.raises(ActionError, match="MultiDiscrete"):
        vector.step(np.zeros(3_000, int))


@pytest.mark.parametrize("keywords", [{}, {"preferences": RANKED, "randomize": True}])
def test_a_run_is_the_same_instance_in_a_batch(keywords):
    vector, env = gym.make_vec("DuelingBandit-v0", 8, **keywords), make(**keywords)
    vector.reset(seed=0)
    info = vector.step(np.tile([0, 2], (8, 1)))[4]
    assert len(set(info["true_value"])) > 2
    for run in range(8):
        env.reset(seed=run)
        table = env.preferences
        winner = (table >= 0.5).all(axis=1).argmax()
        assert table + table.T == pytest.approx(1)
        assert info["true_value"][run] == table[0, 2]
        assert info["cumulative_regret"][run] == pytest.approx(table[winner, [0, 2]].mean() - 0.5)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_arms": 0}, "n_arms must be at least 1"),
        ({"n_arms": 10**10}, "limit of 1,000"),
        ({"preferences": np.broadcast_to(0.5, (10**5, 10**5))}, "limit of 1,000,000"),
        ({"preferences": [[0.5, 0.5]]}, r"square matrix, got the shape \(1, 2\)"),
        ({"preferences": [[0, 60], [40, 0]]}, r"preferences\[0, 1\] must be a chance.* got 60"),
        ({"preferences": [[0, 0.6], [0.6, 0]]}, "must add up to 1, got 0.6 and 0.6"),
        ({"preferences": [[0, 0.6], [np.nan, 0]]}, r"preferences\[1, 0\] must be a chance"),
        ({"preferences": RANKED, "n_arms": 4}, "n_arms must be the number of rows"),
    ],
)
def test_bad_settings_are_refused_at_make(keywords, message):
    with pytest.raises(SettingError, match=message):
        gym.make("DuelingBandit-v0", **keywords)


def test_a_table_may_have_a_blank_diagonal():
    env = make(preferences=[[np.nan, 0.75], [0.25, None]])
    assert env.preferences.tolist() == [[0.5, 0.75], [0.25, 0.5]]


def test_the_text_counts_both_arms_of_a_duel():
    env = make(preferences=CIRCLE, render_mode="ansi")
    for pair in ([0, 1], [0, 2], [3, 2]):
        env.step(pair)
    assert [line.split(maxsplit=3)[3] for line in env.render().splitlines()[1:]] == [
        "2 duels, won 50%",
        "1 duels, won 0%",
        "2 duels, won 100% <",
        "1 duels, won 0% <",
    ]


def test_history_shows_both_arms():
    env = bt.wrappers.History(make(preferences=CIRCLE), n=1)
    env.reset(seed=0)
    assert env.step([2, 0])[0][:11].tolist() == [1, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0]


def test_stable_baselines3_trains_and_plays():
    from stable_baselines3 import PPO

    from banditarium.wrappers import SB3Agent, SB3VecEnv

    vector = SB3VecEnv(gym.make_vec("DuelingBandit-v0", 2, horizon=3))
    agent = SB3Agent(PPO("MlpPolicy", vector, 1e-3, 4, 8, 1).learn(8))
    assert np.shape(bt.play(make(horizon=3), agent, seed=0).actions) == (3, 2)
