"""Stable-Baselines3 trains on every family, and on the native vector environment."""

import multiprocessing
from contextlib import closing
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

import banditarium as bt
from banditarium.errors import SettingError
from banditarium.registry import ENVIRONMENTS
from banditarium.wrappers import ArmStatistics, SB3Agent, SB3VecEnv, VectorArmStatistics

OFF_POLICY = {"buffer_size": 32, "learning_starts": 12, "batch_size": 4}
TINY = {
    PPO: {"n_steps": 8, "batch_size": 8, "n_epochs": 1},
    A2C: {"n_steps": 8},
    DQN: OFF_POLICY,
    SAC: OFF_POLICY,
}

torch.set_num_threads(1)
# Workers then share one import of torch and SciPy, which takes seconds.
ENV_MODULES = [f"banditarium.envs.{place.partition(':')[0]}" for place in ENVIRONMENTS.values()]
multiprocessing.set_forkserver_preload(["stable_baselines3", *ENV_MODULES])


@pytest.mark.parametrize("vectorise", [DummyVecEnv, SubprocVecEnv])
def test_train_save_load_and_predict(vectorise, family, make, tmp_path):
    with closing(vectorise([partial(make, family)] * 2)) as envs:
        is_dict = isinstance(envs.observation_space, gym.spaces.Dict)
        is_discrete = isinstance(envs.action_space, gym.spaces.Discrete)
        for algorithm in (PPO, A2C, DQN if is_discrete else SAC):
            model = algorithm(
                "MultiInputPolicy" if is_dict else "MlpPolicy",
                envs,
                policy_kwargs={"net_arch": [4]},
                seed=0,
                **TINY[algorithm],
            )
            untrained = model.policy.parameters_to_vector()
            model.learn(16).save(tmp_path / "model.zip")
            loaded = algorithm.load(tmp_path / "model.zip")
            weights = loaded.policy.parameters_to_vector()
            assert np.isfinite(weights).all()
            assert (weights != untrained).any()

            env = make(family)
            obs, _ = env.reset(seed=0)
            for action in bt.play(make(family), SB3Agent(loaded, deterministic=True), 0).actions:
                assert action in env.action_space
                expected = model.predict(obs, deterministic=True)[0]
                np.testing.assert_allclose(action, expected, atol=1e-6)
                obs = env.step(action)[0]


def test_the_adapter_steps_like_a_dummy_vec_env():
    settings = {"n_arms": 3, "noise": 0, "horizon": 3}
    ours = SB3VecEnv(VectorArmStatistics(gym.make_vec("KArmedBandit-v0", 2, **settings)))
    theirs = DummyVecEnv([lambda: ArmStatistics(gym.make("KArmedBandit-v0", **settings))] * 2)
    for envs in (ours, theirs):
        envs.seed(5)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    for arms in np.array([[0, 1], [2, 1], [0, 0]]):
        step, expected = ours.step(arms), theirs.step(arms)
        np.testing.assert_equal(step[:3], expected[:3])
    np.testing.assert_equal(step[3], expected[3])
    assert ours.step(np.array([1, 1]))[0][:, :3].tolist() == [[0, 1 / 3, 0]] * 2


def test_the_adapter_serves_monitors_and_evaluation():
    bandits = gym.make_vec("KArmedBandit-v0", 3, means=[2, 2], noise=0, horizon=4)
    envs = VecMonitor(SB3VecEnv(bandits))
    assert evaluate_policy(A2C("MlpPolicy", envs), envs, n_eval_episodes=6) == (8, 0)
    assert envs.get_attr("task", indices=[0, 2]) == [bandits.task] * 2
    with pytest.raises(SettingError, match="all runs are one object"):
        envs.set_attr("label", "a", indices=0)


@pytest.mark.parametrize("env", [gym.make("KArmedBandit-v0"), gym.make_vec("ContinuousBandit-v0")])
def test_the_adapter_needs_the_native_environment(env):
    with pytest.raises(SettingError, match="make_vec_env"):
        SB3VecEnv(env)


def test_ppo_learns_to_explore():
    settings = {"n_arms": 2, "rewards": "bernoulli", "horizon": 20}
    bandits = VectorArmStatistics(gym.make_vec("KArmedBandit-v0", 128, **settings))
    model = PPO(
        "MlpPolicy",
        VecNormalize(SB3VecEnv(bandits)),
        n_steps=20,
        batch_size=640,
        n_epochs=3,
        learning_rate=5e-3,
        gae_lambda=0.3,
        seed=0,
    )
    agent = SB3Agent(model.learn(30_000), wrap=ArmStatistics)
    results = bt.compare("KArmedBandit-v0", agent, env_kwargs=settings, runs=150, jobs=1)
    # Ignoring the rewards costs half of the mean gap, 1/3, in each round.
    assert results.summary()["mean"].item() < 0.7 * 20 / 6
