import numpy as np

import banditarium as bt


class LinUCB(bt.Agent):
    def setup(self):
        self.A = 0.25 * np.eye(self.task.dim)
        self.b = np.zeros(self.task.dim)

    def arms(self, obs):
        if self.task.features is not None:
            return self.task.features
        return obs["features"].reshape(self.task.n_arms, self.task.dim)

    def act(self, obs):
        arms, inverse = self.arms(obs), np.linalg.inv(self.A)
        theta = inverse @ self.b
        widths = np.sqrt(np.sum(arms @ inverse * arms, axis=1))
        return int(np.argmax(arms @ theta + 0.75 * widths))

    def update(self, action, reward, next_obs):
        (result,) = self.task.evaluations(action, reward, next_obs)
        x = result.point
        self.A += np.outer(x, x)
        self.b += reward * x
