"""Weights that are multiplied, payoffs that are changed in place, and a clip at both ends."""

import math

import numpy as np

import banditarium as bt


class Hedge(bt.Agent):
    def setup(self):
        self.p = np.ones(self.task.n_arms) / self.task.n_arms

    def act(self, obs):
        return self.rng.choice(len(self.p), p=self.p)

    def update(self, action, reward, next_obs):
        self.reweigh(next_obs["payoffs"])

    def reweigh(self, payoffs):
        payoffs -= self.task.reward_range[0]
        payoffs /= np.ptp(self.task.reward_range)
        eta = math.sqrt(8 * math.log(len(self.p)) / self.task.horizon)
        self.p *= np.exp(-eta * (1 - payoffs.clip(0, 1)))
        self.p /= self.p.sum()


class GPMW(Hedge):
    def setup(self):
        super().setup()
        self.gp = bt.agents.GaussianProcess(self.task.prior.kernel, noise=self.task.prior.noise)
        self.gp.clear(2)

    def update(self, action, reward, next_obs):
        inputs = self.task.outcomes(self.task.features, action, next_obs)
        self.reweigh(np.array([1, 2]) @ self.gp.predict(inputs))
        self.gp.add(inputs[action], reward)
