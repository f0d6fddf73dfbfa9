"""Lists and running means, rounds counted in `act`, and other sources of random numbers."""

import math
import random

import banditarium as bt


class Means(bt.Agent):
    def setup(self):
        self.arms = range(self.task.n_arms)
        self.n, self.q, self.t = [0 for _ in self.arms], [0.0 for _ in self.arms], 0

    def update(self, action, reward, next_obs):
        self.n[action] += 1
        self.q[action] += (reward - self.q[action]) / self.n[action]


class EpsilonGreedy(Means):
    def act(self, obs):
        greedy = [arm for arm in self.arms if self.q[arm] == max(self.q)]
        return random.choice(greedy if random.random() > 0.1 else self.arms)


class UCB(Means):
    def act(self, obs):
        self.t += 1
        if self.t <= len(self.arms):
            return len(self.arms) - self.t
        return max(self.arms, key=self.bound)

    def bound(self, arm):
        return self.q[arm] + math.sqrt(math.log(self.t) / (4 * self.n[arm] + 1e-9))


class Thompson(bt.Agent):
    """It draws as soon as it has learned."""

    def setup(self):
        self.beliefs = [[1, 1] for _ in range(self.task.n_arms)]
        self.draw()

    def draw(self):
        odds = [self.rng.gamma(wins) / self.rng.gamma(losses) for wins, losses in self.beliefs]
        self.next = odds.index(max(odds))

    def act(self, obs):
        return self.next

    def update(self, action, reward, next_obs):
        self.beliefs[action][0 if reward == 1 else 1] += 1
        self.draw()
