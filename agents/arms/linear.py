"""Agents that take rewards to be linear in a context, or in the arms' features."""

from abc import abstractmethod
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents import ties
from banditarium.agents.arms.ridge import Ridge
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task

MAX_MODEL_ENTRIES = 2 * 10**8


class LinearAgent(Agent):
    """Plays the highest of `scores`, in one run or a batch of them.

    Attributes:
        model: With a context, a regression for each arm. With features, one for all arms.
    """

    needs = "contexts, or arms with features and no opponent"

    def __init__(self, ridge: float, intercept: bool) -> None:
        self.ridge = checks.positive("ridge", ridge)
        self.intercept = checks.flag("intercept", intercept)

    @classmethod
    def plays(cls, task: Task) -> bool:
        has_features = task.features is not None or task.shows("features")
        return task.shows("context") or (has_features and task.feedback.opponent is None)

    @classmethod
    def cells(cls, task: Task) -> int:
        regressions = task.n_arms if task.shows("context") else 1
        return (regressions * task.dim + task.n_arms) * task.dim // 4

    @abstractmethod
    def scores(self, points: Array) -> Array:
        """From `model`, at each column of `points`."""

    def setup(self) -> None:
        task = self.task
        self._is_per_arm = task.shows("context")
        self._fixed = None if task.features is None else task.features.T.copy()
        shape = *task.runs, task.n_arms if self._is_per_arm else 1
        checks.integer("regressions * dim^2", np.prod(shape) * task.dim**2, high=MAX_MODEL_ENTRIES)
        self.model = Ridge(shape, task.dim, self.ridge, self.intercept)
        self._firsts = np.arange(task.runs[0]) * shape[-1] if task.runs else 0
        self._has_untried = self.intercept

    def act(self, obs: Observation) -> Action:
        scores = self.scores(self._points(obs))
        if self._has_untried:  # Nothing bounds an intercept before its first result.
            scores[self.model.count == 0] = np.inf
            self._has_untried = not self.model.count.all()
        return ties.argmax(self._by_arm(scores), self.rng)

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None:
        task = self.task
        arms = task.arms_pulled(action, next_obs) if task.delayed else [action]
        for arm, result in zip(arms, task.evaluations(action, reward, next_obs), strict=True):
            which = self._firsts + arm if self._is_per_arm else self._firsts
            self.model.add(which, result.point, result.value)

    def recommend(self) -> Action | None:
        """Of fixed arms, the one with the highest estimate."""
        if self._fixed is None:
            return None
        return self._by_arm(self.model.predict(self._fixed)[0]).argmax(axis=0)

    def _points(self, obs: Observation) -> Array:
        if not self._is_per_arm and self._fixed is not None:
            return self._fixed
        shown: Array = self.task.read(obs)["context" if self._is_per_arm else "features"]
        return shown.reshape(*self.task.runs, 1, -1, self.task.dim).mT

    def _by_arm(self, scores: Array) -> Array:
        return scores.reshape(*self.task.runs, -1).T


class LinUCB(LinearAgent):
    """A_t = argmax theta . x + alpha * sqrt(x^T inv(A) x)  (Li et al., 2010)

    Args:
        alpha: In the rewards' units.
        intercept: Whether x has a further 1, whose weight `ridge` does not shrink.
    """

    batched = True

    def __init__(self, alpha: float = 1.0, *, ridge: float = 0.5, intercept: bool = True) -> None:
        super().__init__(ridge, intercept)
        self.alpha = checks.number("alpha", alpha, low=0)

    def scores(self, points: Array) -> Array:
        means, widths = self.model.predict(points)
        return means + self.alpha * widths


class LinTS(LinearAgent):
    """A_t = argmax w . x, with w ~ N(theta, scale^2 inv(A))  (Agrawal and Goyal, 2013)

    Args:
        scale: In the rewards' units. The noise's standard deviation gives the exact posterior.
        intercept: As for `LinUCB`.
    """

    batched = True

    def __init__(self, scale: float = 0.5, *, ridge: float = 0.5, intercept: bool = True) -> None:
        super().__init__(ridge, intercept)
        self.scale = checks.number("scale", scale, low=0)

    def scores(self, points: Array) -> Array:
        return self.model.sample(points, self.scale, self.rng)
