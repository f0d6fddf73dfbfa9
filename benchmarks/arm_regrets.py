"""What the linear, duelling and best-arm rules achieve, with seeds that nothing was tuned on."""

import timing  # isort: skip

import numpy as np
from scipy import stats

import banditarium as bt
from banditarium import agents

SEED = 2_718


def finals(env, players, runs, metric="cumulative_regret"):
    results = bt.compare([env], players, runs=runs, seed=SEED, jobs=1, dense=1)
    return results, {key[1]: results.finals(*key, metric)[1] for key in results.blocks}


def linear_and_bounded():
    linear = [agents.LinUCB(), agents.LinTS(), agents.RandomAgent()]
    rare = [stats.bernoulli(0.9), stats.rv_discrete(values=([0, 50], [0.95, 0.05]))]
    for case, env, players in [
        ("200 arms", ("LinearBandit-v0", {"n_arms": 200}), linear),
        ("200 changing arms", ("LinearBandit-v0", {"n_arms": 200, "changing": True}), linear),
        ("contexts", "ContextualBandit-v0", [*linear, agents.LinUCB(1, ridge=1, intercept=False)]),
        (
            "a rare 50",
            ("KArmedBandit-v0", {"rewards": rare, "horizon": 3_000}),
            [agents.ThompsonSampling(), agents.RandomAgent()],
        ),
    ]:
        for agent, regrets in finals(env, players, 50)[1].items():
            yield {"case": case, "agent": agent, "regret": round(regrets.mean())}


def duels():
    strengths = np.linspace(1, -1, 5)
    table = 1 / (1 + np.exp(strengths - strengths[:, None]))
    for horizon in (300, 3_000, 30_000):
        env = "DuelingBandit-v0", {"preferences": table, "horizon": horizon}
        found = finals(env, [agents.RUCB(), agents.DoubleThompson()], 50)[1]
        yield {"rounds": horizon} | {agent: regrets.mean() for agent, regrets in found.items()}


def best_arm():
    for keywords in [
        {"means": [1, 0.6, 0.3, 0, 0, -0.5], "horizon": 5_000},
        {"means": [0.6, 0.45, 0.4, 0.3, 0.2], "rewards": "bernoulli", "horizon": 10_000},
        {"means": [0.02, 0], "horizon": 2_000},  # Nearly a tie, where errors are likeliest.
    ]:
        players = [agents.TopTwoThompson(), agents.UniformSampling()]
        results, found = finals(("KArmedBandit-v0", keywords), players, 2_000, "pulls_to_stop")
        for agent, pulls in found.items():
            yield {
                "means": keywords["means"],
                "agent": agent,
                "pulls": round(pulls[np.isfinite(pulls)].mean()),
                "never stopped": np.isinf(pulls).sum(),
                "wrong %": 100 * results.finals(results.envs[0], agent, "wrong")[1].mean(),
            }


if __name__ == "__main__":
    timing.show("Mean regret of 50 runs", linear_and_bounded())
    timing.show("Duels among 5 arms: mean regret of 50 runs", duels())
    timing.show("The best arm at delta = 0.05, 2,000 runs", best_arm())
