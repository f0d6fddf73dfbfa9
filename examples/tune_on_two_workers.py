"""Two real workers tune a scikit-learn network, with epochs as the fidelity.

The data is scikit-learn's digits, or CIFAR-10 if --cifar names the folder of its binary files.
"""

import argparse
import os
import warnings
from functools import partial

from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import banditarium as bt
from banditarium.envs.problems.cifar import read_cifar10

QUICK = bool(os.environ.get("BANDITARIUM_QUICK"))
SPACE = {
    "solver": bt.Choice(["adam", "sgd"]),
    "activation": bt.Choice(["relu", "tanh", "logistic"]),
    "rate": bt.Range(1e-5, 1, log=True),
    "penalty": bt.Range(1e-6, 10, log=True),
    "width": bt.Range(8, 128, integer=True, log=True),
    "batch": bt.Choice([32, 64, 128, 256], ordered=True),
}
LOADED = {}  # Once in each worker, so that a fit costs its epochs and nothing more.


def load(cifar_folder):
    images, labels = read_cifar10(cifar_folder) if cifar_folder else load_digits(return_X_y=True)
    pixels = images.reshape(len(images), -1).astype("float32") / images.max()
    return train_test_split(pixels, labels, stratify=labels, random_state=0)


def validation_loss(cifar_folder, solver, activation, rate, penalty, width, batch, epochs):
    if cifar_folder not in LOADED:
        LOADED[cifar_folder] = load(cifar_folder)
    train, test, train_labels, test_labels = LOADED[cifar_folder]
    model = MLPClassifier(
        (width,),
        activation=activation,
        solver=solver,
        learning_rate_init=rate,
        alpha=penalty,
        batch_size=batch,
        max_iter=epochs,
        n_iter_no_change=epochs,  # No early stop, so that the cost is what we say.
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(train, train_labels)
    return log_loss(test_labels, model.predict_proba(test))


def tuning_problem(cifar_folder=None):
    return bt.Problem(
        partial(validation_loss, cifar_folder),
        SPACE,
        fidelities={"epochs": bt.Range(1, 27, integer=True, log=True)},
        cost=lambda epochs: epochs,
        minimize=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", metavar="FOLDER")
    parser.add_argument("--evaluations", type=int, default=4 if QUICK else 30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    problem = tuning_problem(options.cifar)
    agents = [bt.agents.AutoGP(), bt.agents.ASHA(), bt.agents.RandomAgent()]
    for agent in agents[: 1 if QUICK else None]:
        run = bt.optimize(problem, options.evaluations, agent=agent, workers=2, seed=options.seed)
        print(f"{agent!r}: {len(run.evaluations)} fits for the price of {options.evaluations}")
        print(f"  loss {run.info['best_value']:.4f}, at {run.info['best_point']}")
        run.plot().savefig(f"{agent!r}-best.png")
        run.plot("parameters").savefig(f"{agent!r}-parameters.png")
