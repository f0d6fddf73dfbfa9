import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import SettingError

LABELLED = {"contexts": np.arange(14).reshape(7, 2), "labels": [0, 1, 2, 0, 1, 2, 0]}
ROUNDS = [
    ("ContextualBandit-v0", {}),
    ("ContextualBandit-v0", LABELLED | {"randomize": True}),
    ("LinearBandit-v0", {"n_arms": 4}),
    ("LinearBandit-v0", {"n_arms": 4, "changing": True}),
    ("LinearBandit-v0", {"n_arms": 3, "changing": True, "features": np.eye(5)}),
]


def make(**keywords):
    env = gym.make("LinearBandit-v0", **keywords).unwrapped
    return env, env.reset(seed=0)[0]


def test_regret_by_hand():
    env, _ = make(features=[[1, 0], [0, 10], [2, -5]], theta=[3, 0.1], noise=0, horizon=3)
    steps = [env.step(arm) for arm in range(3)]
    assert [step[1] for step in steps] == [3, 1, 5.5]
    assert [step[4]["cumulative_regret"] for step in steps] == [2.5, 7, 7]
    assert env.task.features.tolist() == [[0.5, 0], [0, 1], [1, -0.5]]
    assert (env.theta.tolist(), env.recommendation_regret(1)) == ([3, 0.1], 4.5)


def test_a_reset_draws_theta_and_keeps_the_arms():
    env, _ = make(n_arms=200)
    features, first = env.task.features, env.theta
    env.reset(seed=1)
    assert env.task.features is features
    assert np.linalg.norm(features, axis=1) == pytest.approx(1)
    assert (env.theta != first).all()
    assert env.means == pytest.approx(features @ env.theta)


@pytest.mark.parametrize("keywords", [{"dim": 2}, {"features": [[1, 0], [0, 1], [1, -1]]}])
def test_changing_arms_are_observed(keywords):
    env, obs = make(n_arms=4, changing=True, noise=0, **keywords)
    regret, shown = 0.0, set()
    for _ in range(300):
        features = obs["features"].reshape(4, 2)
        obs, reward, _, _, info = env.step(3)
        regret += (features @ env.theta).max() - reward
        shown |= set(map(tuple, features))
        assert obs["played_features"].tolist() == features[3].tolist()
        assert reward == pytest.approx(features[3] @ env.theta)
    assert info["cumulative_regret"] == pytest.approx(regret)
    assert len(shown) == (3 if "features" in keywords else 1_200)


def test_shuffled_arms_keep_their_features():
    env, _ = make(features=[10, 20, 40], theta=[1], randomize=True)
    orders = set()
    for seed in range(6):
        env.reset(seed=seed)
        orders.add(tuple(env.means))
        assert (40 * env.task.features[:, 0]).tolist() == env.means.tolist()
    assert len(orders) > 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_arms": 0}, "n_arms must be at least 1"),
        ({"n_arms": 10**10}, r"n_arms \* dim .* limit of 10,000,000"),
        ({"dim": 1_001}, "dim .* limit of 1,000"),
        ({"features": np.broadcast_to(0.0, (10**9, 2))}, "features .* limit of 10,000,000"),
        ({"features": [[1, np.nan]]}, "features must be"),
        ({"features": np.eye(2), "n_arms": 3}, "n_arms must be the number of rows of features, 2"),
        ({"features": np.eye(2), "dim": 3}, "dim must be the width of features, 2"),
        ({"features": np.eye(2), "theta": [1]}, "theta must be 2 numbers"),
        ({"features": [1e200], "theta": [1e200]}, "theta . features"),
        ({"changing": "yes"}, "changing must be True or False"),
    ],
)
def test_bad_settings_are_refused_at_make(keywords, message):
    with pytest.raises(SettingError, match=message):
        gym.make("LinearBandit-v0", **keywords)


@pytest.mark.parametrize(("env_id", "keywords"), ROUNDS)
def test_a_run_is_the_same_instance_in_a_batch(env_id, keywords):
    keywords = keywords | {"noise": 0, "horizon": 300}
    vector, single = gym.make_vec(env_id, 1_000, **keywords), gym.make(env_id, **keywords)
    vector.reset(seed=0)
    single.reset(seed=7)
    for step in range(300):
        many, rewards, _, _, infos = vector.step(np.full(1_000, step % 3))
        one, reward, _, _, info = single.step(step % 3)
        assert rewards[7] == pytest.approx(reward)
    assert many in vector.observation_space
    assert all(many[name][7] == pytest.approx(one[name]) for name in one or ())
    assert infos["cumulative_regret"][7] == pytest.approx(info["cumulative_regret"])


@pytest.mark.parametrize(("env_id", "keywords"), ROUNDS[::3])
def test_stable_baselines3_trains_on_the_vector_env(env_id, keywords):
    from stable_baselines3 import PPO

    from banditarium.wrappers import SB3Agent, SB3VecEnv

    keywords = keywords | {"horizon": 3}
    model = PPO("MultiInputPolicy", SB3VecEnv(gym.make_vec(env_id, 2, **keywords)), 1e-3, 4, 8, 1)
    env = gym.make(env_id, **keywords)
    assert len(bt.play(env, SB3Agent(model.learn(8)), seed=0).actions) == 3


def test_changing_arms_pass_the_checkers_and_play_under_wrappers():
    from gymnasium.utils.env_checker import check_env
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = gym.make("LinearBandit-v0", changing=True, horizon=30)
    check_env(env.unwrapped)
    check_for_sb3(env)
    expected = bt.play(env, bt.agents.LinTS(), seed=0).actions
    for wrapper in (bt.wrappers.History, bt.wrappers.DelayedFeedback):
        assert bt.play(wrapper(env), bt.agents.LinTS(), seed=0).actions == expected
