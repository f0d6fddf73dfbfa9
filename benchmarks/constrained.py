"""AutoGP beside Optuna's GP and TPE on the constrained problems, and how safe SafeOpt is.

Nothing was tuned on these problems. Optuna's GP takes about 15 minutes. With --out, the same
command resumes.
"""

import argparse
import tempfile
from pathlib import Path

import timing  # isort: skip

import optuna

import banditarium as bt

PARTS = ["ours", "optuna", "time", "safe"]
SLOW_RUNS = 5  # For Optuna's GP.
OPTUNA_GP = bt.OptunaAgent(optuna.samplers.GPSampler)


def contestants(parts, runs):
    if "ours" in parts:
        yield [bt.agents.AutoGP(), bt.agents.GPEI()], runs
    if "optuna" in parts:
        yield [OPTUNA_GP], min(runs, SLOW_RUNS)
        yield [bt.OptunaAgent(optuna.samplers.TPESampler)], min(runs, SLOW_RUNS)
    yield [bt.agents.RandomAgent()], 5 * runs  # Its mean is the unit of every score.


def regrets(options, out):
    for agents, runs in contestants(options.parts, options.runs):
        envs = bt.suite("constrained")
        bt.compare(envs, agents, runs=runs, jobs=options.jobs, out=out, verify=False)
    results = bt.load(out)
    columns = ["env", "agent", "runs", "unscored", "mean", "median", "cpu_seconds"]
    timing.show("Simple regret after 100 evaluations", results.summary()[columns])
    timing.show("All problems", results.scores())


def cpu_times():
    """The two play each problem in turn, so that both meet the same noise."""
    agents = bt.agents.AutoGP(), OPTUNA_GP
    for agent in agents:  # Imports and first calls are not timed.
        bt.play(bt.suite("constrained", horizon=12)[0].make(), agent, seed=0)
    for entry in bt.suite("constrained")[:4]:
        ours, theirs = (bt.play(entry.make(), agent, seed=0).cpu_seconds for agent in agents)
        yield {"env": entry.label, "AutoGP": ours, "Optuna's GP": theirs, "x": theirs / ours}


def safety(runs, jobs):
    agents = [bt.agents.SafeOpt(), bt.agents.GPEI()]
    for dim in (1, 2, 3):
        keywords = {"problem": "safe-gp-sample", "dim": dim, "horizon": 200}
        results = bt.compare(
            "ContinuousBandit-v0", agents, env_kwargs=keywords, runs=runs, jobs=jobs
        )
        table = results.to_frame(final=True).groupby("agent")
        for agent, row in table[["violations", "simple_regret", "cpu_seconds"]].mean().iterrows():
            yield {"dim": dim, "agent": agent, **row}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if {"ours", "optuna"} & set(options.parts):
        with tempfile.TemporaryDirectory() as scratch:
            regrets(options, options.out or Path(scratch))
    if "time" in options.parts:
        timing.show("CPU s a run", cpu_times())
    if "safe" in options.parts:
        timing.show("Means over runs of 200 evaluations", safety(2 * options.runs, options.jobs))
