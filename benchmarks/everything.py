"""Every environment and agent through every interface, at its usual size and at ten times that.

Each row gives CPU time, the growth of peak memory, and the ratio to a stated bare baseline. The
problems, sizes and seeds are not those on which anything was tuned.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import timing  # isort: skip

import bare
import gymnasium as gym
import numpy as np
import optuna
import psutil
from grading import grading_cost
from held_out import HELD_OUT

import banditarium as bt
from banditarium.envs.parallel import ParallelGame
from banditarium.experiments.running.parsing import built_in_agents
from banditarium.registry import VECTOR_ENVIRONMENTS

SEED = 31_415
OBJECTIVE, NOISE = HELD_OUT["styblinski4"]
ROUGHER = bt.Problem(
    lambda x, z: OBJECTIVE.evaluate(x) - 20 * (1 - z[0]) * np.sin(x[0]),
    OBJECTIVE.bounds.ranges,
    fidelities=[(0, 1)],
    cost=lambda z: 0.05 + 0.95 * z[0] ** 2,
    maximum=OBJECTIVE.maximum,
)
# For each id: its keywords, the one that sets its size, and that one's usual value.
ENVS = {
    "KArmedBandit-v0": ({"n_arms": 17, "rewards": "bernoulli"}, "horizon", 1_000),
    "AdBandit-v0": ({}, "horizon", 5_000),
    "SmoothKArmedBandit-v0": ({"n_arms": 150, "dim": 2}, "horizon", 1_000),
    "ContextualBandit-v0": ({"n_arms": 7, "dim": 9}, "horizon", 1_000),
    "LinearBandit-v0": ({"n_arms": 70, "dim": 8}, "horizon", 1_000),
    "DuelingBandit-v0": ({"n_arms": 9}, "horizon", 1_000),
    "ContinuousBandit-v0": ({"problem": OBJECTIVE, "noise": NOISE}, "horizon", 100),
    "MultiFidelityBandit-v0": ({"problem": ROUGHER, "noise": NOISE}, "budget", 30),
    "SupernovaBandit-v0": ({}, "budget", 30),
    "MultiWorkerBandit-v0": (
        {"problem": OBJECTIVE, "noise": NOISE, "workers": 5},
        "time_budget",
        20,
    ),
    "MultiFidelityWorkerBandit-v0": ({"problem": ROUGHER, "noise": NOISE}, "time_budget", 8),
    "AdversarialGameBandit-v0": ({"n_arms": 41, "feedback": "full"}, "horizon", 200),
    "RoutingGameBandit-v0": ({"learners": 30, "feedback": "full"}, "horizon", 100),
}
# Any other agent is timed on the first environment that it plays.
HOMES = {
    **{name: ["MultiWorkerBandit-v0"] for name in ("AsyTS", "SynTS", "GPBUCB")},
    **{name: ["ContextualBandit-v0", "LinearBandit-v0"] for name in ("LinUCB", "LinTS")},
    **{
        name: ["SmoothKArmedBandit-v0", "ContinuousBandit-v0"] for name in ("GPEI", "GPTS", "GPUCB")
    },
    "AutoGP": [env_id for env_id, (keywords, *_) in ENVS.items() if "problem" in keywords],
    "GPMW": ["AdversarialGameBandit-v0", "RoutingGameBandit-v0"],
    "SafeOpt": ["ContinuousBandit-v0"],
}
NEEDS = {"SynTS": {"synchronous": True}, "SafeOpt": {"problem": "safe-gp-sample"}}


def keywords_of(env_id, scale):
    keywords, size, usual = ENVS[env_id]
    return keywords | {size: usual * scale}


def measured(work):
    """CPU seconds, with those of child processes; the growth of peak memory in MB; the result."""
    process, done = psutil.Process(), threading.Event()
    peak = start = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    before = time.process_time() + sum(os.times()[2:4])
    result = work()
    seconds = time.process_time() + sum(os.times()[2:4]) - before
    done.set()
    watcher.join()
    return seconds, (max(peak, process.memory_info().rss) - start) / 1e6, result


def rows(case, work_at, baseline_at):
    """`work_at(scale)` returns how many units it did, and `baseline_at(units)` does that many."""
    row = {"case": case}
    work_at(1)  # Imports and caches.
    for scale in (1, 10):
        seconds, megabytes, units = measured(partial(work_at, scale))
        floor = measured(partial(baseline_at, units))[0]
        row |= {f"{scale}x µs/unit": seconds / units * 1e6, f"{scale}x ratio": seconds / floor}
    return row | {"10x CPU s": seconds, "10x MB": megabytes}


def steps():
    def stepped(env_id, scale):
        env = gym.make(env_id, **keywords_of(env_id, scale))
        env.reset(seed=SEED)
        env.action_space.seed(SEED)
        actions = itertools.cycle([env.action_space.sample() for _ in range(9)])
        return next(count for count, action in enumerate(actions, 1) if env.step(action)[2])

    for env_id in ENVS:
        yield rows(env_id, partial(stepped, env_id), bare.one_ucb_run)


def vector_steps():
    def stepped(env_id, scale):
        env = gym.make_vec(env_id, 200 * scale, **keywords_of(env_id, 1) | {"horizon": 1_000})
        env.reset(seed=SEED)
        actions = np.resize(np.arange(7), env.action_space.shape)
        for _ in range(1_000):
            env.step(actions)
        return env.num_envs * 1_000

    for env_id in VECTOR_ENVIRONMENTS:
        yield rows(env_id, partial(stepped, env_id), bare_batch)


def bare_batch(pulls):
    bare.many_runs(bare.ucb, pulls // 1_000, 1_000, n_arms=17)


def homes():
    """Yields each agent's class, an id, and the keywords that the agent needs of it."""
    tasks = {env_id: gym.make(env_id, **keywords_of(env_id, 1)).unwrapped.task for env_id in ENVS}
    for name, kind in built_in_agents().items():
        playable = [env_id for env_id, task in tasks.items() if kind.plays(task)]
        for env_id in HOMES.get(name, playable[:1]):
            yield kind, env_id, NEEDS.get(name, {})


def plays(gp):
    def played(kind, env_id, needs, scale):
        env = gym.make(env_id, **keywords_of(env_id, scale) | needs)
        return bt.play(env, kind(), SEED).steps[-1]

    for kind, env_id, needs in homes():
        if (issubclass(kind, bt.agents.GPAgent) or kind is bt.agents.GPMW) == gp:
            baseline = bare.gp_refits if gp else bare.one_ucb_run
            work = partial(played, kind, env_id, needs)
            yield rows(f"{kind.__name__}, {env_id[:-9]}", work, baseline)


def tunings():
    space = {f"x{axis}": (-5, 5) for axis in range(4)} | {"sign": ["+", "-"]}

    def loss(sign, **x):
        return (sign == "-") - OBJECTIVE.evaluate(np.array(list(x.values())))

    def limited(**point):
        return loss(**point), [point["x0"] ** 2 + point["x1"] ** 2 - 9]

    def trial_loss(trial):
        x = {name: trial.suggest_float(name, -5, 5) for name in list(space)[:-1]}
        return loss(trial.suggest_categorical("sign", space["sign"]), **x)

    def optimized(problem, scale):
        return len(bt.optimize(problem, 100 * scale, seed=SEED, progress=False).evaluations)

    def studied(scale):
        study = optuna.create_study(sampler=bt.OptunaSampler(seed=SEED))
        study.optimize(trial_loss, n_trials=100 * scale)
        return len(study.trials)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for case, work in [
        ("optimize", partial(optimized, bt.Problem(loss, space, minimize=True))),
        (
            "optimize, constrained",
            partial(optimized, bt.Problem(limited, space, minimize=True, constraints=1)),
        ),
        ("OptunaSampler", studied),
    ]:
        yield rows(case, work, bare.gp_refits)


def compared(kind, scale, out=None, env_id="KArmedBandit-v0"):
    keywords = keywords_of(env_id, 1)
    bt.compare(env_id, kind(), env_kwargs=keywords, runs=200 * scale, seed=SEED, jobs=1, out=out)
    return 200_000 * scale


def comparisons():
    for kind, env_id, _ in homes():
        if vars(kind).get("batched"):
            work = partial(compared, kind, env_id=env_id)
            yield rows(f"{kind.__name__}, {env_id[:-9]}", work, bare_batch)


class Coins(bt.Environment):
    def __init__(self, horizon):
        super().__init__(n_arms=17, horizon=horizon, reward_family="bernoulli")

    def draw(self, rng):
        self.means = rng.random(17).tolist()

    def respond(self, arm, rng):
        return bt.Round(float(rng.random() < self.means[arm]), max(self.means) - self.means[arm])


def own_and_joint():
    def own(scale):
        return bt.play(Coins(1_000 * scale), bt.agents.UCB(), SEED).steps[-1]

    def together(env_id, scale):
        game = ParallelGame(env_id, **keywords_of(env_id, scale))
        return len(bt.play_together(game, bt.agents.Hedge(), SEED))

    def self_play(env_id, scale):
        game = ParallelGame(env_id, **keywords_of(env_id, 1))
        bt.compare(game, bt.agents.Hedge(), runs=3 * scale, seed=SEED, jobs=1)
        return 3 * scale * game.game.horizon * len(game.possible_agents)

    yield rows("UCB on a subclass of Environment", own, bare.one_ucb_run)
    for env_id in ("AdversarialGameBandit-v0", "RoutingGameBandit-v0"):
        for name, work in [("play_together", together), ("compare in self-play", self_play)]:
            yield rows(f"{name}, {env_id[:-9]}", partial(work, env_id), bare.one_ucb_run)


def outputs(folder):
    def stored(scale):
        return compared(bt.agents.UCB, scale, tempfile.mkdtemp(dir=folder))

    def command(scale):
        line = f"run KArmedBandit-v0 --agent ucb --set n_arms=17 --runs {200 * scale} --jobs 1"
        subprocess.run(
            [sys.executable, "-m", "banditarium", *line.split()], capture_output=True, check=True
        )
        return 200_000 * scale

    def report(scale):
        bt.load(folder / str(scale)).report(folder / "report.html")
        return 200_000 * scale

    for scale in (1, 10):
        compared(bt.agents.UCB, scale, folder / str(scale))
    for case, work in [
        ("compare with out=", stored),
        ("banditarium run", command),
        ("load and report", report),
    ]:
        yield rows(case, work, bare_batch)


def frames():
    def rendered(env_id, scale):
        env = gym.make(env_id, render_mode="rgb_array", **keywords_of(env_id, 10))
        env.reset(seed=SEED)
        env.action_space.seed(SEED)
        for _ in range(10 * scale):
            env.step(env.action_space.sample())
            env.render()
        return 10 * scale

    for env_id in ENVS:
        yield rows(env_id, partial(rendered, env_id), bare.redraws)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sections = {
            "step": ("gym.make and step, a step; against a bare UCB round", steps),
            "vector": ("make_vec, a pull; against a bare batched UCB pull", vector_steps),
            "play": ("play, a step; against a bare UCB round", partial(plays, False)),
            "gp": ("play, a step; against a bare GP decision on 100 points", partial(plays, True)),
            "tune": ("tuning with AutoGP, an evaluation; the same baseline", tunings),
            "compare": ("compare, a pull; against a bare batched UCB pull", comparisons),
            "joint": ("users' environments and self-play, a move; as for play", own_and_joint),
            "outputs": (
                "files and commands, a pull; the same baseline",
                partial(outputs, Path(scratch)),
            ),
            "render": ("render, a frame; against redrawing a two-panel figure", frames),
            "grade": (
                "the grader; against the same runs in one process",
                lambda: (grading_cost("k-armed", students) for students in (2, 20)),
            ),
        }
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--only", nargs="*", choices=sections, default=list(sections))
        for title, section in map(sections.get, parser.parse_args().only):
            timing.show(title, section())
