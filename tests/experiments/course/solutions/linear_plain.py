"""It keeps the whole table, remembers the features in `act`, and inverts nothing."""

import numpy as np

import banditarium as bt


class LinUCB(bt.Agent):
    def setup(self):
        self.X, self.y = np.empty((0, self.task.dim)), []

    def act(self, obs):
        self.offered = self.task.features
        if self.offered is None:
            self.offered = obs["features"].reshape(-1, self.task.dim)
        A = self.X.T @ self.X + np.eye(self.task.dim) / 4
        widths = np.linalg.norm(np.linalg.solve(np.linalg.cholesky(A), self.offered.T), axis=0)
        bounds = self.offered @ np.linalg.solve(A, self.X.T @ self.y) + 3 * widths / 4
        return self.rng.choice(np.flatnonzero(bounds == bounds.max()))

    def update(self, action, reward, next_obs):
        self.X = np.vstack([self.X, self.offered[action]])
        self.y.append(reward)
