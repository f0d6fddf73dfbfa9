"""GP-UCB, GPEI and AutoGP for 1,000 evaluations, beside release 0.1.0. It takes ten minutes.

Install that release in a folder of its own, and pass the folder:

    pip install --no-deps --target build/release "git+file://$PWD@be88d07"
    python benchmarks/long_runs.py build/release
"""

import argparse
import json
import os
import subprocess
import sys
import time

import timing  # isort: skip
import gymnasium as gym
import ioh
import numpy as np
import pandas as pd

import banditarium as bt

# Long runs were tuned on noisy Branin and Hartmann12, and on noiseless Hartmann6 and BBOB f9.
PROBLEMS = {
    "Branin": {"problem": "branin", "noise": 0.0},
    "Hartmann3, noisy": {"problem": "hartmann3"},
    "Hartmann6, noisy": {"problem": "hartmann6"},
    "CurrinExp-14": {"problem": "currin14", "noise": 0.0},
    "CurrinExp-14, noisy": {"problem": "currin14"},
}
BBOB = "BBOB f14, 10-D"
REGRETS = ["simple_regret", "cumulative_regret"]


def keywords(problem, seed):
    if problem != BBOB:
        return PROBLEMS[problem]
    function = ioh.get_problem(14, instance=6 + seed, dimension=10)  # The release has no BBOB.
    return {
        "problem": bt.Problem(lambda x: -function(x), [(-5, 5)] * 10, maximum=-function.optimum.y)
    }


def play(problem, agent, seed, horizon=1_000):
    env = gym.make("ContinuousBandit-v0", horizon=horizon, **keywords(problem, seed))
    started = time.process_time()
    run = bt.play(env, getattr(bt.agents, agent)(), seed)
    return {
        "seconds": time.process_time() - started,
        "points": len(np.unique(run.actions, axis=0)),
        **{name: run.info[name] for name in REGRETS},
    }


def serve():
    """In the release's process: a run for each line."""
    for line in sys.stdin:
        print(json.dumps(play(*json.loads(line))), flush=True)


def in_turns(release, runs):
    command, environment = (
        [sys.executable, __file__, "--serve"],
        os.environ | {"PYTHONPATH": release},
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as process:

        def play_release(*job):
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        for player in (play, play_release):  # Imports and first calls are not timed.
            player(BBOB, "GPEI", 0, 20)
        for seed in range(runs):
            for problem in [*PROBLEMS, BBOB]:
                for agent, version, player in [
                    ("GPUCB", "0.1.0", play_release),
                    ("GPUCB", "now", play),
                    ("AutoGP", "now", play),
                    ("GPEI", "now", play),
                    ("GPEI", "0.1.0", play_release),
                ]:
                    row = {"problem": problem, "agent": agent, "version": version}
                    row |= player(problem, agent, seed)
                    print(json.dumps(row), file=sys.stderr, flush=True)
                    yield row


def summary(rows):
    groups = pd.DataFrame(rows).groupby(["problem", "agent", "version"])
    columns = {"seconds": "mean", "points": "min"} | dict.fromkeys(REGRETS, "median")
    table = groups.agg(columns)
    before = table["seconds"].unstack()["0.1.0"]
    return table.assign(faster=before / table["seconds"]).reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", nargs="?")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve()
    elif options.release:
        timing.show("Mean times, median regrets", summary(in_turns(options.release, options.runs)))
    else:
        parser.error("name the release's folder")
