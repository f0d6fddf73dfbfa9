"""GP-MW beside a version on scikit-learn, and over long and large games."""

import time
from functools import partial

import timing  # isort: skip

import gymnasium as gym
import numpy as np
import psutil
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import banditarium as bt
from banditarium.agents import GPMW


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
    env = gym.make("AdversarialGameBandit-v0", opponent="uniform")
    ours, theirs = timing.side_by_side(
        *(partial(bt.play, env, agent, 0) for agent in (GPMW(), SklearnGPMW())), repeats=9
    )
    yield {"ours ms": ours * 1e3, "scikit-learn ms": theirs * 1e3, "faster": theirs / ours}


def against_the_adaptive_opponent():
    for horizon in (200, 2_000, 20_000):
        env = ("AdversarialGameBandit-v0", {"horizon": horizon})
        summary = bt.compare(env, [GPMW(), GPMW("adaptive")], runs=6, jobs=1).summary()
        yield {"T": horizon} | dict(zip(summary.agent, summary["mean"] / horizon, strict=True))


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


if __name__ == "__main__":
    timing.show("A 200-round matrix game", against_sklearn())
    timing.show("Regret per round against the adaptive opponent", against_the_adaptive_opponent())
    timing.show("The cost of a round", cost_of_a_round())
