import numpy as np

import banditarium as bt


class Believer(bt.Agent):
    def setup(self):
        prior, points = self.task.prior, self.task.features
        self.mean = np.zeros(len(points))
        self.covariance = prior.kernel(points, points)
        self.t = 1

    def update(self, action, reward, next_obs):
        column = self.covariance[action]
        gain = column / (column[action] + self.task.prior.noise**2)
        self.mean = self.mean + gain * (reward - self.mean[action])
        self.covariance = self.covariance - np.outer(gain, column)
        self.t += 1


class GPUCB(Believer):
    def act(self, obs):
        sigma = np.sqrt(self.covariance.diagonal().clip(0))
        return int(np.argmax(self.mean + np.sqrt(np.log(2 * self.t + 1)) * sigma))


class GPTS(Believer):
    def act(self, obs):
        n = len(self.mean)
        root = np.linalg.cholesky(self.covariance + 1e-8 * np.eye(n))
        return int(np.argmax(self.mean + root @ self.rng.standard_normal(n)))
