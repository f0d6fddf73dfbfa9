"""Whether a cheap fidelity ranks points as the target does."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from banditarium.agents.gp.design import random_design
from banditarium.agents.gp.repeats import value_counts
from banditarium.arrays import Array, Point
from banditarium.tasks import Evaluation, Queries, Query, Task
from banditarium.untried import fingerprint

SHARE = 0.08  # Of the budget: the most that is lost on a fidelity that fails.
FEWEST_TRIED, MOST_TRIED_PER_AXIS = 10, 5
FEWEST_PAIRS, MOST_PAIRS = 4, 8
CHANCE = 0.02  # That unrelated values pass, at any one look.
SAME_FIDELITY = 1e-5  # An action rounds it to float32.
WORST_EVERY = 3  # The best points are worth more, but a correlation needs both ends.


class Audition:
    """Plays a design at one cheap fidelity, then its best and worst points at the target.

    The fidelity passes while its values and the target's are correlated, at the points that have
    both. That needs no model, so it holds on functions that no model can yet forecast. If it
    fails, the target's values still serve as a design.

    Args:
        total: How many evaluations at the target the run allows.

    Attributes:
        space: How many different points there are.
        size: The number of points in the design.
    """

    def __init__(self, task: Task, fidelity: Array, total: float, rng: np.random.Generator) -> None:
        self._task, self.fidelity, self._rng = task, fidelity, rng
        affordable = int(SHARE * total * task.cost() / task.cost(fidelity))
        assert task.bounds is not None
        self._bounds = task.bounds
        self.space = math.prod(value_counts(task.bounds))
        wanted = max(min(affordable, MOST_TRIED_PER_AXIS * task.dim), FEWEST_TRIED)
        self.size = int(min(wanted, self.space))
        self._design = list(random_design(task, self.size, rng))
        self._points: dict[bytes, Point] = {}
        self._cheap: dict[bytes, float] = {}
        self._target: dict[bytes, float] = {}
        self._promoted: set[bytes] = set()
        self._demoted: set[bytes] = set()
        self._count, self._next_appeal = 0, 2 * MOST_PAIRS
        self.passes = total < 2 * FEWEST_PAIRS  # So short a run must take the fidelity on trust.

    def is_own(self, fidelities: Array) -> NDArray[np.bool_]:
        return np.asarray((np.abs(fidelities - self.fidelity) < SAME_FIDELITY).all(axis=-1))

    def observe(self, result: Evaluation) -> None:
        key = fingerprint(self._bounds, result.point)
        if result.is_at_target:
            self._promoted.add(key)
        elif self.is_own(result.fidelity):
            self._count += 1
        else:
            return
        if not result.failed and math.isfinite(result.value):
            self._points[key] = result.point
            (self._target if result.is_at_target else self._cheap)[key] = result.value
            if key in self._cheap and key in self._target:
                self._judge()
        if self.passes and self._count >= self.size and len(set(self._cheap.values())) < 2:
            self.passes = False  # Not even on trust, where it only fails or is flat.

    def suggest(self, running: Queries) -> Query | None:
        """None while the fidelity passes, and nearly always once it has had its chance."""
        started = self._count + self.is_own(running.fidelities).sum()
        if started < self.size:
            return Query(self._next_of_design(), self.fidelity)
        if self.passes:
            return None
        if len(self._cheap) < FEWEST_PAIRS:  # Other workers have them, or most have failed.
            has_more = self._count < 2 * self.size and started < self.space
            return Query(self._random(), self.fidelity) if has_more else None
        waiting = [key for key in self._cheap if key not in self._promoted]
        pairs = len(self._cheap) - len(waiting)
        if pairs >= MOST_PAIRS or not waiting:
            return self._appeal()
        return self.promote(self._points[_extreme(waiting, self._cheap, pairs)])

    def promote(self, point: Point) -> Query | None:
        """This point at the target, unless it has been there."""
        if (key := fingerprint(self._bounds, point)) in self._promoted:
            return None
        self._promoted.add(key)
        return Query(point)

    def _appeal(self) -> Query | None:
        """The target's best point, each time that its points have doubled.

        A design that missed every peak has values that differ by little more than noise.
        """
        if len(self._target) < self._next_appeal:
            return None
        self._next_appeal = 2 * len(self._target)
        best = max(self._target, key=self._target.__getitem__)
        return None if best in self._cheap else Query(self._points[best], self.fidelity)

    def _next_of_design(self) -> Point:
        """Points with a target value from elsewhere come first, since they make cheap pairs."""
        waiting = [k for k in self._target if k not in self._cheap and k not in self._demoted]
        if waiting and len(self._demoted) < MOST_PAIRS:
            self._demoted.add(key := _extreme(waiting, self._target, len(self._demoted)))
            return self._points[key]
        return self._design.pop() if self._design else self._random()

    def _random(self) -> Point:
        point: Point = random_design(self._task, 1, self._rng)[0]
        return point

    def _judge(self) -> None:
        """By a one-sided test of the correlation, of the values themselves or of their ranks."""
        pairs = [(self._cheap[key], y) for key, y in self._target.items() if key in self._cheap]
        if len(pairs) >= FEWEST_PAIRS:
            cheap, target = np.array(pairs).T
            t = stdtrit(len(pairs) - 2, 1 - CHANCE)
            closest = max(_correlation(cheap, target), _correlation(_ranks(cheap), _ranks(target)))
            self.passes = bool(closest > t / math.sqrt(len(pairs) - 2 + t * t))


def _extreme(keys: list[bytes], values: dict[bytes, float], turn: int) -> bytes:
    return (min if turn % WORST_EVERY == 1 else max)(keys, key=values.__getitem__)


def _correlation(a: Array, b: Array) -> float:
    """0 where either is constant."""
    if not (np.ptp(a) and np.ptp(b)):
        return 0.0
    return float(np.corrcoef(a / np.ptp(a), b / np.ptp(b))[0, 1])


def _ranks(values: Array) -> Array:
    """Equal values share theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
