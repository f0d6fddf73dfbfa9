"""Does PPO, trained as in the examples, beat a classic agent on unseen instances?

    python benchmarks/ppo.py [SEED ...]

Each seed is one training. A target is met if training takes under five minutes and the whole 95%
interval of the difference, taken instance by instance, lies on the better side of zero.
"""

import runpy
import sys
import time
from pathlib import Path

import banditarium as bt

EXAMPLES = Path(__file__).parents[1] / "examples"
TRAINING_LIMIT = 300
RUNS = 1_000
# The example, the metric, 1 if more of it is better, and the agent to beat.
TARGETS = [
    ("ppo_k_armed.py", "cumulative_regret", -1, bt.agents.EpsilonGreedy(0.1)),
    ("ppo_multi_fidelity.py", "total_reward", 1, bt.agents.RandomAgent()),
]


def measure(file, metric, sign, rival, seed):
    example = runpy.run_path(str(EXAMPLES / file))
    started = time.perf_counter()
    agents = {"PPO": example["train"](seed), "rival": rival}
    seconds = time.perf_counter() - started
    results = bt.compare(
        example["ENV_ID"], agents, env_kwargs=example["SETTINGS"], runs=RUNS, jobs=1
    )
    table = results.summary(metric, baseline="rival").set_index("agent")
    ppo = table.loc["PPO"]
    low, high = ppo["difference_low"], ppo["difference_high"]
    is_met = seconds < TRAINING_LIMIT and min(sign * low, sign * high) > 0
    print(
        f"{example['ENV_ID']}, seed {seed}, trained for {seconds:.0f} s: {metric} "
        f"{ppo['mean']:.2f} against {table.loc['rival', 'mean']:.2f} for {rival!r}, "
        f"difference [{low:.2f}, {high:.2f}]: {'met' if is_met else 'MISSED'}",
        flush=True,
    )
    return is_met


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[1:]] or [0, 1, 2]
    met = [measure(*target, seed) for target in TARGETS for seed in seeds]
    sys.exit(not all(met))
