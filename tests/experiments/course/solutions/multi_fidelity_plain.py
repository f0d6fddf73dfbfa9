"""A loop over the fidelities, which works out each bar as it goes."""

import math

import numpy as np

import banditarium as bt


class MultiFidelity(bt.Agent):
    def setup(self):
        self.kernel = self.task.prior.kernel * self.task.fidelity_kernel
        self.gp = bt.agents.GaussianProcess(self.kernel, noise=self.task.prior.noise).clear(2)
        self.grid = np.array([[step / 50 - 1, 1] for step in range(101)])
        self.price = {z / 4: self.task.cost([z / 4]) / self.task.cost() for z in range(-4, 4)}

    def act(self, obs):
        left = self.task.target_queries_left(obs)
        allowed = [z for z, price in self.price.items() if left - price >= 2]
        mu, sigma = self.gp.predict(self.grid)
        scores = mu + sigma + sigma if allowed else mu
        x = self.grid[self.rng.choice(np.flatnonzero(scores == scores.max())), 0]
        for z in allowed:
            k = self.kernel(np.array([[x, z]]), np.array([[x, 1.0]])).item()
            if self.gp.predict([[x, z]])[1][0] > math.sqrt(1 - k * k) * self.price[z] ** 0.25:
                return self.task.action([x], [z])
        return self.task.action([x], [1])

    def update(self, action, reward, next_obs):
        (result,) = self.task.evaluations(action, reward, next_obs)
        self.gp.add([*result.point, *result.fidelity], result.value)
