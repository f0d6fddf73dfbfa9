"""Agents on arms beside bare NumPy loops and SMPyBandits, and over long runs.

SMPyBandits needs its own environment:

    python -m venv .venv-smpy && .venv-smpy/bin/pip install SMPyBandits 'scipy<1.14' 'numpy<2'
    python benchmarks/k_armed.py --smpybandits .venv-smpy/bin/python
"""

import argparse
import subprocess
import time
import tracemalloc
from functools import partial
from pathlib import Path

import timing  # isort: skip

import bare
import bare_arms
import gymnasium as gym
from scipy import stats

import banditarium as bt
from banditarium import agents
from banditarium.agents import GPUCB, KLUCB, UCB, EpsilonGreedy, ThompsonSampling
from banditarium.labels import brief

RUNS, STEPS, PULLS = 2_000, 1_000, 10_000


def batch(agent):
    return bt.compare("KArmedBandit-v0", [agent], runs=RUNS, jobs=1)


def bare_cases():
    """An agent, an environment, a number of runs, and the loop that does the same."""

    def k_armed(rule):
        return "KArmedBandit-v0", RUNS, partial(bare.many_runs, rule)

    def stateful(make):
        return "KArmedBandit-v0", RUNS, lambda *size: bare.many_runs(make(), *size)

    yield EpsilonGreedy(), *k_armed(bare.epsilon_greedy)
    yield UCB(2), *k_armed(bare.ucb)
    yield ThompsonSampling(), *k_armed(bare.thompson)
    bounded = "KArmedBandit-v0", {"rewards": [stats.uniform(0, top) for top in range(1, 11)]}
    yield ThompsonSampling(), bounded, 500, bare_arms.bounded_thompson
    yield agents.MOSS(), *k_armed(bare_arms.moss)
    yield agents.GLRUCB(), *stateful(partial(bare_arms.GLR, RUNS, STEPS))
    for kind in (agents.UniformSampling, agents.TopTwoThompson):
        yield kind(), *stateful(partial(bare_arms.Stopping, RUNS, kind is agents.TopTwoThompson))
    for is_thompson, kind in enumerate([agents.LinUCB, agents.LinTS]):
        yield kind(), "ContextualBandit-v0", 500, partial(bare_arms.contextual, is_thompson)
        for changing, runs in [(False, 500), (True, 100)]:
            env = "LinearBandit-v0", {"changing": changing}
            yield kind(), env, runs, partial(bare_arms.linear, is_thompson, changing)
    for is_thompson, kind in enumerate([agents.RUCB, agents.DoubleThompson]):
        yield kind(), "DuelingBandit-v0", 500, partial(bare_arms.duels, is_thompson)


def against_bare_loops(only):
    for agent, env, runs, loop in bare_cases():
        if not only or type(agent).__name__ in only:
            compared = partial(bt.compare, [env], [agent], runs=runs, jobs=1)
            ours, floor = timing.side_by_side(compared, partial(loop, runs, STEPS), repeats=3)
            where = env if isinstance(env, str) else f"{env[0]}, {brief(env[1])[:18]}"
            row = {"agent": repr(agent), "env": where, "runs": runs}
            yield row | {"compare s": ours, "bare s": floor, "ratio": ours / floor}


def against_smpybandits(python):
    script = Path(__file__).with_name("smpybandits_worker.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}

    def single(agent, n_arms):
        env = gym.make("KArmedBandit-v0", n_arms=n_arms, rewards="bernoulli", horizon=PULLS)
        return bt.play(env, agent, seed=0)

    def ads():
        return bt.play(gym.make("AdBandit-v0", horizon=PULLS), ThompsonSampling(), seed=0)

    with subprocess.Popen([python, script], text=True, **pipes) as peer:
        for case, work, pulls, policy in [
            ("UCB, 10 arms, compare", partial(batch, UCB()), RUNS * STEPS, "UCB 10 any"),
            ("UCB, 10 arms, play", partial(single, UCB(), 10), PULLS, "UCB 10 any"),
            ("Thompson, 250 ads, play", ads, PULLS, "Thompson 250 ads"),
            (
                "Thompson, 250 arms, play",
                partial(single, ThompsonSampling(), 250),
                PULLS,
                "Thompson 250 any",
            ),
        ]:
            rounds = []
            for _ in range(5):
                print(policy, PULLS, file=peer.stdin, flush=True)
                rounds.append(
                    (float(peer.stdout.readline()) / PULLS, timing.cpu_seconds(work) / pulls)
                )
            theirs, ours = map(min, zip(*rounds, strict=True))
            yield {
                "case": case,
                "ours µs": ours * 1e6,
                "theirs µs": theirs * 1e6,
                "faster": theirs / ours,
            }


def a_million_ads():
    for agent in (ThompsonSampling(), KLUCB(), UCB()):
        run = bt.play("AdBandit-v0", agent, seed=0)
        row = {
            "agent": repr(agent),
            "regret": run.info["cumulative_regret"],
            "CPU s": run.cpu_seconds,
        }
        yield row | {"rows kept": len(run.steps)}


def memory_by_rounds():
    for horizon in (20_000, 200_000):
        tracemalloc.start()
        bt.play(gym.make("AdBandit-v0", horizon=horizon), ThompsonSampling(), seed=0)
        yield {"rounds": horizon, "peak MB": tracemalloc.get_traced_memory()[1] / 1e6}
        tracemalloc.stop()


def smooth_arms():
    summary = bt.compare("SmoothKArmedBandit-v0", [GPUCB(), UCB()], runs=40, jobs=1).summary()
    timing.show("Regret on smooth arms", summary[["agent", "mean"]])
    env, agent = gym.make("SmoothKArmedBandit-v0", horizon=20_000), GPUCB()
    obs, _ = env.reset(seed=0)
    agent.reset(env.unwrapped.task, seed=0)
    for end in range(1_000, 20_001, 1_000):
        started = time.process_time()
        for _ in range(1_000):
            action = agent.act(obs)
            obs, reward, *_ = env.step(action)
            agent.update(action, reward, obs)
        if end in (2_000, 10_000, 20_000):
            yield {"rounds up to": end, "µs a step": (time.process_time() - started) * 1e3}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--smpybandits", metavar="PYTHON")
    parser.add_argument("--long", action="store_true", help="also the long runs")
    parser.add_argument("--only", nargs="*", metavar="AGENT", help="against bare loops")
    options = parser.parse_args()
    timing.show("Runs of 1,000 steps", against_bare_loops(options.only))
    if options.smpybandits:
        timing.show(
            "Per pull, against SMPyBandits' policy alone", against_smpybandits(options.smpybandits)
        )
    if options.long:
        timing.show("A million ads", a_million_ads())
        timing.show("Memory", memory_by_rounds())
        timing.show("GP-UCB's cost on smooth arms", smooth_arms())
