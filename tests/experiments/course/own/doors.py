"""An instructor's own problems."""

import gymnasium as gym
from gymnasium.spaces import Discrete

import banditarium as bt
from banditarium.tasks import Arms, Encoding, Schedule, Task


class Doors(gym.Env):
    """One door pays 1. Written on Gymnasium alone."""

    def __init__(self, doors=4, horizon=12):
        self.action_space, self.observation_space = Discrete(doors), Discrete(1)
        self.task = Task(
            family="doors",
            encoding=Encoding(self.action_space, self.observation_space),
            arms=Arms(doors),
            schedule=Schedule(horizon=horizon),
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prize, self.t, self.misses = self.np_random.integers(self.task.n_arms), 0, 0
        return 0, {}

    def step(self, action):
        self.t += 1
        self.misses += int(action != self.prize)
        info = {"misses": self.misses, "cumulative_regret": float(self.misses)}
        return 0, float(action == self.prize), self.t == self.task.horizon, False, info


class Paid(gym.RewardWrapper):
    def __init__(self, env, prize):
        super().__init__(env)
        self.worth = prize

    def reward(self, reward):
        return self.worth * reward


def hill(x):
    return -((x[0] - 0.3) ** 2)


problem = bt.Problem(hill, [(0, 1)], maximum=0)
