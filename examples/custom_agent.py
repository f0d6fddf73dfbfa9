"""Write an agent in a few lines, and compare it with the built-in ones."""

import numpy as np

import banditarium as bt


class DecayingGreedy(bt.Agent):
    """Explores with probability 20 / t."""

    def setup(self):
        self.counts = np.zeros(self.task.n_arms)
        self.means = np.zeros(self.task.n_arms)

    def act(self, obs):
        if self.rng.random() < 20 / (self.counts.sum() + 1):
            return self.rng.integers(self.task.n_arms)
        return self.means.argmax()

    def update(self, action, reward, next_obs):
        self.counts[action] += 1
        self.means[action] += (reward - self.means[action]) / self.counts[action]


if __name__ == "__main__":
    agents = [DecayingGreedy(), bt.agents.UCB(), bt.agents.ThompsonSampling()]
    print(bt.compare("KArmedBandit-v0", agents, runs=50))
