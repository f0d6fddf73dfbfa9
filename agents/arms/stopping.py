"""Best-arm identification at a fixed confidence."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.arms.divergences import NEEDS, divergence_for, has_divergence
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task


class StoppingAgent(ArmAgent):
    """Plays `explore`, which a subclass writes, until it is sure of the best arm; then that arm.

    It stops when the likelihood ratio of the best mean against every other arm's passes
    ln((1 + ln t) / delta) (Garivier and Kaufmann, 2016). That threshold is the usual one. It has
    no proof, unlike the paper's far higher one.

    Args:
        delta: The chance of a wrong answer that it allows itself.
    """

    needs = f"{NEEDS}, and no contexts or opponent"

    def __init__(self, delta: float = 0.05) -> None:
        self.delta = checks.positive("delta", delta, 1)

    @classmethod
    def plays(cls, task: Task) -> bool:
        is_steady = not task.feedback.context_dim and task.feedback.opponent is None
        return super().plays(task) and has_divergence(task) and is_steady

    @abstractmethod
    def explore(self) -> Action:
        """The next arm, once every arm has a reward."""

    def setup(self) -> None:
        super().setup()
        self._divergence = divergence_for(self.task)
        self._stopped_at = np.full(self.task.runs, np.inf)
        self._answer = np.zeros(self.task.runs, np.int64)
        self._is_ready = self._have_all_stopped = False

    def act(self, obs: Observation) -> Action:
        if not self._is_ready:
            return self.untried()
        return self._unless_stopped(0 if self._have_all_stopped else self.explore())

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self._is_ready = self._is_ready or bool(self.counts.all())
        if self._is_ready and not self._have_all_stopped:
            best = self.best(self.means)
            threshold = math.log((1 + math.log(self.received)) / self.delta)
            stops = (self.evidence_for(best).min(axis=0) > threshold) & (self._stopped_at > self.t)
            if stops.any():
                np.copyto(self._stopped_at, self.t, where=stops)
                np.copyto(self._answer, best, where=stops)
                self._have_all_stopped = bool(self._stopped_at.max() <= self.t)

    def evidence_for(self, leader: Action) -> Array:
        """The log likelihood ratio that an arm is better than each other; inf against itself."""
        cell = leader * self._stride + self._offsets
        count, mean = self.counts.ravel()[cell], self.means.ravel()[cell]
        evidence: Array = self._divergence.evidence(count, mean, self.counts, self.means)
        evidence *= self.means < mean
        evidence.ravel()[cell] = np.inf
        return evidence

    def recommend(self) -> Action:
        """Its answer or, before it stops, the best mean so far."""
        return self._unless_stopped(self.best_tried())

    def pulls_to_stop(self) -> Any:
        return self._stopped_at.copy()[()]

    def _unless_stopped(self, arms: Action) -> Action:
        if self.task.runs:
            return np.where(self._stopped_at <= self.t, self._answer, arms)
        return int(self._answer if self._have_all_stopped else arms)


class UniformSampling(StoppingAgent):
    """Pull the arms in turn until the best is known: what a cleverer rule must beat."""

    batched = True

    def explore(self) -> Action:
        return self.t % self.task.n_arms
