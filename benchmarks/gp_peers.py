"""Our GP agents beside other libraries: CPU time and simple regret after 100 evaluations."""

import argparse

import timing  # isort: skip

import gymnasium as gym
import numpy as np
from gp_rivals import INITIAL_POINTS, BayesOpt, BoTorchTS, BoTorchUCB
from held_out import HELD_OUT
from optuna.samplers import GPSampler

import banditarium as bt

TABLE = {
    "branin": ("branin", 0.2),
    "hartmann3": ("hartmann3", 0.1),
    "hartmann6": ("hartmann6", 0.1),
}
# Each agent with its number of runs. The slow ones get fewer.
OURS = [(agent(), 100) for agent in (bt.agents.GPUCB, bt.agents.GPTS, bt.agents.AutoGP)]
OURS += [(bt.agents.RandomAgent(), 100)]
PEERS = {
    "optuna": [(bt.OptunaAgent(GPSampler, n_startup_trials=INITIAL_POINTS), 20)],
    "botorch": [(BoTorchUCB(), 6), (BoTorchTS(), 6)],
    "bayes-opt": [(BayesOpt(), 6)],
}


def measure(problem, noise, agents):
    env = gym.make("ContinuousBandit-v0", problem=problem, noise=noise)
    for agent, _ in agents:  # Imports and first calls are not timed.
        bt.play(gym.make("ContinuousBandit-v0", problem=problem, horizon=12), agent, seed=0)
    # Every agent's runs are spread over the whole benchmark, so that all meet the same noise.
    turns = sorted(
        (seed / runs, i, seed) for i, (_, runs) in enumerate(agents) for seed in range(runs)
    )
    played = [[] for _ in agents]
    for _, index, seed in turns:
        played[index].append(bt.play(env, agents[index][0], seed))
    seconds = [np.median([run.cpu_seconds for run in runs]) for runs in played]
    for (agent, _), runs, cpu in zip(agents, played, seconds, strict=True):
        regrets = [run.info["simple_regret"] for run in runs]
        yield {
            "agent": repr(agent),
            "runs": len(runs),
            "CPU s": cpu,
            "x GPUCB": cpu / seconds[0],
            "x GPTS": cpu / seconds[1],
            "median regret": np.median(regrets),
            "mean regret": np.mean(regrets),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--held-out", action="store_true", help="objectives that nobody tuned on")
    options = parser.parse_args()
    contestants = OURS + [entry for name in options.peers for entry in PEERS[name]]
    for name, (problem, noise) in (HELD_OUT if options.held_out else TABLE).items():
        timing.show(name, measure(problem, noise, contestants))
