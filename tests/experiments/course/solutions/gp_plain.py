"""Updates in place with a jitter, rounds counted in `act`, and NumPy's own joint draw."""

import math

import numpy as np

import banditarium as bt


class Model(bt.Agent):
    def setup(self):
        x = self.task.features
        self.C = self.task.prior.kernel(x, x) + 1e-8 * np.eye(len(x))
        self.m, self.round = np.zeros(len(x)), 0

    def update(self, a, y, next_obs):
        g = self.C[:, [a]] / (self.C[a, a] + self.task.prior.noise * self.task.prior.noise)
        self.m += (y - self.m[a]) * g.ravel()
        self.C -= g @ self.C[[a], :]


class GPUCB(Model):
    def act(self, obs):
        self.round += 1
        beta = math.log(2 * self.round + 1)
        bounds = [m + math.sqrt(beta * v) for m, v in zip(self.m, np.diag(self.C), strict=True)]
        return np.argsort(bounds)[-1]


class GPTS(Model):
    def act(self, obs):
        return self.rng.multivariate_normal(self.m, self.C, method="eigh").argmax()
