import numpy as np

import banditarium as bt


class Weighing(bt.Agent):
    def setup(self):
        self.totals = np.zeros(self.task.n_arms)
        self.eta = np.sqrt(8 * np.log(self.task.n_arms) / self.task.horizon)

    def act(self, obs):
        # The argmax after Gumbel noise is a draw from the softmax.
        return int(np.argmax(self.eta * self.totals + self.rng.gumbel(size=len(self.totals))))

    def credit(self, payoffs):
        low, high = self.task.reward_range
        self.totals += np.minimum((payoffs - low) / (high - low), 1)


class Hedge(Weighing):
    def update(self, action, reward, next_obs):
        self.credit(next_obs["payoffs"])


class GPMW(Weighing):
    def setup(self):
        super().setup()
        prior = self.task.prior
        self.model = bt.agents.GaussianProcess(prior.kernel, noise=prior.noise).clear(2)

    def update(self, action, reward, next_obs):
        pairs = self.task.outcomes(self.task.features, action, next_obs)
        mu, sigma = self.model.predict(pairs)
        self.credit(mu + 2 * sigma)
        self.model.add(pairs[action], reward)
