import numpy as np

import banditarium as bt


class Counting(bt.Agent):
    def setup(self):
        self.pulls = np.zeros(self.task.n_arms)
        self.wins = np.zeros(self.task.n_arms)

    def update(self, action, reward, next_obs):
        self.pulls[action] += 1
        self.wins[action] += reward

    def best(self, scores):
        return int(np.argmax(scores + 1e-9 * self.rng.random(len(scores))))


class EpsilonGreedy(Counting):
    def act(self, obs):
        if self.rng.random() < 0.1:
            return int(self.rng.integers(self.task.n_arms))
        return self.best(self.wins / np.maximum(self.pulls, 1))


class UCB(Counting):
    def act(self, obs):
        if self.pulls.min() == 0:
            return int(self.pulls.argmin())
        bonus = 0.5 * np.sqrt(np.log(self.pulls.sum()) / self.pulls)
        return self.best(self.wins / self.pulls + bonus)


class Thompson(Counting):
    def act(self, obs):
        return self.best(self.rng.beta(1 + self.wins, 1 + self.pulls - self.wins))
