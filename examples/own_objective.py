"""Tune a support vector machine with BOCA. Training on fewer digits is the cheap fidelity."""

import gymnasium as gym
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import banditarium as bt

images, labels = load_digits(return_X_y=True)


def accuracy(penalty, gamma, rows):
    model = SVC(C=penalty, gamma=gamma).fit(images[:rows], labels[:rows])
    return model.score(images[1200:], labels[1200:])


problem = bt.Problem(
    accuracy,
    bounds={"penalty": bt.Range(1e-2, 1e3, log=True), "gamma": bt.Range(1e-6, 1e-1, log=True)},
    fidelities={"rows": bt.Range(100, 1200, integer=True)},
    cost=lambda rows: (rows / 1200) ** 2,
    minimum=0,
)
env = gym.make("MultiFidelityBandit-v0", problem=problem, budget=8)
run = bt.play(env, bt.agents.BOCA(), seed=0)
print(f"{len(run.steps)} fits for the price of 8")
print(f"best accuracy {run.info['best_value']:.3f}, at {run.info['best_point']}")
