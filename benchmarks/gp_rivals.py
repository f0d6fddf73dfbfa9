"""Other libraries' GP optimisers as Banditarium agents, with their own defaults."""

import warnings

import numpy as np

import banditarium as bt

INITIAL_POINTS = 10


class BoTorchUCB(bt.Agent):
    """Refitted at each step, with our beta."""

    def setup(self):
        import torch

        torch.manual_seed(int(self.rng.integers(2**31)))
        self.points, self.values = [], []

    def acquisition(self, model):
        from botorch.acquisition import UpperConfidenceBound

        beta = 0.2 * self.task.dim * np.log(2 * len(self.values) + 3)
        return UpperConfidenceBound(model, beta=float(beta))

    def act(self, obs):
        import torch
        from botorch.fit import fit_gpytorch_mll
        from botorch.models import SingleTaskGP
        from botorch.optim import optimize_acqf
        from gpytorch.mlls import ExactMarginalLogLikelihood

        if len(self.values) < INITIAL_POINTS:
            return self.rng.uniform(-1, 1, self.task.dim)
        unit = torch.tensor((np.array(self.points) + 1) / 2)
        bounds = torch.tensor([[0.0], [1.0]], dtype=torch.float64).expand(2, self.task.dim)
        with warnings.catch_warnings(action="ignore"):
            model = SingleTaskGP(unit, torch.tensor(self.values, dtype=torch.float64)[:, None])
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            best, _ = optimize_acqf(self.acquisition(model), bounds, 1, 10, raw_samples=256)
        return self.task.action(2 * best[0].numpy() - 1)

    def update(self, action, reward, next_obs):
        for result in self.task.evaluations(action, reward, next_obs):
            self.points.append(result.point)
            self.values.append(result.value)


class BoTorchTS(BoTorchUCB):
    def acquisition(self, model):
        from botorch.acquisition.thompson_sampling import PathwiseThompsonSampling

        return PathwiseThompsonSampling(model)


class BayesOpt(bt.Agent):
    def setup(self):
        from bayes_opt import BayesianOptimization

        self.names = [f"x{axis:03}" for axis in range(self.task.dim)]
        self.optimiser = BayesianOptimization(
            None,
            dict.fromkeys(self.names, (-1, 1)),
            random_state=int(self.rng.integers(2**31)),
            verbose=0,
            allow_duplicate_points=True,
        )

    def act(self, obs):
        if len(self.optimiser.space) < INITIAL_POINTS:
            return self.rng.uniform(-1, 1, self.task.dim)
        suggestion = self.optimiser.suggest()
        return self.task.action([suggestion[name] for name in self.names])

    def update(self, action, reward, next_obs):
        self.optimiser.register(dict(zip(self.names, map(float, action), strict=True)), reward)
