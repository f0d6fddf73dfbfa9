"""Thompson sampling with many results: against BoTorch, and past the size at which it thins."""

import time

import timing  # isort: skip

import gymnasium as gym
import numpy as np
import psutil
from gp_rivals import BoTorchTS

import banditarium as bt
from banditarium.agents import AsyTS


def decisions(env, agents):
    """Play the first agent, teach all, and yield each step's CPU seconds and info."""
    obs, _ = env.reset(seed=0)
    for agent in agents:
        agent.reset(env.unwrapped.task, seed=0)
    done = False
    while not done:
        started = time.process_time()
        action = agents[0].act(obs)
        obs, reward, done, _, info = env.step(action)
        for agent in agents:
            agent.update(action, reward, obs)
        yield time.process_time() - started, info, obs


def at_500_observations():
    """Ours is the mean from 460 to 540 results, which includes a refit."""
    env = gym.make("MultiWorkerBandit-v0", workers=12, time_budget=50)
    peer, ours, theirs = BoTorchTS(), [], []
    for seconds, info, obs in decisions(env, [AsyTS(), peer]):
        if 460 <= info["completed"] < 540:
            ours.append(seconds)
            if info["completed"] % 16 == 0:
                theirs.append(timing.cpu_seconds(lambda obs=obs: peer.act(obs)))
    ours, theirs = np.mean(ours), np.median(theirs)
    yield {"ours ms": ours * 1e3, "BoTorch ms": theirs * 1e3, "faster": theirs / ours}


def a_thousand_workers():
    env = gym.make("MultiWorkerBandit-v0", workers=1_000, time_budget=10.2)
    recent, peak, process = [], 0, psutil.Process()
    for seconds, info, _ in decisions(env, [AsyTS()]):
        recent.append(seconds)
        peak = max(peak, process.memory_info().rss)
        if info["completed"] and info["completed"] % 2_000 == 0:
            yield {
                "results": info["completed"],
                "ms a decision": np.mean(recent[-2_000:]) * 1e3,
                "peak MB": peak / 1e6,
                "simple regret": info["simple_regret"],
            }


def thinned_against_exact():
    """The same ratio of results to `max_points` as above would take the exact model hours."""
    envs = {
        name: ("MultiWorkerBandit-v0", {"problem": name, "workers": 50, "time_budget": 20})
        for name in ("hartmann6", "currin14")
    }
    agents = {"exact": AsyTS(max_points=2_000), "thinned to 250": AsyTS(max_points=250)}
    summary = bt.compare(envs, agents, runs=8, jobs=1).summary()
    return summary[["env", "agent", "median", "mean", "cpu_seconds"]]


if __name__ == "__main__":
    timing.show("1,000 workers", a_thousand_workers())
    timing.show("A decision at 500 observations", at_500_observations())
    timing.show("Simple regret after 1,000 results", thinned_against_exact())
