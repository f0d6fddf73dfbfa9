"""Animate what GP-UCB believes as it searches a function of one variable."""

import os

import gymnasium as gym

import banditarium as bt

horizon = 3 if os.environ.get("BANDITARIUM_QUICK") else 16
env = gym.make("ContinuousBandit-v0", problem="gp-sample", dim=1, noise=0.15, horizon=horizon)
bt.animate(env, bt.agents.GPUCB(beta=6), "belief.gif", seed=5, fps=1.5)
print("Saved belief.gif")
