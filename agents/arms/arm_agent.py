"""The base of the K-armed agents, each of which plays one run or a whole batch of them.

Per-arm state has the shape (arms,) for one run and (arms, runs) for a batch, so one line of NumPy
serves both. Arms come first because NumPy reduces across rows far faster than along short ones.
"""

from typing import Any

import numpy as np

from banditarium.agent import Agent
from banditarium.agents import ties
from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import Task


class ArmAgent(Agent):
    """Keeps each arm's number of pulls and mean reward. A subclass writes `act`.

    A class that sets `batched = True` in its own body promises to handle `task.runs`. Subclasses do
    not inherit the promise, so `compare` plays yours one run at a time.

    Attributes:
        t: The number of rounds played.
        received: The number of rewards, which is less while some are delayed.
        counts: Rewards from each arm.
        means: Mean reward of each arm; 0 before its first.
    """

    needs = "single arms and, for delayed rewards, learn() in place of an update() of its own"

    @classmethod
    def plays(cls, task: Task) -> bool:
        # An `update` of its own would credit a delayed reward to the latest pull.
        has_arms = task.arms is not None and not task.duels
        return has_arms and (not task.delayed or cls.update is ArmAgent.update)

    def setup(self) -> None:
        self.t = self.received = 0
        self.counts, self.means = self.table(0.0), self.table(0.0)
        self._is_delayed = self.task.delayed
        self._pulls = self.table(0.0) if self._is_delayed else self.counts
        self._has_pulled_all = False
        self._size = self.task.runs or None
        self._stride = self.task.runs[0] if self.task.runs else 1
        self._offsets = np.arange(self._stride) if self.task.runs else 0

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None:
        self.t += 1
        if self._is_delayed:
            self._take_arrivals(action, reward, next_obs)
        else:
            self._credit(action * self._stride + self._offsets, reward)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        """Update further state. `cell` indexes the pulled arm in any table's `ravel()`.

        `count` and `mean` are that arm's, with this reward included.
        """

    def recommend(self) -> Action:
        """The arm pulled most often."""
        return self.counts.argmax(axis=0)

    def table(self, value: float) -> Array:
        """A new entry for every arm."""
        return np.full((self.task.n_arms, *self.task.runs), value)

    def best(self, scores: Array) -> Action:
        """The arm with the highest score, with ties broken at random."""
        return ties.argmax(scores, self.rng)

    def best_untried_first(self, scores: Array) -> Action:
        """As `best`, once every arm has been pulled."""
        if not self._has_pulled_all:  # Remembered, since looking would slow every later round.
            self._has_pulled_all = self.t >= self.task.n_arms and bool(self._pulls.all())
        if not self._has_pulled_all:
            scores = np.where(self._pulls == 0, np.inf, scores)
        elif self._is_delayed and not self.counts.all():  # Pulled, but nothing is known yet.
            return self.untried()
        return ties.argmax(scores, self.rng)

    def untried(self) -> Action:
        """Of the arms without a reward, one that has been pulled least."""
        return ties.argmax(np.where(self.counts == 0, -self._pulls, -np.inf), self.rng)

    def best_tried(self) -> Action:
        """The arm with the highest mean reward."""
        return np.where(self.counts > 0, self.means, -np.inf).argmax(axis=0)

    def _take_arrivals(self, action: Action, reward: float, next_obs: Observation) -> None:
        self._pulls[action] += 1
        results = self.task.evaluations(action, reward, next_obs)
        for arm, result in zip(self.task.arms_pulled(action, next_obs), results, strict=True):
            self._credit(arm, result.value)

    def _credit(self, cell: Any, reward: Any) -> None:
        self.received += 1
        counts, means = self.counts, self.means
        if self._size is None:  # Python's numbers are faster than NumPy's scalars.
            count, mean = counts.item(cell) + 1, means.item(cell)
        else:
            counts, means = counts.ravel(), means.ravel()
            count, mean = counts[cell] + 1, means[cell]
        counts[cell] = count
        means[cell] = mean = mean + (reward - mean) / count
        self.learn(cell, reward, count, mean)
