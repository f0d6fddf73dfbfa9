"""When a long search should start again."""

import math
import statistics
from collections.abc import Callable

from banditarium.agents.gp.repeats import value_counts
from banditarium.agents.search.fresh_starts import FreshStarts
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array, Point
from banditarium.tasks import Evaluation

# All were tuned on the odd BBOB functions, Branin and Hartmanns, with 200 to 1,000 evaluations.
PATIENCE, PATIENCE_PER_AXIS, PATIENCE_PER_JOB = 20, 4, 2  # In results.
ROOM = 2  # Times the patience: the least budget in which a new search can catch up.
NO_GAIN, NOISY_GAIN = 1e-7, 2.0  # Of the best value's lead over the first ones; in deviations.
FIRST_VALUES = 16
NOISY_SEARCH_PER_AXIS = 12  # Noise hides a slow climb, so such a search lasts at least this long.


class Restarts:
    """Begins a fresh search whenever the one under way has stopped gaining.

    Args:
        agent: It makes the first search, and has every result.
        blank: Gives the agent of which later searches are copies.
        earliest: The first search has at least so many evaluations.
        pooled_share: Under noise, this last share of the budget is the first agent's again. Only
            all the results together can tell which peak is highest.
    """

    def __init__(
        self, agent: GPAgent, blank: Callable[[], GPAgent], earliest: int, pooled_share: float
    ) -> None:
        self._agent, self._blank = agent, blank
        self._earliest, self._pooled_share = earliest, pooled_share
        assert agent.task.bounds is not None
        self._space = math.prod(value_counts(agent.task.bounds))
        self._starts, self._gains = FreshStarts(agent.task), Gains()
        self._has_begun = False

    def suggest(self, running: Array, left: float | None) -> Point | None:
        """None where the first agent should choose. `left` is a share of the budget."""
        self._has_begun = True
        agent, used = self._agent, self._agent.model.count + len(running)
        if used < self._earliest:
            return None
        if left is not None and left < 0:  # A study can go on past its plan.
            left = None
        noise = agent.noise or agent.model.measured_noise
        kept = self._pooled_share if noise else 0.0
        if noise:
            if left is None or left < kept:
                return None
            agent.model.refresh()  # Or else each `recommend` would fit it from scratch.
        # On a clock too, by the pace so far.
        spare = None if left is None else round(used * (left - kept) / max(1 - left, 1e-9))
        if self._is_due(spare, len(running), noise):
            self._starts.begin(self._blank(), spare, running)
            self._gains = Gains()
        return self._starts.suggest(running) if self._starts.current else None

    def observe(self, result: Evaluation) -> None:
        if result.is_at_target and self._starts.observe(result):
            self._gains.add(result, is_history=not self._has_begun)

    def _is_due(self, spare: int | None, jobs: int, noise: float) -> bool:
        dim = self._agent.task.dim
        patience = PATIENCE + PATIENCE_PER_AXIS * dim + PATIENCE_PER_JOB * jobs
        has_time = spare is None or spare > ROOM * patience
        # In a small space, blind searches would mostly repeat each other's points.
        has_space = self._space > self._agent.model.count**2
        is_young = noise and len(self._gains) <= NOISY_SEARCH_PER_AXIS * (dim + 1)
        return has_time and has_space and not is_young and self._gains.have_ceased(patience, noise)


class Gains:
    """How the best feasible value of one search has risen."""

    def __init__(self) -> None:
        self._first: list[float] = []
        self._best = -math.inf
        self._bests: list[float] = []

    def __len__(self) -> int:
        return len(self._bests)

    def add(self, result: Evaluation, is_history: bool) -> None:
        """A history may never have climbed its best point, so it uses up no patience."""
        if result.is_feasible:
            self._best = max(self._best, result.value)
            if len(self._first) < FIRST_VALUES:
                self._first.append(result.value)
        if not is_history:
            self._bests.append(self._best)

    def have_ceased(self, patience: int, noise: float) -> bool:
        """Never while all is flat or failing, where what was tried shows where else to look."""
        if len(self) <= patience or not self._first:
            return False
        lead = self._best - statistics.median(self._first)
        gain = self._best - self._bests[-patience]
        return lead > 0 and gain <= max(NO_GAIN * lead, NOISY_GAIN * noise)
