"""The experimenter's record of a search for a function's maximum."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from banditarium.arrays import Array, Info
from banditarium.problem import LARGEST_VALUE, Problem

# What a failure is worth while nothing else has been seen and no minimum is stated. With 0,
# failing would pay on every negative objective.
NOTHING_SEEN = -1e9


class Outcome(NamedTuple):
    """An evaluation as the agent sees it, and its noiseless value. Both are finite."""

    value: float
    true_value: float
    failed: bool


class Scoreboard:
    """Adds noise to true values, values failures, and keeps regret and the best observation."""

    def __init__(self, problem: Problem, noise: float, rng: np.random.Generator) -> None:
        self.problem = problem
        self._noise, self._rng = noise, rng
        self._best_value = self._best_true = -math.inf
        self._best_point = problem.bounds.decode(np.zeros(len(problem.bounds)))
        self._lowest_value = self._lowest_true = math.inf
        self._regret = 0.0
        self._unpriced_failures = 0

    def record(self, x: Array, truth: float, at_target: bool = True, share: float = 1.0) -> Outcome:
        """Enter an evaluation, NaN if it failed, that cost `share` of a target query."""
        failed = math.isnan(truth)
        outcome = self._failure() if failed else self._success(truth)
        if at_target and not failed:
            self._best_true = max(self._best_true, truth)
            if outcome.value > self._best_value:
                self._best_value, self._best_point = outcome.value, x.copy()
        earned = outcome.true_value if at_target else self.problem.minimum
        if failed and self.problem.minimum is None and self._lowest_true == math.inf:
            self._unpriced_failures += 1
        elif self.problem.maximum is not None and earned is not None:
            # Failures from before the first value are priced by that value.
            self._regret += (share + self._unpriced_failures) * self.regret(earned)
            self._unpriced_failures = 0
        return outcome

    def regret(self, true_value: float) -> float:
        assert self.problem.maximum is not None
        gap = self.problem.maximum - true_value
        if gap < -1e-6 * max(abs(self.problem.maximum), 1.0):
            warnings.warn(
                f"the objective exceeded its stated maximum, {self.problem.maximum}; "
                "such values count as zero regret",
                stacklevel=2,
            )
        return max(gap, 0.0)

    def credit(self, outcome: Outcome) -> float:
        """A reward that beats the 0 of earning nothing, also on a negative objective."""
        if self.problem.minimum is not None:
            return outcome.value - min(0.0, self.problem.minimum)
        value = outcome.value
        root = math.hypot(value, 2.0)
        return (value + root) / 2 if value >= 0 else 2 / (root - value)  # Equal, but no cancelling.

    def info(self, cumulative: bool = True) -> Info:
        info: Info = {"best_value": self._best_value, "best_point": self._best_point.copy()}
        if self.problem.maximum is not None:
            info["simple_regret"] = max(self.problem.maximum - self._best_true, 0.0)
            if cumulative:
                info["cumulative_regret"] = self._regret
        return info

    def _success(self, truth: float) -> Outcome:
        value = truth + self._noise * self._rng.standard_normal()
        value = min(max(value, -LARGEST_VALUE), LARGEST_VALUE)
        self._lowest_value = min(self._lowest_value, value)
        self._lowest_true = min(self._lowest_true, truth)
        return Outcome(value, truth, failed=False)

    def _failure(self) -> Outcome:
        if self.problem.minimum is not None:
            return Outcome(self.problem.minimum, self.problem.minimum, failed=True)
        if self._lowest_true == math.inf:
            return Outcome(NOTHING_SEEN, NOTHING_SEEN, failed=True)
        return Outcome(self._lowest_value, self._lowest_true, failed=True)
