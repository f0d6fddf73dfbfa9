import numpy as np

import banditarium as bt


class ParallelTS(bt.Agent):
    def setup(self):
        kernel = bt.kernels.SquaredExponential(0.6, variance=4)
        self.model = bt.agents.GaussianProcess(kernel, noise=0.15).clear(self.task.dim)

    def act(self, obs):
        candidates = self.rng.uniform(-1.1, 1.1, (120, self.task.dim)).clip(-1, 1)
        scores = self.model.sample(self.rng)(candidates)
        return self.task.action(candidates[np.argmax(scores)])

    def update(self, action, reward, next_obs):
        for result in self.task.evaluations(action, reward, next_obs):
            self.model.add(result.point, result.value)
