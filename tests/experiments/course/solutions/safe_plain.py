"""Python's sets, the observation's own fields, and the last of any ties."""

import banditarium as bt

GRID = [[step / 50 - 1] for step in range(101)]


class SafeOpt(bt.Agent):
    def setup(self):
        prior = self.task.prior
        self.models = [
            bt.agents.GaussianProcess(prior.kernel, noise=noise).clear(1)
            for noise in (prior.noise, 0.01)
        ]

    def act(self, obs):
        (f, f_std), (g, g_std) = (model.predict(GRID) for model in self.models)
        safe = {50} | {i for i in range(101) if -g[i] >= 3 * g_std[i]}
        unsafe = set(range(101)) - safe
        floor = max(f[i] - 3 * f_std[i] for i in safe)
        worth = [i for i in safe if f[i] + 3 * f_std[i] >= floor or {i - 1, i + 1} & unsafe]
        return GRID[max(worth, key=lambda i: (f_std[i], i))]

    def update(self, action, reward, next_obs):
        for model, field in zip(self.models, ["value", "constraints"], strict=True):
            model.add(action, next_obs[field][0])
