import numpy as np

import banditarium as bt

LEVELS = np.linspace(-1, 0.75, 8)


class MultiFidelity(bt.Agent):
    def setup(self):
        d, p = self.task.dim, self.task.fidelity_dim
        kernel = self.task.prior.kernel * self.task.fidelity_kernel
        self.model = bt.agents.GaussianProcess(kernel, noise=self.task.prior.noise).clear(d + p)
        self.levels = np.outer(LEVELS, np.ones(p))
        self.costs = np.array([self.task.cost(z) for z in self.levels]) / self.task.cost()
        origin = np.zeros(d)
        closeness = kernel(rows(origin, self.levels), rows(origin, np.ones(p)))[:, 0]
        self.thresholds = np.sqrt(1 - closeness**2) * self.costs ** (1 / (p + d + 2))

    def act(self, obs):
        task = self.task
        spare = task.target_queries_left(obs) - 2
        candidates = np.linspace(-1, 1, 101)[:, None]
        mu, sigma = self.model.predict(rows(candidates, np.ones(task.fidelity_dim)))
        width = 2.0 if spare > self.costs[0] else 0.0
        point = candidates[np.argmax(mu + width * sigma)]
        _, doubt = self.model.predict(rows(point, self.levels))
        useful = (doubt > self.thresholds) & (self.costs < spare)
        return task.action(point, self.levels[useful.argmax()] if useful.any() else None)

    def update(self, action, reward, next_obs):
        for result in self.task.evaluations(action, reward, next_obs):
            self.model.add(np.append(result.point, result.fidelity), result.value)


def rows(points, fidelities):
    points, fidelities = np.atleast_2d(points, fidelities)
    blank = np.zeros((max(len(points), len(fidelities)), 1))
    return np.hstack([points + blank, fidelities + blank])
