"""Draw figures 2.2 to 2.6 of Sutton and Barto's Reinforcement Learning: An Introduction."""

import os

import matplotlib.pyplot as plt
import numpy as np

import banditarium as bt
from banditarium.agents import UCB, EpsilonGreedy, GradientBandit

RUNS = 20 if os.environ.get("BANDITARIUM_QUICK") else 2_000


def testbed(title, agents, **keywords):
    return bt.compare({title: ("KArmedBandit-v0", keywords)}, agents, runs=RUNS)


figure, panels = plt.subplots(3, 2, figsize=(12, 11), layout="constrained")
first, second, third, fourth, fifth, sixth = panels.flat

greedy = testbed("2.2: epsilon-greedy", bt.sweep(EpsilonGreedy, epsilon=[0.1, 0.01, 0]))
greedy.plot("reward", ax=first)
greedy.plot("optimal", ax=second)

starts = {
    "optimistic, greedy": EpsilonGreedy(0, initial=5, step_size=0.1),
    "realistic, epsilon-greedy": EpsilonGreedy(0.1, step_size=0.1),
}
testbed("2.3: optimistic start", starts).plot("optimal", ax=third)

testbed("2.4: upper confidence bounds", [UCB(c=2), EpsilonGreedy(0.1)]).plot("reward", ax=fourth)

gradients = bt.sweep(GradientBandit, step_size=[0.1, 0.4], baseline=[True, False])
raised = testbed("2.5: gradient bandit", gradients, means=lambda rng, k: rng.normal(4, 1, k))
raised.plot("optimal", ax=fifth)

study = [
    bt.sweep(EpsilonGreedy, epsilon=2.0 ** np.arange(-7, -1)),
    bt.sweep(GradientBandit, step_size=2.0 ** np.arange(-5, 3)),
    bt.sweep(UCB, c=2.0 ** np.arange(-4, 3)),
    bt.sweep(EpsilonGreedy, initial=2.0 ** np.arange(-2, 3), epsilon=0, step_size=0.1),
]
testbed("2.6: parameter study", study).plot("study", metric="mean_reward", ax=sixth)

figure.savefig("sutton_barto.png")
print("Saved sutton_barto.png")
