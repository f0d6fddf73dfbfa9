"""Teach PPO to explore five Bernoulli arms, then compare it with classic rules on unseen arms."""

import os

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import banditarium as bt
from banditarium.wrappers import ArmStatistics, SB3Agent, SB3VecEnv, VectorArmStatistics

ENV_ID = "KArmedBandit-v0"
SETTINGS = {"n_arms": 5, "rewards": "bernoulli", "horizon": 100}
STEPS, RUNS = (1, 10) if os.environ.get("BANDITARIUM_QUICK") else (750_000, 500)


def train(seed: int) -> SB3Agent:
    torch.set_num_threads(1)  # More threads only slow so small a network down.
    # Every reset draws new arms, so the policy must learn how to find the best, not which it is.
    bandits = VectorArmStatistics(gym.make_vec(ENV_ID, 128, **SETTINGS))
    model = PPO(
        "MlpPolicy",
        VecNormalize(SB3VecEnv(bandits), gamma=0.95),
        n_steps=100,
        batch_size=1600,
        n_epochs=3,
        learning_rate=2e-3,
        gamma=0.95,
        gae_lambda=0.3,  # Rewards are noisy, so lean on the critic.
        ent_coef=0.03,  # Without this the policy settles on an arm too soon.
        policy_kwargs={"activation_fn": torch.nn.ReLU},
        seed=seed,
    )
    return SB3Agent(model.learn(STEPS), wrap=ArmStatistics)


if __name__ == "__main__":
    rules = [bt.agents.EpsilonGreedy(0.1), bt.agents.UCB(), bt.agents.ThompsonSampling()]
    print(bt.compare(ENV_ID, [train(seed=0), *rules], env_kwargs=SETTINGS, runs=RUNS, jobs=1))
