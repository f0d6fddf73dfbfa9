"""The instructor's reference. PRIVATE-REMARK"""

import banditarium as bt


class Knocker(bt.Agent):
    def __init__(self, stride=1):
        self.stride = stride

    def setup(self):
        self.door = 0

    def act(self, obs):
        return self.door

    def update(self, action, reward, next_obs):
        self.door = action if reward else (action + self.stride) % self.task.n_arms
