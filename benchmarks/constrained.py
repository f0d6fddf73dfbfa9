"""AutoGP beside Optuna's GP on the constrained problems, and how safe SafeOpt is.

Nothing was tuned on these problems. A round takes about five minutes, nearly all of them Optuna's.
With --out, the same command resumes.
"""

import argparse
import tempfile
from pathlib import Path

import timing  # isort: skip

import optuna

import banditarium as bt

PARTS = ["regret", "safe"]
OPTUNA_GP = bt.OptunaAgent(optuna.samplers.GPSampler)
# Each agent's runs in a round. Random search's mean is the unit of every score.
SHARES = [(bt.agents.AutoGP(), 4), (OPTUNA_GP, 1), (bt.agents.RandomAgent(), 15)]


def regrets(rounds, jobs, out):
    """The agents take turns on each problem, so that their times meet the same noise."""
    for agent, _ in SHARES:  # Imports and first calls are not timed.
        bt.play(bt.suite("constrained", horizon=12)[0].make(), agent, seed=0)
    for count in range(1, rounds + 1):
        for env in bt.suite("constrained"):
            for agent, share in SHARES:
                bt.compare(env, agent, runs=count * share, jobs=jobs, out=out, verify=False)
    results = bt.load(out)
    columns = ["env", "agent", "runs", "unscored", "mean", "median", "cpu_seconds"]
    timing.show("Simple regret after 100 evaluations", results.summary()[columns])
    timing.show("All problems", results.scores())


def safety(runs, jobs):
    for dim in (1, 2, 3):
        env = "ContinuousBandit-v0", {"problem": "safe-gp-sample", "dim": dim, "horizon": 200}
        table = bt.compare(env, bt.agents.SafeOpt(), runs=runs, jobs=jobs).to_frame(final=True)
        yield {"dim": dim, **table[["violations", "simple_regret", "cpu_seconds"]].mean()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=20, help="of SafeOpt in each dimension")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if "regret" in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            regrets(options.rounds, options.jobs, options.out or Path(scratch))
    if "safe" in options.parts:
        timing.show("SafeOpt, means over 200 evaluations", safety(options.runs, options.jobs))
