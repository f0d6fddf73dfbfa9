"""GP-MW beside a version on scikit-learn, and over long, large and unfamiliar games.

Any arguments are TNTP files of links, on which to time the making of a routing game.
"""

import sys
import time
from functools import partial

import timing  # isort: skip

import gymnasium as gym
import numpy as np
import psutil
from scipy.optimize import linprog
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import banditarium as bt
from banditarium.agents import GPMW, Exp3P, Hedge
from banditarium.envs.parallel import ParallelGame


class SklearnGPMW(bt.Agent):
    """The same rule and known kernel, with the GP refitted in each round."""

    def setup(self):
        self.gp = GaussianProcessRegressor(RBF(6.0), alpha=1.0, optimizer=None)
        self.inputs, self.rewards = [], []
        self.log_weights = np.zeros(self.task.n_arms)

    def act(self, obs):
        weights = np.exp(self.log_weights - self.log_weights.max())
        return self.rng.choice(len(weights), p=weights / weights.sum())

    def update(self, action, reward, next_obs):
        k, (low, high) = self.task.n_arms, self.task.reward_range
        outcomes = np.column_stack([np.arange(k), np.full(k, next_obs["opponent"])])
        mean, std = self.gp.predict(outcomes, return_std=True)
        eta = np.sqrt(8 * np.log(k) / self.task.horizon)
        self.log_weights += eta * np.minimum((mean + 2 * std - low) / (high - low), 1)
        self.inputs.append(outcomes[action])
        self.rewards.append(reward)
        self.gp.fit(np.array(self.inputs), self.rewards)


def against_sklearn():
    """GP-MW factors its prior in its first run on an environment, and reuses that in later ones."""
    make = partial(gym.make, "AdversarialGameBandit-v0", opponent="uniform")
    env, new_envs = make(), [make() for _ in range(15)]
    *ours, theirs = timing.side_by_side(
        lambda: bt.play(new_envs.pop(), GPMW(), 0),
        lambda: bt.play(env, GPMW(), 0),
        lambda: bt.play(env, SklearnGPMW(), 0),
        repeats=len(new_envs),
    )
    for run, seconds in zip(["first", "later"], ours, strict=True):
        times = {"ours ms": seconds * 1e3, "scikit-learn ms": theirs * 1e3}
        yield {"run": run, **times, "faster": theirs / seconds}


def against_the_adaptive_opponent():
    for horizon in (200, 2_000, 20_000):
        env = ("AdversarialGameBandit-v0", {"horizon": horizon})
        summary = bt.compare(env, [GPMW(), GPMW("adaptive")], runs=6, jobs=1).summary()
        yield {"T": horizon} | dict(zip(summary.agent, summary["mean"] / horizon, strict=True))


def held_out_games():
    """The adaptive setting's beta was tuned on the default GP sample alone."""
    rng, duel = np.random.default_rng(17), "AdversarialGameBandit-v0"

    def saddle(a, b):
        return np.cos(4 * a[0] + b[0]) + a[0] * b[0]

    games = {
        "rough, quiet": (duel, {"n_arms": 15, "lengthscale": 1.5, "noise": 0.1}),
        "smooth, uniform": (duel, {"n_arms": 45, "lengthscale": 15, "opponent": "uniform"}),
        "loud, Exp3.P": (duel, {"n_arms": 16, "noise": 2, "opponent": Exp3P(), "horizon": 1_000}),
        "against GP-MW": (duel, {"n_arms": 24, "noise": 0.3, "opponent": GPMW(), "horizon": 500}),
        "one fixed move": (duel, {"n_arms": 24, "opponent": [7], "horizon": 1_000}),
        "matching pennies": (duel, {"payoffs": "matching-pennies"}),
        "battle of the sexes": (duel, {"payoffs": "battle-of-the-sexes", "opponent": "uniform"}),
        "no structure": (duel, {"payoffs": rng.random((6, 9)), "noise": 0.2, "randomize": True}),
        "continuous": (duel, {"payoffs": saddle, "noise": 0.2, "grid_points": 33}),
        "routing": ("RoutingGameBandit-v0", {"learners": 40, "instance_seed": 3}),
    }
    agents = {"paper": GPMW(), "adaptive": GPMW("adaptive")}
    agents |= {f"beta={beta}": GPMW("adaptive", beta=beta) for beta in (0.5, 1, 4)}
    summary = bt.compare(games, agents, runs=20, seed=17, jobs=1).summary()
    regrets = summary.pivot(index="env", columns="agent", values="mean").loc[list(games)]
    shares = regrets[list(agents)].div(regrets["paper"], axis=0)
    shares.loc["geometric mean"] = np.exp(np.log(shares).mean())
    return shares.reset_index()


def self_play():
    """How far each side's average strategy is from securing the value of a zero-sum matrix."""
    matrices = np.random.default_rng(17).random((5, 6, 6))
    for agent in (Hedge(), GPMW(), GPMW("adaptive")):
        row = {"agent": repr(agent)}
        for horizon in (100, 1_000, 10_000):
            shortfalls = []
            for payoffs in matrices:
                game = ParallelGame(payoffs=payoffs, noise=0.1, horizon=horizon, feedback="full")
                rows, columns = map(np.array, bt.play_together(game, agent, 0).strategies.values())
                value = value_of(payoffs)
                shortfalls += [value - (rows @ payoffs).min(), (payoffs @ columns).max() - value]
            row[f"T = {horizon:,}"] = np.mean(shortfalls)
        yield row


def value_of(payoffs):
    """For positive payoffs: the least total weight on rows that earns 1 against every column."""
    rows, columns = payoffs.shape
    return 1 / linprog(np.ones(rows), -payoffs.T, -np.ones(columns)).fun


def cost_of_a_round():
    rough = np.random.default_rng(0).standard_normal((300, 300))
    for name, keywords, horizon in [
        ("30 x 30", {}, 20_000),
        ("300 x 300", {"n_arms": 300}, 20_000),
        ("300 x 300, no structure", {"payoffs": rough}, 4_000),
    ]:
        env = gym.make("AdversarialGameBandit-v0", opponent="uniform", horizon=horizon, **keywords)
        agent, row = GPMW(), {"game": name, "T": horizon}
        obs, _ = env.reset(seed=0)
        agent.reset(env.unwrapped.task, seed=0)
        for quarter in range(1, 5):
            started = time.process_time()
            for _ in range(horizon // 4):
                action = agent.act(obs)
                obs, reward, *_ = env.step(action)
                agent.update(action, reward, obs)
            row[f"µs, quarter {quarter}"] = (time.process_time() - started) / horizon * 4e6
        yield row | {"MB": psutil.Process().memory_info().rss / 1e6}


def making_a_city(path):
    make = partial(gym.make, "RoutingGameBandit-v0", network=path)
    yield {"network": path, "seconds": timing.side_by_side(make)[0]}


if __name__ == "__main__":
    for city in sys.argv[1:]:
        timing.show("gym.make of a routing game", making_a_city(city))
    timing.show("A 200-round matrix game", against_sklearn())
    timing.show("Regret per round against the adaptive opponent", against_the_adaptive_opponent())
    timing.show("Regret on other games, as a share of the paper's setting's", held_out_games())
    timing.show("Shortfall from the game's value in self-play", self_play())
    timing.show("The cost of a round", cost_of_a_round())
