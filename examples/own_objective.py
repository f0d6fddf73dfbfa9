"""Tune a support vector machine with BOCA. Training on fewer digits is the cheap fidelity."""

import gymnasium as gym
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import banditarium as bt

images, labels = load_digits(return_X_y=True)


def accuracy(x, z):
    (penalty, gamma), rows = x, int(z[0])
    model = SVC(C=penalty, gamma=gamma).fit(images[:rows], labels[:rows])
    return model.score(images[1200:], labels[1200:])


problem = bt.Problem(
    accuracy,
    bounds=[bt.Range(1e-2, 1e3, log=True), bt.Range(1e-6, 1e-1, log=True)],
    fidelities=[bt.Range(100, 1200, integer=True)],
    cost=lambda z: (z[0] / 1200) ** 2,
    minimum=0,
)
env = gym.make("MultiFidelityBandit-v0", problem=problem, budget=8)
run = bt.play(env, bt.agents.BOCA(), seed=0)
penalty, gamma = run.info["best_point"]
print(f"{len(run.steps)} fits for the price of 8")
print(f"best accuracy {run.info['best_value']:.3f}, at C={penalty:.3g} and gamma={gamma:.3g}")
