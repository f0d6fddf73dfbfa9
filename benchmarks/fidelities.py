"""What cheap fidelities gain, and what misleading ones lose.

The defaults were tuned on other problems, but also on the Hartmanns and Borehole with other seeds,
and on misleading hills in three dimensions. The learning curves take about half an hour.
"""

import argparse
import math
import runpy
from functools import partial
from itertools import islice
from pathlib import Path

import timing  # isort: skip
import gymnasium as gym
import numpy as np
import optuna
from held_out import HELD_OUT
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import banditarium as bt
from banditarium.agents import ASHA, BOCA, GPUCB, AsyTS, AutoGP

BUDGET, EPOCHS = 30, 27
# A polished hill's regret spans powers of ten. Over 40 runs, an agent's median is half or twice its
# own on other seeds one time in eight.
HILL_RUNS_FACTOR = 5


def median_regret(env, agent, runs):
    return np.median([bt.play(env, agent, seed).info["simple_regret"] for seed in range(runs)])


def on_workers(runs):
    problems = {name: name for name in ("hartmann3", "hartmann6", "borehole")}
    problems["supernovae"] = gym.make("SupernovaBandit-v0", data="davis2007").unwrapped.problem
    for time in (5, 30):
        for name, problem in problems.items():
            keywords = {"problem": problem, "workers": 8, "time_budget": time}
            env = gym.make("MultiFidelityWorkerBandit-v0", **keywords)
            row = {repr(a): median_regret(env, a, runs) for a in (AutoGP(), ASHA(), AsyTS())}
            yield {"problem": name, "time": time, **row}


def hill(x):
    return math.exp(-8 * np.sum((x - 0.7) ** 2))


def misleading(cheap):
    def function(x, z):
        return hill(x) if z[0] == 1 else cheap(x)

    cost = partial(quadratic_cost, 0.05)
    return bt.Problem(function, [(0, 1)] * 2, fidelities=[(0, 1)], cost=cost, maximum=1), 0.05


def slightly_biased(name, bias):
    plain, noise = HELD_OUT[name]

    def function(x, z):
        return plain.function(x) + bias * (1 - z[0]) * math.sin(x.sum() / 2)

    keywords = {"cost": partial(quadratic_cost, 0.01), "maximum": plain.maximum}
    return bt.Problem(function, plain.bounds.ranges, fidelities=[(0, 1)], **keywords), noise


def quadratic_cost(least, z):
    return least + (1 - least) * z[0] ** 2


def against_the_target_alone(runs):
    problems = {
        "mirrored": misleading(lambda x: hill(1 - x)),
        "negated": misleading(lambda x: -hill(x)),
        "flat": misleading(lambda x: 0.0),
        "scrambled": misleading(lambda x: math.sin(1e5 * x[0])),
        "styblinski4": slightly_biased("styblinski4", 3.0),
        "griewank3": slightly_biased("griewank3", 0.05),
    }
    for name, (problem, usual_noise) in problems.items():
        for noise in (0.0, usual_noise):
            both = gym.make("MultiFidelityBandit-v0", problem=problem, noise=noise, budget=BUDGET)
            alone = gym.make("ContinuousBandit-v0", problem=problem, noise=noise, horizon=BUDGET)
            count = runs if noise or name in HELD_OUT else HILL_RUNS_FACTOR * runs
            yield {
                "problem": name,
                "noise": noise,
                "AutoGP": median_regret(both, AutoGP(), count),
                "AutoGP alone": median_regret(alone, AutoGP(), count),
                "BOCA": median_regret(both, BOCA(), count),
                "GPUCB": median_regret(alone, GPUCB(), count),
            }


def learning_curve(data, width, rate, penalty, batch, **choices):
    train, test, train_labels, test_labels = data
    keywords = {"learning_rate_init": rate, "alpha": penalty, "batch_size": batch}
    model = MLPClassifier((width,), random_state=np.random.RandomState(0), **keywords, **choices)
    while True:
        model.partial_fit(train, train_labels, classes=range(10))
        yield log_loss(test_labels, model.predict_proba(test))


def with_hyperband(data, space, seed):
    """The least loss of a whole training. A trial pays only for the epochs that it runs."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pruner = optuna.pruners.HyperbandPruner(min_resource=1, max_resource=EPOCHS)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    study = optuna.create_study(study_name=str(seed), sampler=sampler, pruner=pruner)
    best, spent = math.inf, 0
    while spent < BUDGET * EPOCHS:
        trial = study.ask()
        point = {name: drawn(trial, name, entry) for name, entry in space.items()}
        for epoch, loss in enumerate(learning_curve(data, **point), 1):
            spent += 1
            trial.report(loss, epoch)
            if epoch == EPOCHS:
                study.tell(trial, loss)
                best = min(best, loss)
                break
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                break
    return best


def drawn(trial, name, entry):
    if isinstance(entry, bt.Choice):
        return trial.suggest_categorical(name, entry.options)
    suggest = trial.suggest_int if entry.integer else trial.suggest_float
    return suggest(name, entry.low, entry.high, log=entry.log)


def on_learning_curves(runs):
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/tune_on_two_workers.py"))
    data, space = example["load"](None), example["SPACE"]

    def loss(epochs, **point):
        return next(islice(learning_curve(data, **point), epochs - 1, None))

    epochs = {"epochs": bt.Range(1, EPOCHS, integer=True, log=True)}
    problem = bt.Problem(loss, space, fidelities=epochs, cost=lambda epochs: epochs, minimize=True)

    def ours(kind, seed):
        return bt.optimize(problem, BUDGET, agent=kind(), seed=seed).info["best_value"]

    contestants = {
        "AutoGP": partial(ours, AutoGP),
        "ASHA": partial(ours, ASHA),
        "TPE with Hyperband": partial(with_hyperband, data, space),
    }
    for name, search in contestants.items():
        losses = [search(seed) for seed in range(runs)]
        error = np.std(losses, ddof=1) / math.sqrt(runs)
        yield {"agent": name, "median": np.median(losses), "mean": np.mean(losses), "s.e.": error}


PARTS = {
    "workers": ("Median simple regret on 8 workers", on_workers, 20),
    "alone": ("Median simple regret, and at the target alone", against_the_target_alone, 40),
    "curves": ("Validation loss of a network on digits", on_learning_curves, 12),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int)
    options = parser.parse_args()
    for part in options.parts:
        title, rows, runs = PARTS[part]
        timing.show(title, rows(options.runs or runs))
