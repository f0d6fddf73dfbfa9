"""Results in lists, more candidates from a wider box, and a sample from a seed."""

import banditarium as bt


class ParallelTS(bt.Agent):
    def setup(self):
        kernel = bt.kernels.SquaredExponential(0.6, variance=4)
        self.gp = bt.agents.GaussianProcess(kernel, noise=0.15).clear(self.task.dim)
        self.results = []

    def act(self, obs):
        g = self.gp.sample(int(self.rng.integers(10**9)))
        points = (2.5 * self.rng.random((200, self.task.dim)) - 1.25).clip(-1, 1)
        return self.task.action(points[g(points).argmax()])

    def update(self, action, reward, next_obs):
        if new := self.task.evaluations(action, reward, next_obs):
            self.results += new
            self.gp.fit([r.point for r in self.results], [r.value for r in self.results])
