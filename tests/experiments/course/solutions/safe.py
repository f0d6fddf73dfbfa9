import numpy as np

import banditarium as bt


class SafeOpt(bt.Agent):
    def setup(self):
        task = self.task
        self.f = bt.agents.GaussianProcess(task.prior.kernel, noise=task.prior.noise).clear(1)
        kernel = task.feedback.constraints.prior.kernel
        self.g = bt.agents.GaussianProcess(kernel, noise=0.01).clear(1)
        self.candidates = np.linspace(-1, 1, 101)[:, None]
        self.start = np.abs(self.candidates - task.safe_point).argmin()

    def act(self, obs):
        mu, sigma = self.f.predict(self.candidates)
        limit, doubt = self.g.predict(self.candidates)
        safe = limit + 3 * doubt <= 0
        safe[self.start] = True
        upper, lower = mu + 3 * sigma, mu - 3 * sigma
        maximisers = upper >= lower[safe].max()
        expanders = np.r_[False, ~safe[:-1]] | np.r_[~safe[1:], False]
        scores = np.where(safe & (maximisers | expanders), sigma, -np.inf)
        return self.task.action(self.candidates[np.argmax(scores)])

    def update(self, action, reward, next_obs):
        for result in self.task.evaluations(action, reward, next_obs):
            self.f.add(result.point, result.value)
            self.g.add(result.point, result.constraints[0])
