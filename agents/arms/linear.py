"""Contextual agents that fit one ridge regression for each arm."""

from abc import abstractmethod

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents import ties
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

MAX_MODEL_ENTRIES = 2 * 10**8


class LinearAgent(Agent):
    """For each arm, A = ridge * I + sum x x^T and theta = inv(A) @ sum reward * x."""

    needs = "contexts"

    def __init__(self, ridge: float) -> None:
        self.ridge = checks.positive("ridge", ridge)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return task.shows("context")

    @abstractmethod
    def scores(self, means: Array, widths: Array) -> Array:
        """From each arm's theta . x and sqrt(x^T inv(A) x)."""

    def setup(self) -> None:
        n_arms, dim = self.task.n_arms, self.task.dim
        checks.integer("n_arms * dim^2", n_arms * dim**2, high=MAX_MODEL_ENTRIES)
        self.theta = np.zeros((n_arms, dim))
        self._inverses = np.tile(np.eye(dim) / self.ridge, (n_arms, 1, 1))

    def act(self, obs: Observation) -> Action:
        x = self.task.read(obs)["context"]
        widths = np.sqrt(np.abs((self._inverses @ x).dot(x)))
        return ties.argmax(self.scores(self.theta.dot(x), widths), self.rng)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        results = self.task.evaluations(action, reward, next_obs)
        for arm, result in zip(self.task.arms_pulled(action, next_obs), results, strict=True):
            self._learn(arm, result.point, result.value)

    def _learn(self, arm: int, x: Array, reward: float) -> None:
        inverse, theta = self._inverses[arm], self.theta[arm]
        direction = inverse.dot(x)
        gain = direction / (1 + x.dot(direction))  # Sherman-Morrison, so that nothing is inverted.
        theta += gain * (reward - theta.dot(x))
        inverse -= gain[:, None] * direction


class LinUCB(LinearAgent):
    """A_t = argmax theta_a . x + alpha * sqrt(x^T inv(A_a) x)  (Li et al., 2010)"""

    def __init__(self, alpha: float = 1.0, *, ridge: float = 1.0) -> None:
        super().__init__(ridge)
        self.alpha = checks.number("alpha", alpha, low=0)

    def scores(self, means: Array, widths: Array) -> Array:
        return means + self.alpha * widths


class LinTS(LinearAgent):
    """A_t = argmax w_a . x, with w_a ~ N(theta_a, scale^2 inv(A_a))  (Agrawal and Goyal, 2013)

    Only w_a . x matters, so that one number is drawn in place of the vector.
    """

    def __init__(self, scale: float = 0.5, *, ridge: float = 1.0) -> None:
        super().__init__(ridge)
        self.scale = checks.number("scale", scale, low=0)

    def scores(self, means: Array, widths: Array) -> Array:
        return means + self.scale * widths * self.rng.standard_normal(len(means))
