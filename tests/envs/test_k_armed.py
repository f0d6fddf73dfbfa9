import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.errors import ActionError, SettingError


def make(**keywords):
    env = gym.make("KArmedBandit-v0", **keywords)
    env.reset(seed=0)
    return env


def test_regret_by_hand():
    env = make(means=[1, 3, 2], noise=0, horizon=3)
    steps = [env.step(arm) for arm in (0, 2, 1)]
    assert [(reward, done) for _, reward, done, _, _ in steps] == [
        (1, False),
        (2, False),
        (3, True),
    ]
    assert [(i["optimal"], i["simple_regret"], i["cumulative_regret"]) for *_, i in steps] == [
        (False, 2, 2),
        (False, 1, 3),
        (True, 0, 3),
    ]


@pytest.mark.parametrize(
    ("keywords", "mean", "variance"),
    [
        ({"means": [0, 2], "noise": 3}, 2, 9),
        ({"means": [0, 0.2], "rewards": "bernoulli"}, 0.2, 0.16),
        ({"means": [0, 4], "rewards": "poisson"}, 4, 4),
        ({"rewards": [stats.norm(), stats.expon(scale=2)], "randomize": True}, 2, 4),
    ],
)
def test_reward_distributions_in_single_and_vector_envs(keywords, mean, variance):
    env = make(horizon=5_000, **keywords)
    single = [env.step(env.unwrapped.means.argmax())[1] for _ in range(5_000)]
    vector = gym.make_vec("KArmedBandit-v0", 5_000, **keywords)
    vector.reset(seed=0)
    for rewards in (single, vector.step(vector.means.argmax(axis=1))[1]):
        assert (np.mean(rewards), np.var(rewards)) == pytest.approx((mean, variance), rel=0.1)


def test_the_best_arm_changes_half_way():
    env = make(means=[[1, 0], [1, 0], [0, 3], [0, 3]])
    infos = [env.step(arm)[4] for arm in (0, 0, 0, 1)]
    assert [info["cumulative_regret"] for info in infos] == [0, 0, 3, 3]
    assert [info["fixed_arm_regret"] for info in infos] == [0, 0, 1, 1]
    assert env.unwrapped.task.horizon == 4


def test_drift_is_a_random_walk_within_the_familys_range():
    env = make(n_arms=2_000, drift=0.1)
    start = env.unwrapped.means
    bounded = make(n_arms=50, drift=0.5, rewards="bernoulli")
    for _ in range(100):
        env.step(0)
        bounded.step(0)
    assert np.std(env.unwrapped.means - start) == pytest.approx(1, rel=0.05)
    assert 0 <= bounded.unwrapped.means.min() < bounded.unwrapped.means.max() <= 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n_arms": 0}, "n_arms must be at least 1, got 0"),
        ({"means": []}, "means must be a non-empty"),
        ({"n_arms": 10**10}, "limit of 10,000,000"),
        ({"means": np.broadcast_to(0.0, 10**10)}, "limit of 100,000,000"),
        ({"means": [0.5, 1.2], "rewards": "bernoulli"}, "bernoulli means .* got 1.2"),
        ({"means": [-1], "rewards": "poisson"}, "poisson means .* got -1"),
        ({"means": [1, 2], "n_arms": 3}, "n_arms must be the number of means"),
        ({"means": [[1, 2]] * 3, "horizon": 4}, "horizon must be at most the 3 rows"),
        ({"rewards": "cauchy"}, "rewards must be one of"),
        ({"rewards": [stats.cauchy()]}, "means of rewards"),
        ({"rewards": [1, 2]}, "SciPy distributions"),
        ({"drift": -1}, "drift"),
    ],
)
def test_bad_settings_are_refused_at_make(keywords, message):
    with pytest.raises(SettingError, match=message):
        gym.make("KArmedBandit-v0", **keywords)


def test_the_lai_robbins_constant():
    assert make(means=[0, 1, 3], noise=2).unwrapped.regret_bound() == pytest.approx(8 / 3 + 8 / 2)
    divergence = 0.25 * math.log(0.25 / 0.5) + 0.75 * math.log(0.75 / 0.5)
    bernoulli = make(means=[0.25, 0.5], rewards="bernoulli").unwrapped
    assert bernoulli.regret_bound() == pytest.approx(0.25 / divergence)
    assert make().unwrapped.regret_bound() is None
    assert make(means=[0, 1], drift=0.1).unwrapped.regret_bound() is None


def test_ads():
    env = gym.make("AdBandit-v0").unwrapped
    env.reset(seed=0)
    assert (env.task.n_arms, env.task.horizon, env.task.reward_family) == (250, 10**6, "bernoulli")
    assert env.means.mean() == pytest.approx(0.02, abs=0.004)


def test_a_long_run_keeps_few_rows_and_exact_totals():
    env = gym.make("KArmedBandit-v0", means=[1, 3], noise=0, horizon=100_000)
    run = bt.play(env, bt.agents.ExploreThenCommit(5), seed=0, dense=100)
    assert len(run.steps) < 1_700
    assert (run.steps[-1], run.total_reward, run.info["cumulative_regret"]) == (10**5, 299_990, 10)
    assert run.rewards @ np.diff(run.steps, prepend=0) == pytest.approx(run.total_reward)


@pytest.mark.parametrize("env_id", ["KArmedBandit-v0", "AdBandit-v0", "SmoothKArmedBandit-v0"])
def test_the_vector_env_is_native_and_resets_on_the_next_step(env_id):
    vector, single = gym.make_vec(env_id, 3, horizon=2), gym.make(env_id, horizon=2)
    assert not isinstance(vector, gym.vector.SyncVectorEnv)
    obs, _ = vector.reset(seed=5)
    single.reset(seed=7)
    assert obs in vector.observation_space
    assert vector.means[2].tolist() == single.unwrapped.means.tolist()
    first = vector.means
    steps = [vector.step(np.zeros(3, int)) for _ in range(4)]
    assert [step[2].tolist() for step in steps] == [
        [ended] * 3 for ended in (False, True, False, False)
    ]
    assert (steps[2][1].tolist(), steps[2][4]["cumulative_regret"].tolist()) == ([0] * 3, [0] * 3)
    assert steps[1][4]["cumulative_regret"] == pytest.approx(2 * (first.max(axis=1) - first[:, 0]))
    assert (vector.means != first).all()


def test_a_drifting_run_is_the_same_instance_in_a_batch():
    vector, single = gym.make_vec("KArmedBandit-v0", 2_000, drift=0.1), make(drift=0.1)
    vector.reset(seed=0)
    for _ in range(300):
        vector.step(np.zeros(2_000, int))
        single.step(0)
    assert vector.means[0].tolist() == single.unwrapped.means.tolist()


@pytest.mark.parametrize("actions", [[0, -1], [0, 10], [0.5, 1], [0], 0])
def test_the_vector_env_checks_actions(actions):
    vector = gym.make_vec("KArmedBandit-v0", 2)
    vector.reset(seed=0)
    with pytest.raises(ActionError, match=r"Discrete\(10\)"):
        vector.step(actions)


def test_gymnasiums_vector_wrappers_work():
    vector = gym.wrappers.vector.RecordEpisodeStatistics(
        gym.make_vec("KArmedBandit-v0", 2, means=[1, 2], noise=0, horizon=3)
    )
    vector.reset(seed=0)
    infos = [vector.step(np.array([0, 1]))[4] for _ in range(7)]
    assert infos[2]["episode"]["r"].tolist() == infos[6]["episode"]["r"].tolist() == [3, 6]


def test_smooth_arms_keep_the_users_features_with_their_means():
    features, means = [[10, 1], [20, 1], [40, 1]], [1, 2, 4]
    env = gym.make(
        "SmoothKArmedBandit-v0", features=features, means=means, randomize=True
    ).unwrapped
    for seed in range(4):
        env.reset(seed=seed)
        naturals = [env.task.to_natural(point)[0] for point in env.task.features]
        assert naturals == (10 * env.means).tolist()
        assert env.means[env.task.action([0.9, 0])] == 4
    with pytest.raises(SettingError, match="equal rows"):
        gym.make("SmoothKArmedBandit-v0", features=[1, 1])


def test_smooth_means_follow_the_tasks_prior():
    vector = gym.make_vec("SmoothKArmedBandit-v0", 1_500, n_arms=8)
    vector.reset(seed=0)
    task = gym.make("SmoothKArmedBandit-v0", n_arms=8).unwrapped.task
    assert np.cov(vector.means.T) == pytest.approx(
        task.prior.kernel(task.features, task.features), abs=0.12
    )


def test_a_labelled_data_set(steps):
    contexts, labels = np.eye(3), ["b", "c", "a"]

    class Knowing(bt.Agent):
        def act(self, obs):
            return (obs["context"].argmax() + 1) % 3

    history = list(
        steps(
            gym.make("ContextualBandit-v0", contexts=contexts, labels=labels, horizon=6), Knowing()
        )
    )
    assert [reward for _, _, reward, _ in history] == [1] * 6
    assert sum(obs["played_context"] for _, obs, _, _ in history).tolist() == [2, 2, 2]
    with pytest.raises(SettingError, match="labels"):
        gym.make("ContextualBandit-v0", contexts=contexts, labels=labels[:2])


def test_a_distribution_need_not_be_frozen():
    env = make(rewards=[stats.rv_discrete(values=([0, 50], [0.75, 0.25]))], horizon=2_000)
    rewards = [env.step(0)[1] for _ in range(2_000)]
    assert (set(rewards), np.mean(rewards)) == ({0, 50}, pytest.approx(12.5, abs=1.5))


def test_randomize_shuffles_the_means_of_a_function():
    env = gym.make("KArmedBandit-v0", means=lambda rng, k: np.arange(k), randomize=True).unwrapped
    assert len({env.reset(seed=seed) and env.means.argmax() for seed in range(9)}) > 3


@pytest.mark.parametrize(
    "labels", [[0, 1, np.nan, 1], ["a", "b", np.nan, "a"], ["a", "b", None, "a"]]
)
def test_a_missing_label_is_refused_with_its_row(labels):
    with pytest.raises(SettingError, match="labels has no value in row 2"):
        gym.make("ContextualBandit-v0", contexts=np.eye(4), labels=labels)


def test_the_vector_env_never_resets_runs_that_a_mask_spares():
    vector = gym.make_vec("KArmedBandit-v0", 2)
    vector.reset(seed=0)
    means = vector.means
    with pytest.raises(SettingError, match="reset_mask must be all True"):
        vector.reset(options={"reset_mask": np.array([True, False])})
    assert (vector.means == means).all()
    vector.reset(options={"reset_mask": np.array([True, True])})
    assert (vector.means != means).all()
