"""The experimenter's record of a search."""

import math
import warnings
from collections import UserDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from banditarium.arrays import LARGEST_VALUE, Array, Info
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.errors import ObjectiveError
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace

# What a failure is worth while nothing else has been seen and no worst value is stated. With 0,
# failing would pay on every negative objective.
NOTHING_SEEN = -1e9
# A loss may overflow where it diverges. So many times, with no value in between, is its scale.
MOST_OVERFLOWS = 20


class Outcome(NamedTuple):
    """An evaluation as the agent sees it, and its noiseless value: finite, and higher is better."""

    value: float
    true_value: float
    failed: bool
    constraints: tuple[float, ...] = ()
    is_violation: bool = False


class Parameters(UserDict[str, Any]):
    """A named point in `info`. A vector env would force a dict's values into the first's types."""


def shown(space: SearchSpace, numbers: Array) -> Any:
    point = space.natural(numbers)
    return Parameters(point) if space.names else point


def breaks_any(constraints: tuple[float, ...]) -> bool:
    return any(constraint > 0 for constraint in constraints)


class Scoreboard:
    """Adds noise to true values, values failures, and keeps regret and the best observation.

    Inside, higher is better. `info` and `log` have the function's own sign. An infeasible
    evaluation is seen as it is, but earns what a failure does.

    Attributes:
        log: Takes every evaluation, if someone who will read it has put one here.
        best_x: Where the best feasible value at the target was seen, as the space's numbers.
        lowest: The worst successful, feasible outcome.
        unpriced_failures: How many were worth `NOTHING_SEEN`.
        violations: How many evaluations broke a constraint, at any fidelity.
    """

    def __init__(
        self,
        problem: Problem,
        noise: float,
        rng: np.random.Generator,
        replicate: Callable[[Array, np.random.Generator], float] | None = None,
    ) -> None:
        self.problem = problem
        self.log: EvaluationLog | None = None
        self.sign = -1.0 if problem.minimize else 1.0
        ends = problem.maximum, problem.minimum
        self.ceiling, self.floor = (
            None if end is None else self.sign * end for end in ends[:: int(self.sign)]
        )
        self.best_x: Array | None = None
        self.lowest: Outcome | None = None
        self.unpriced_failures = self.violations = self._overflows = 0
        self._has_value = False
        self._unknown = (0.0,) * problem.constraints
        self._noise, self._rng, self._replicate = noise, rng, replicate
        self._best_value = self._best_true = -math.inf
        self._regret = 0.0

    def record(
        self,
        x: Array,
        returned: float,
        constraints: tuple[float, ...],
        at_target: bool = True,
        share: float = 1.0,
        **columns: Any,
    ) -> Outcome:
        """Enter what the function returned, NaN if it failed, at `share` of the target's cost."""
        truth = self.sign * returned
        if is_violation := bool(constraints) and breaks_any(constraints):
            self.violations += 1
        if abs(truth) <= LARGEST_VALUE:
            outcome = self._success(x, truth, constraints, is_violation)
            if at_target and not is_violation:
                self._best_true = max(self._best_true, truth)
                if outcome.value > self._best_value:
                    self._best_value, self.best_x = outcome.value, x
        else:
            if not math.isnan(truth):
                self._take_overflow(truth)
            outcome = self._failure()
        paid = self._failure() if is_violation else outcome
        earned = paid.true_value if at_target else self.floor
        if self.floor is None and self.lowest is None:
            self.unpriced_failures += 1
        elif self.ceiling is not None and earned is not None:
            self._regret += share * self.regret(earned)
        if self.log is not None:
            value = math.nan if outcome.failed else self.own(outcome.value)
            self.log.add(x, value, constraints, columns)
        return outcome

    def reward(self, outcome: Outcome) -> float:
        return (self._failure() if outcome.is_violation else outcome).value

    def own(self, value: Any) -> Any:
        """With the function's own sign. Adding 0 turns -0.0 into 0.0."""
        return self.sign * value + 0.0

    def check_ending(self) -> None:
        if self._overflows and not self._has_value:
            raise _past_the_limit("nothing but values")

    def regret(self, true_value: float) -> float:
        assert self.ceiling is not None
        gap = self.ceiling - true_value
        if gap < -1e-6 * max(abs(self.ceiling), 1.0):
            passed = (
                "fell below its stated minimum" if self.sign < 0 else "exceeded its stated maximum"
            )
            warnings.warn(
                f"the objective {passed}, {self.sign * self.ceiling}; "
                "such values count as zero regret",
                stacklevel=2,
            )
        return max(gap, 0.0)

    def credit(self, outcome: Outcome) -> float:
        """A reward that beats the 0 of earning nothing, also on a negative objective."""
        value = self.reward(outcome)
        if self.floor is not None:
            return value - min(0.0, self.floor)
        root = math.hypot(value, 2.0)
        return (value + root) / 2 if value >= 0 else 2 / (root - value)  # Equal, but no cancelling.

    def info(self, cumulative: bool = True) -> Info:
        best = None if self.best_x is None else shown(self.problem.bounds, self.best_x)
        info: Info = {"best_value": self.own(self._best_value), "best_point": best}
        if self.problem.constraints:
            info["violations"] = self.violations
        if self.ceiling is not None:
            info["simple_regret"] = max(self.ceiling - self._best_true, 0.0)
            if cumulative:
                info["cumulative_regret"] = self._regret
                if self.unpriced_failures and self.lowest is not None:
                    each = self.regret(self.lowest.true_value)
                    info["cumulative_regret"] += self.unpriced_failures * each
        return info

    def _success(
        self, x: Array, truth: float, constraints: tuple[float, ...], is_violation: bool
    ) -> Outcome:
        self._has_value = True
        if self._replicate is None:
            value = truth + self._noise * self._rng.standard_normal()
        else:
            value = self.sign * self._replicate(x, self._rng)
        value = min(max(value, -LARGEST_VALUE), LARGEST_VALUE)
        lowest = self.lowest or Outcome(math.inf, math.inf, True)
        if (value < lowest.value or truth < lowest.true_value) and not is_violation:
            self.lowest = Outcome(
                min(value, lowest.value), min(truth, lowest.true_value), True, self._unknown
            )
        return Outcome(value, truth, False, constraints, is_violation)

    def _failure(self) -> Outcome:
        if self.floor is not None:
            return Outcome(self.floor, self.floor, True, self._unknown)
        return self.lowest or Outcome(NOTHING_SEEN, NOTHING_SEEN, True, self._unknown)

    def _take_overflow(self, truth: float) -> None:
        """On the bad side it is a failure. On the good side, that would hide the optimum."""
        if truth > 0:
            raise _past_the_limit(f"{self.sign * truth:g}, which is")
        self._overflows += 1
        if self._overflows >= MOST_OVERFLOWS:
            self.check_ending()


def _past_the_limit(what: str) -> ObjectiveError:
    return ObjectiveError(
        f"the objective returned {what} past the limit of ±{LARGEST_VALUE:.2g}: return its "
        "logarithm, or use other units"
    )
