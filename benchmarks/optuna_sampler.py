"""OptunaSampler: its time beside GPSampler's, and its score on the tables beside AutoGP's own."""

import argparse
from functools import partial

import timing  # isort: skip

import optuna
from outside import problems

import banditarium as bt
from banditarium.envs.problems.named import NAMED

TRIALS = 100


def hartmann6(trial):
    problem = NAMED["hartmann6"][0]
    return -problem.evaluate([trial.suggest_float(f"x{axis}", 0, 1) for axis in range(6)])


def mixed(trial):
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    layers, dropout = trial.suggest_int("layers", 1, 8), trial.suggest_float("dropout", 0, 0.8)
    kind = trial.suggest_categorical("kind", ["relu", "tanh", "elu"])
    return (rate**0.2 - 0.25) ** 2 * 30 + abs(layers - 3) / 4 + (dropout - 0.3) ** 2 + len(kind)


def study(sampler, objective, seed, trials=TRIALS):
    optuna.create_study(sampler=sampler(seed=seed)).optimize(objective, n_trials=trials)


def times(runs):
    """Whole studies in memory, Optuna's own work included. The samplers take turns."""
    samplers = bt.OptunaSampler, optuna.samplers.GPSampler
    for objective in (hartmann6, mixed):
        for sampler in samplers:  # Imports and first calls are not timed.
            study(sampler, objective, runs, trials=12)
        rounds = [
            [timing.cpu_seconds(partial(study, sampler, objective, seed)) for sampler in samplers]
            for seed in range(runs)
        ]
        ours, theirs = (sum(seconds) / runs for seconds in zip(*rounds, strict=True))
        yield {
            "objective": objective.__name__,
            "ours": ours,
            "GPSampler": theirs,
            "x": theirs / ours,
        }


def scores(runs, jobs):
    """`OptunaAgent` runs the study, so that both meet the same tables, noise and score."""
    envs, own = problems("tables", half=1), bt.agents.AutoGP()
    agents = {"AutoGP": own, "through Optuna": bt.OptunaAgent(bt.OptunaSampler)}
    return bt.compare(envs, [agents, bt.agents.RandomAgent()], runs=runs, jobs=jobs).scores()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=["time", "score"], default=["time", "score"])
    parser.add_argument(
        "--runs", type=int, default=30, help="on each table; a tenth as many are timed"
    )
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if "time" in options.parts:
        timing.show(f"CPU s for {TRIALS} trials", times(max(options.runs // 10, 1)))
    if "score" in options.parts:
        timing.show("tables", scores(options.runs, options.jobs))
