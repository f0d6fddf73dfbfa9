"""Train PPO on the multi-fidelity bandit, then compare it with other agents on unseen instances."""

import os

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import banditarium as bt
from banditarium.wrappers import DiscreteFidelity, History, SB3Agent

ENV_ID = "MultiFidelityBandit-v0"
SETTINGS = {"randomize": True}  # The optimum moves at each reset, so it cannot be memorised.
STEPS, RUNS = (1, 2) if os.environ.get("BANDITARIUM_QUICK") else (75_000, 50)


def wrap(env: gym.Env) -> gym.Env:
    return History(DiscreteFidelity(env), n=4)


def train(seed: int) -> SB3Agent:
    torch.set_num_threads(1)  # More threads only slow so small a network down.
    bandits = make_vec_env(lambda: wrap(gym.make(ENV_ID, **SETTINGS)), n_envs=32)
    model = PPO(
        "MlpPolicy",
        VecNormalize(bandits),
        n_steps=64,
        batch_size=256,
        learning_rate=1e-3,
        gamma=0.9,
        gae_lambda=0.8,
        policy_kwargs={"log_std_init": -0.5},  # Wider draws are mostly clipped to the box's faces.
        seed=seed,
    )
    return SB3Agent(model.learn(STEPS), wrap=wrap)


if __name__ == "__main__":
    agents = [train(seed=0), bt.agents.RandomAgent(), bt.agents.GPUCB()]
    results = bt.compare(ENV_ID, agents, env_kwargs=SETTINGS, runs=RUNS, jobs=1)
    for metric in ("total_reward", "simple_regret"):  # PPO is trained for the first alone.
        print(results.summary(metric)[["agent", "metric", "mean"]].to_string(index=False))
