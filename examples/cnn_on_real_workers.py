"""Four real workers tune the six filter counts of a CNN: asyTS, synTS and random search.

The data is scikit-learn's digits, or CIFAR-10 if --cifar names the folder of its binary files.
"""

import argparse
import os
from functools import partial

import gymnasium as gym
import numpy as np

import banditarium as bt
from banditarium.envs.problems.cifar import read_cifar10

QUICK = bool(os.environ.get("BANDITARIUM_QUICK"))


def load(cifar_folder):
    if cifar_folder is not None:
        images, labels = read_cifar10(cifar_folder)
        return images / np.float32(255), labels
    from sklearn.datasets import load_digits

    digits = load_digits()
    return (digits.images[:, None] / 16).astype(np.float32), digits.target


def validation_accuracy(cifar_folder, epochs, filter_counts):
    import torch
    from torch import nn

    images, labels = load(cifar_folder)
    images, labels = torch.tensor(images), torch.tensor(labels).long()
    layers, width = [], images.shape[1]
    for depth, filters in enumerate(map(int, filter_counts)):
        layers += [nn.Conv2d(width, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU()]
        layers += [nn.MaxPool2d(2)] * (depth % 2)
        width = filters
    network = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3)
    split = len(images) * 4 // 5
    for _ in range(epochs):
        for batch in torch.randperm(split).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimiser.step()
    network.eval()
    with torch.no_grad():
        guesses = torch.cat([network(part).argmax(1) for part in images[split:].split(256)])
    return (guesses == labels[split:]).float().mean().item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", metavar="FOLDER")
    parser.add_argument("--epochs", type=int, default=0 if QUICK else 1)
    parser.add_argument("--seconds", type=float, default=6 if QUICK else 150, help="for each agent")
    options = parser.parse_args()

    objective = partial(validation_accuracy, options.cifar, options.epochs)
    problem = bt.Problem(objective, [bt.Range(32, 256, integer=True)] * 6, minimum=0)
    contestants = [
        (bt.agents.AsyTS(), False),
        (bt.agents.SynTS(), True),
        (bt.agents.RandomAgent(), False),
    ]
    for agent, synchronous in contestants[: 1 if QUICK else 3]:
        with gym.make(
            "MultiWorkerBandit-v0",
            problem=problem,
            workers=1 if QUICK else 4,
            synchronous=synchronous,
            executor="processes",
            time_budget=options.seconds,
        ) as env:
            info = bt.play(env, agent, seed=0).info
        filters = info["best_point"].astype(int).tolist()
        print(f"{agent!r} trained {info['completed']} networks")
        print(f"  best accuracy {info['best_value']:.3f}, with filters {filters}")
