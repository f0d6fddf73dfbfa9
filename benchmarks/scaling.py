"""Wall-clock targets: two jobs, many runs, start-up, and the user's own BLAS threads."""

import os
import subprocess
import sys
import time

import banditarium as bt

DEFAULT_THREADS = dict(os.environ)

import timing  # noqa: E402

GP_RUN = """
import time, gymnasium as gym, banditarium as bt
env, agent = gym.make({!r}, **{!r}), bt.agents.{}()
times = []
for _ in range(4):
    started = time.perf_counter()
    bt.play(env, agent, seed=0)
    times.append(time.perf_counter() - started)
print(min(times))
"""


def wall_seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def comparison(runs, jobs):
    return wall_seconds(
        lambda: bt.compare("ContinuousBandit-v0", bt.agents.GPTS(), runs=runs, jobs=jobs)
    )


def jobs_and_runs():
    comparison(1, 1)
    runs = round(3 / (comparison(10, 1) / 10))
    few, many, shared = comparison(runs, 1), comparison(10 * runs, 1), comparison(10 * runs, 2)
    yield {
        "case": f"{runs} runs, then {10 * runs}",
        "before s": few,
        "after s": many,
        "ratio": many / few,
    }
    yield {
        "case": "two jobs, then one",
        "before s": shared,
        "after s": many,
        "ratio": many / shared,
    }
    alone, pooled = comparison(2, 1), comparison(2, 2)
    yield {
        "case": "2 runs: one job, then two",
        "before s": alone,
        "after s": pooled,
        "ratio": pooled / alone,
    }


def start_up():
    commands = {
        "import gymnasium": ["-c", "import gymnasium"],
        "import banditarium": ["-c", "import banditarium"],
        "banditarium --help": ["-m", "banditarium", "--help"],
    }
    rounds = [
        [
            wall_seconds(
                lambda c=c: subprocess.run([sys.executable, *c], capture_output=True, check=True)
            )
            for c in commands.values()
        ]
        for _ in range(9)
    ]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(commands, best, strict=True):
        yield {"command": name, "s": seconds, "ratio": seconds / best[0]}


def blas_threads():
    for env_id, keywords, agent in [
        ("ContinuousBandit-v0", {}, "GPUCB"),
        ("MultiFidelityBandit-v0", {}, "BOCA"),
        ("MultiWorkerBandit-v0", {"workers": 12}, "AsyTS"),
        ("AdversarialGameBandit-v0", {"n_arms": 300}, "GPMW"),
    ]:
        command = [sys.executable, "-c", GP_RUN.format(env_id, keywords, agent)]
        rounds = [
            [
                float(subprocess.check_output(command, env=env))
                for env in (DEFAULT_THREADS, os.environ)
            ]
            for _ in range(3)
        ]
        default, one = map(min, zip(*rounds, strict=True))
        yield {"agent": agent, "default s": default, "one thread s": one, "ratio": default / one}


if __name__ == "__main__":
    timing.show("Start-up", start_up())
    timing.show("BLAS threads", blas_threads())
    timing.show("compare", jobs_and_runs())
