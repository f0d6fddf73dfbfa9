"""Our rules for arms beside other people's: the same numbers, or the same regret.

duelpy 1.0 is compared only up to the choice of a duel's first arm. For the second, its RUCB never
lets an arm duel itself, and its double Thompson sampling reads a row where the paper has a column.

The references need their own environment, in which this script runs itself:

    python -m venv .venv-smpy
    .venv-smpy/bin/pip install SMPyBandits duelpy 'scipy<1.14' 'numpy<1.24'
    python benchmarks/arm_references.py .venv-smpy/bin/python
"""

import contextlib
import json
import subprocess
import sys

import timing  # isort: skip

import numpy as np

HORIZON, RUNS, DRAWS = 1_000, 40, 5_000
MEANS = np.linspace(0.05, 0.6, 60)
SWITCHING = np.repeat([[0.9, 0.1, 0.4], [0.1, 0.9, 0.4]], HORIZON // 2, axis=0)
DUELS = [
    (int(i), int(j), float(coin < 0.5 + (int(j) - int(i)) / 10))
    for i, j, coin in np.random.default_rng(0).random((80, 3)) * [5, 5, 1]
]
SHARE = np.sqrt(np.log(HORIZON) / HORIZON)
HISTORY = [
    (int(a), float(r < (a + 1) / 4)) for a, r in np.random.default_rng(0).random((200, 2)) * [3, 1]
]


def theirs():
    from duelpy.algorithms import DoubleThompsonSampling
    from duelpy.feedback import MatrixFeedback
    from SMPyBandits import Policies

    def taught(policy):
        policy.startGame()
        for arm, reward in HISTORY:
            policy.getReward(arm, reward)
        return policy

    def regret(policy, table, seed):
        np.random.seed(seed)  # noqa: NPY002
        policy.startGame()
        total, coins = 0.0, np.random.default_rng(seed).random(HORIZON)
        for means, coin in zip(table, coins, strict=False):
            arm = policy.choice()
            policy.getReward(arm, float(coin < means[arm]))
            total += means.max() - means[arm]
        return total

    duels = MatrixFeedback(np.full((5, 5), 0.5))
    sampler = DoubleThompsonSampling(duels, HORIZON, np.random.RandomState(0))
    for first, second, reward in DUELS:
        sampler.preference_estimate.enter_sample(first, second, bool(reward))
    sampler.time_step = len(DUELS) + 1
    sampler._update_confidence_radius()
    firsts = [sampler._choose_first_candidate() for _ in range(DRAWS)]

    def glr():
        return Policies.BernoulliGLR_IndexPolicy_WithDeterministicExploration(
            3,
            horizon=HORIZON,
            delta=HORIZON**-0.5,
            alpha0=SHARE,
            policy=Policies.klUCB,
            per_arm_restart=False,
            use_localization=False,
            lazy_detect_change_only_x_steps=5,
            lazy_try_value_s_only_x_steps=5,
        )

    moss, exp3 = taught(Policies.MOSSH(3, horizon=HORIZON)), taught(Policies.Exp3(3, gamma=0.1))
    fixed, seeds = [MEANS] * HORIZON, range(RUNS)
    return {
        "MOSS": [moss.computeIndex(arm) for arm in range(3)],
        "Exp3": exp3.trusts.tolist(),
        "ThompsonSampling": [regret(Policies.Thompson(len(MEANS)), fixed, s) for s in seeds],
        "GLRUCB": [regret(glr(), SWITCHING, seed) for seed in seeds],
        "upper": sampler.preference_estimate.get_upper_estimate_matrix().preferences.tolist(),
        "firsts": (np.bincount(firsts, minlength=5) / DRAWS).tolist(),
    }


def beside_ours(found):
    import gymnasium as gym

    import banditarium as bt

    task = gym.make("KArmedBandit-v0", n_arms=3, rewards="bernoulli").unwrapped.task
    for agent, table in [(bt.agents.MOSS(), "bounds"), (bt.agents.Exp3(0.1), "probabilities")]:
        agent.reset(task, 0)
        for arm, reward in HISTORY:
            agent.update(arm, reward, 0)
        gap = np.abs(getattr(agent, table) - found[type(agent).__name__]).max()
        print(f"{agent!r}: after the same 200 pulls, its {table} differ by at most {gap:.1g}")
    agent = bt.agents.DoubleThompson()
    agent.reset(gym.make("DuelingBandit-v0").unwrapped.task, 0)
    for *pair, reward in DUELS:
        agent.update(pair, reward, 0)
    gap = np.abs(agent.upper_bounds().clip(max=1) - found["upper"]).max()
    print(f"RUCB and DoubleThompson: after the same 80 duels, bounds differ by at most {gap:.1g}")
    firsts = np.bincount([agent.act(0)[0] for _ in range(DRAWS)], minlength=5) / DRAWS
    print(f"DoubleThompson's first arm: ours {firsts}, theirs {found['firsts']}")
    for name, env in [
        ("ThompsonSampling", gym.make("KArmedBandit-v0", means=MEANS, rewards="bernoulli")),
        ("GLRUCB", gym.make("KArmedBandit-v0", means=SWITCHING, rewards="bernoulli")),
    ]:
        agent = getattr(bt.agents, name)()
        ours = [bt.play(env, agent, seed).info["cumulative_regret"] for seed in range(RUNS)]
        yield {"agent": name} | {
            side: f"{np.mean(regrets):.1f} ± {2 * np.std(regrets, ddof=1) / RUNS**0.5:.1f}"
            for side, regrets in [("ours", ours), ("theirs", found[name])]
        }


if __name__ == "__main__":
    if sys.argv[1:] == ["--theirs"]:
        with contextlib.redirect_stdout(sys.stderr):
            answers = theirs()
        print(json.dumps(answers))
    elif len(sys.argv) == 2:
        peer = subprocess.run([sys.argv[1], __file__, "--theirs"], capture_output=True, text=True)
        if peer.returncode:
            sys.exit(peer.stderr[-2_000:])
        timing.show("Mean regret, with two standard errors", beside_ours(json.loads(peer.stdout)))
    else:
        sys.exit(__doc__)
