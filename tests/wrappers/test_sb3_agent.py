import copy
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import banditarium as bt
from banditarium.errors import AgentError, DataError, SettingError, TaskError
from banditarium.experiments.storage.settings import agent_digests
from banditarium.wrappers import (
    ArmStatistics,
    DelayedFeedback,
    DiscreteFidelity,
    History,
    SB3Agent,
)

torch.set_num_threads(1)


def trained(env, **normalize):
    is_dict = isinstance(env.observation_space, gym.spaces.Dict)
    envs = VecNormalize(DummyVecEnv([lambda: env]), **normalize)
    policy = "MultiInputPolicy" if is_dict else "MlpPolicy"
    model = PPO(policy, envs, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16)
    with torch.no_grad():  # So that the action depends plainly on the observation.
        model.policy.action_net.weight *= 100
    return model


def fixed_head(env, bias, **keywords):
    policy = (
        "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    model = PPO(policy, env, **keywords)
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias.copy_(torch.tensor(bias))
    return model


@pytest.mark.parametrize(
    ("family", "wrap", "normalize"),
    [
        ("arms", ArmStatistics, {"clip_obs": 0.5}),
        ("arms", lambda env: History(DelayedFeedback(env, 2)), {}),
        ("fidelity", lambda env: History(DiscreteFidelity(env)), {}),
        ("fidelity", DiscreteFidelity, {"norm_obs_keys": ["value"]}),
        ("workers", gym.wrappers.FlattenObservation, {"norm_obs": False}),
    ],
)
def test_it_plays_the_bare_environment_as_the_model_plays_the_wrapped(
    family, wrap, normalize, make
):
    env = wrap(make(family))
    model = trained(env, **normalize)
    (obs, _), rewards, done = env.reset(seed=3), [], False
    while not done:
        action, _ = model.predict(model.get_env().normalize_obs(obs), deterministic=True)
        obs, reward, done, _, info = env.step(action)
        rewards.append(reward)
    run = bt.play(make(family), SB3Agent(model, wrap=wrap, deterministic=True), seed=3)
    assert run.total_reward == pytest.approx(sum(rewards), rel=1e-4)
    assert run.info["cumulative_regret"] == pytest.approx(info["cumulative_regret"], rel=1e-4)


def test_arms_are_drawn_with_the_policys_probabilities(make):
    agent = SB3Agent(fixed_head(make("arms"), np.log([0.1, 0.3, 0.6])))
    arms = bt.play(make("arms", horizon=2000), agent, seed=0).actions
    assert np.bincount(arms) / 2000 == pytest.approx([0.1, 0.3, 0.6], abs=0.04)


def test_points_are_drawn_with_the_policys_spread_and_clipped(make):
    model = fixed_head(make("continuous"), [0.2, -0.4, 5], policy_kwargs={"log_std_init": -2})
    points = np.array(bt.play(make("continuous", horizon=1000), SB3Agent(model), seed=0).actions)
    assert points.mean(axis=0) == pytest.approx([0.2, -0.4, 1], abs=0.02)
    assert points.std(axis=0) == pytest.approx([np.exp(-2), np.exp(-2), 0], abs=0.02)


@pytest.mark.parametrize(("algorithm", "keywords"), [(PPO, {}), (SAC, {"buffer_size": 1})])
def test_the_seed_alone_decides_and_torchs_state_is_left_alone(algorithm, keywords, make):
    model = algorithm("MultiInputPolicy", make("continuous"), **keywords)
    state = torch.get_rng_state()
    agent = SB3Agent(model)
    first, other = (bt.play(make("continuous"), agent, seed).actions for seed in (0, 1))
    assert torch.equal(torch.get_rng_state(), state)
    torch.rand(1)
    np.testing.assert_equal(bt.play(make("continuous"), agent, 0).actions, first)
    assert not np.array_equal(first, other)


def test_further_training_changes_new_agents_only(make):
    model = trained(ArmStatistics(make("arms")))
    agent = SB3Agent(model, wrap=ArmStatistics)
    before = agent_digests(agent)
    model.learn(16)
    assert agent_digests(agent) == agent_digests(copy.deepcopy(agent)) == before
    assert agent_digests(SB3Agent(model, wrap=ArmStatistics)) != before


def test_saving_and_loading_keep_the_settings(make, tmp_path):
    model = SAC("MultiInputPolicy", make("workers"), buffer_size=8).learn(4)
    before = agent_digests(SB3Agent(model))
    model.save(tmp_path / "model.zip")
    assert agent_digests(SB3Agent(SAC.load(tmp_path / "model.zip"))) == before


RESUME = """
import banditarium as bt
from stable_baselines3 import PPO
from banditarium.wrappers import ArmStatistics, SB3Agent

agent = SB3Agent(PPO.load("model.zip"), wrap=ArmStatistics, normalize="statistics.pkl")
settings = {"n_arms": 3, "horizon": 6}
bt.compare("KArmedBandit-v0", agent, env_kwargs=settings, runs=6, jobs=2, out="out")
"""


def test_another_process_resumes_a_comparison_from_the_saved_model(make, tmp_path):
    model = trained(ArmStatistics(make("arms")))
    model.save(tmp_path / "model.zip")
    model.get_env().save(tmp_path / "statistics.pkl")

    def compare(**keywords):
        agent, settings = SB3Agent(model, wrap=ArmStatistics), {"n_arms": 3, "horizon": 6}
        return bt.compare("KArmedBandit-v0", agent, env_kwargs=settings, jobs=1, **keywords)

    compare(runs=2, out=tmp_path / "out")
    subprocess.run([sys.executable, "-c", RESUME], cwd=tmp_path, check=True)
    assert bt.load(tmp_path / "out").to_frame().equals(compare(runs=6).to_frame())


def test_a_forgotten_wrapper_is_named(make):
    agent = SB3Agent(PPO("MlpPolicy", ArmStatistics(make("arms"))))
    with pytest.raises(TaskError, match=r"as wrap=.* observation_space is Discrete\(1\)"):
        bt.play(make("arms"), agent)


def test_a_wrapper_that_changes_actions_unseen_is_refused(make):
    class NextArm(gym.Wrapper):
        def step(self, action):
            return self.env.step((action + 1) % 3)

    with pytest.raises(AgentError, match=r"must be a gymnasium\.ActionWrapper"):
        bt.play(make("arms"), SB3Agent(PPO("MlpPolicy", make("arms")), wrap=NextArm))


def test_bad_arguments_are_refused(make, tmp_path):
    model = PPO("MlpPolicy", make("arms"))
    with pytest.raises(SettingError, match="model must be"):
        SB3Agent("model.zip")
    with pytest.raises(SettingError, match="wrap must be"):
        SB3Agent(model, wrap=ArmStatistics(make("arms")))
    with pytest.raises(SettingError, match="wrap's result must be"):
        bt.play(make("arms"), SB3Agent(model, wrap=lambda env: make("arms")))
    with pytest.raises(SettingError, match="normalize must be"):
        SB3Agent(model, normalize=True)
    with pytest.raises(DataError, match=r"missing\.pkl"):
        SB3Agent(model, normalize=tmp_path / "missing.pkl")


def reloaded(algorithm, env, folder, **normalize):
    envs = DummyVecEnv([lambda: env])
    envs = VecNormalize(envs, **normalize) if normalize else envs
    policy = (
        "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    small = {"n_steps": 4, "batch_size": 4} if algorithm is PPO else {"buffer_size": 8}
    algorithm(policy, envs, seed=0, device="cpu", **small).learn(4).save(folder / "model.zip")
    if normalize:
        envs.save(folder / "statistics.pkl")
    return algorithm.load(folder / "model.zip", device="cpu")


def in_float32(env):
    space = gym.spaces.Box(0, 1, (3,), np.float32)
    return gym.wrappers.TransformObservation(
        ArmStatistics(env), lambda obs: obs[:3].astype(np.float32), space
    )


@pytest.mark.parametrize(
    ("algorithm", "family", "wrap"),
    [
        (PPO, "arms", ArmStatistics),
        (PPO, "arms", in_float32),
        (DQN, "arms", ArmStatistics),
        (DQN, "arms", in_float32),
        (SAC, "continuous", None),
    ],
)
def test_a_loaded_model_that_saw_scaled_observations_needs_their_statistics(
    algorithm, family, wrap, make, home
):
    env, keys = (wrap(make(family)), None) if wrap else (make(family), ["value"])
    model = reloaded(algorithm, env, home, norm_obs_keys=keys)
    with pytest.raises(SettingError, match=r"trained under VecNormalize.*normalize="):
        SB3Agent(model, wrap=wrap)
    for normalize in ("~/statistics.pkl", False):
        agent = SB3Agent(model, wrap=wrap, normalize=normalize)
        assert len(bt.play(make(family), agent, seed=0).actions) == 6


@pytest.mark.parametrize("normalize", [{}, {"norm_obs": False}])
@pytest.mark.parametrize(
    ("algorithm", "wrap"), [(PPO, ArmStatistics), (DQN, ArmStatistics), (DQN, in_float32)]
)
def test_a_loaded_model_that_saw_plain_observations_plays(
    algorithm, wrap, normalize, make, tmp_path
):
    model = reloaded(algorithm, wrap(make("arms")), tmp_path, **normalize)
    assert len(bt.play(make("arms"), SB3Agent(model, wrap=wrap), seed=0).actions) == 6


@pytest.mark.parametrize("normalize", [{}, {"norm_obs": True}])
def test_an_off_policy_model_loaded_with_an_environment_warns(normalize, make, tmp_path):
    reloaded(DQN, env := ArmStatistics(make("arms")), tmp_path, **normalize)
    model = DQN.load(tmp_path / "model.zip", env=env)
    with pytest.warns(UserWarning, match="Load it without env="):
        SB3Agent(model, wrap=ArmStatistics)
    SB3Agent(model, wrap=ArmStatistics, normalize=False)
