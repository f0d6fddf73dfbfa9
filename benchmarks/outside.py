"""Our agents beside PyBADS, lq-CMA-ES and Optuna on other people's problems, in 100 evaluations.

By default it plays the half on which nothing was tuned: the even BBOB functions, on instances other
than 1 to 5, and every second table of each collection. Optuna's GP takes about an hour of it. With
--out, the same command resumes, and saves a plot of each suite.
"""

import argparse
import tempfile
from pathlib import Path

import timing  # isort: skip
from outside_rivals import LqCMAES, OptunaGP, OptunaTPE, PyBADS

import banditarium as bt

SUITES = ["bbob-2d", "bbob-5d", "bbob-10d", "tables"]


def problems(name, half, evaluations=100):
    """`half` is 0 for the problems that the defaults were tuned on, and 1 for the others."""
    if name == "tables":
        parts = ("hpolib", "hpobench", "nasbench201")
        return [bt.suite(part, horizon=evaluations)[half::2] for part in parts]
    return bt.suite("bbob", dim=int(name[5:-1]), horizon=evaluations)[half::2]


def contestants(name, groups, runs):
    agents = bt.agents
    if "ours" in groups:
        yield [agents.AutoGP()], runs
    if "textbook" in groups:
        yield [agents.GPUCB(), agents.GPTS(), agents.GPEI()], runs
    if "peers" in groups:
        # The other two know no categories.
        yield [OptunaTPE()] + [PyBADS(), LqCMAES()] * (name != "tables"), runs
    if "optuna-gp" in groups:
        yield [OptunaGP()], max(runs // 2, 1)  # It is slow.
    yield [agents.RandomAgent()], 10 * runs  # Its mean is the unit of every score.


def scores(name, options, out):
    envs = problems(name, int(not options.tuning_half), options.evaluations)
    for agents, runs in contestants(name, options.agents, options.runs):
        bt.compare(envs, agents, runs=runs, jobs=options.jobs, out=out / name)
    results = bt.load(out / name)
    if options.out:
        results.plot("targets").savefig(out / f"{name}.png", dpi=110)
    return results.scores()


def cpu_times(runs=2):
    """Everyone plays each run in turn, so that all meet the same noise."""
    agents = [bt.agents.AutoGP(), PyBADS(), LqCMAES(), OptunaGP(), OptunaTPE()]
    envs = [entry.make() for entry in problems("bbob-5d", half=1)]
    for agent in agents:  # Imports and first calls are not timed.
        bt.play(envs[0], agent, seed=runs)
    rounds = [
        [bt.play(env, agent, seed).cpu_seconds for agent in agents]
        for env in envs
        for seed in range(runs)
    ]
    means = [sum(times) / len(rounds) for times in zip(*rounds, strict=True)]
    for agent, seconds in zip(agents, means, strict=True):
        yield {"agent": repr(agent), "CPU s a run": seconds, "x AutoGP": seconds / means[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    groups = ["ours", "textbook", "peers", "optuna-gp"]
    parser.add_argument("--suites", nargs="*", choices=SUITES, default=SUITES)
    parser.add_argument("--agents", nargs="*", choices=groups, default=groups)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--evaluations", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--tuning-half", action="store_true")
    parser.add_argument("--time", action="store_true", help="CPU times in 5 dimensions instead")
    options = parser.parse_args()
    if options.time:
        timing.show("BBOB in 5 dimensions", cpu_times())
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for name in options.suites:
                timing.show(name, scores(name, options, options.out or Path(scratch)))
