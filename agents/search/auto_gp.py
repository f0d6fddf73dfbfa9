"""The agent for someone who only wants the optimum."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition, CappedBound
from banditarium.agents.gp.ascent import Ascent
from banditarium.agents.gp.failures import FEWEST_ORDINARY, Sifted
from banditarium.agents.gp.maximiser import Climber, Maximiser
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.trend import Trend
from banditarium.agents.gp.warp import LogTails
from banditarium.agents.search.allowance import Allowance
from banditarium.agents.search.audition import MOST_PAIRS
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.agents.search.gp_ei import GPEI
from banditarium.agents.search.restarts import Restarts
from banditarium.agents.search.scout import Scout
from banditarium.agents.search.terrain import Terrain
from banditarium.arrays import Action, Array, Point
from banditarium.blas import one_thread
from banditarium.kernels import Kernel
from banditarium.tasks import Evaluation, Queries, Query

# All were tuned on the odd BBOB functions and the noisy Branin and Hartmanns.
DESIGN_SHARE, LARGEST_DESIGN = 1 / 6, 16  # A climb needs a start on the right hill.
FINAL_SHARE = 0.35  # Of the budget, in which a new peak could no longer be climbed.
# The chance of a local step, by its promise as a share of the best point's lead over others.
CLIMBING, POLISHING, RESTING = 0.8, 0.5, 0.03
WORTHWHILE, NEGLIGIBLE = 1e-3, 1e-5
APART = 0.05  # Of the box's diagonal: a point so far from the best is another one.
DROWNING_NOISE = 0.1  # Of the relief. Beyond it, the best value is only the luckiest.
FLANK_WIDTH = 30.0  # Plays points a few noise deviations below the top.


class AutoGP(GPEI):
    """Expected improvement under two GPs: one of the whole space, and one around the best point.

    The local GP turns to follow a valley at any angle, and shrinks as the search closes in. Where
    it has reason to suspect noise, it evaluates the best point again. Once noise hides the peak's
    shape, the global GP alone plays the peak's flanks, and at the end Thompson samples.

    In a long run, a search that has stopped gaining gives way to a fresh one: see `Restarts`.

    Where cheap fidelities save cost or time, a `Scout` searches at one of them first. The global GP
    then models the target as a multiple of what the scout found, plus a smooth bias.

    Under constraints both weigh a point by its chance of being feasible, as `GPEI` does.

    With a given kernel, a task's prior, or no axis of many ordered values, there is no local GP.
    """

    default_warp = LogTails(plain_lead=3.0)  # It has other ways not to settle early.
    settles = False  # Only simple regret counts, so it goes on looking for a higher peak.
    _may_restart = True  # Not in the copies that it makes of itself.

    def setup(self) -> None:
        task, bounds = self.task, self.task.bounds
        self._allowance = Allowance(task)
        self._terrain = Terrain(task, self._allowance.total)
        self._left: float | None = None
        self._scout: Scout | None = None
        self._trend: Trend | None = None
        self._earlier: list[Evaluation] = []
        super().setup()
        self._ascent = None
        if bounds and self._terrain.fine_axes and self.kernel is None and task.prior is None:
            self._ascent = Ascent(
                bounds,
                self._terrain.fine_axes,
                self.rng,
                self.limits,
                checks_noise=self.noise is None,
            )
        self._restarts = None
        if self._ascent and self._may_restart and not self._allowance.rewards_thrift:
            earliest = self._terrain.first_search
            self._restarts = Restarts(self, self._for_one_search, earliest, FINAL_SHARE)

    def make_maximiser(self) -> Maximiser:
        if isinstance(maximiser := super().make_maximiser(), Climber):
            self._terrain.adjust(maximiser)
        return maximiser

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        running = self._stacked(pending)
        self._left = self._allowance.share_left(self.last_obs, running)
        if self._allowance.rewards_thrift and (query := self._scouting_step(running)):
            return query
        running = running.at_target()
        if (
            self._restarts
            and (point := self._restarts.suggest(running.points, self._left)) is not None
        ):
            return Query(point)
        if self._terrain.has_ripples and self._is_drowned:  # Noise would pass for ripples.
            self._terrain.has_ripples = False
            self.maximiser = self.make_maximiser()
            self.model.relearn(self._kernel_to_learn(self.task.dim))
        if self._ascent and self.model.count >= self._design_size and not self._is_drowned:
            data = self.model.sifted()
            if data.successes >= FEWEST_ORDINARY:
                point = self._local_step(self._ascent, data, running.points)
                if point is not None:
                    return Query(point)
        return super().suggest(running)

    @one_thread
    def observe(self, result: Evaluation) -> None:
        self._allowance.charge(result)
        super().observe(result)
        if self._restarts:
            self._restarts.observe(result)
        if self._scout:
            self._scout.observe(result)
        elif self._allowance.rewards_thrift:
            self._earlier.append(result)

    @property
    def acquisition_name(self) -> str:  # type: ignore[override]
        return "score" if self._plays_flanks else GPEI.acquisition_name

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        if self._plays_flanks:
            if (self.rng.random() if self._left is None else self._left) <= FINAL_SHARE:
                return posterior.sample(self.rng)
            return CappedBound(posterior.hallucinate(pending), FLANK_WIDTH)
        improvement = self.limits.improvement(
            posterior, pending, self._terrain.boldness(self._left)
        )
        return self._unless_tried(improvement, pending)

    @one_thread
    def recommend(self) -> Action | None:
        """The best point seen or, where noise hides the peak, the highest posterior mean."""
        data = self.model.sifted()
        if self._scout and not self.model.count and not self.task.n_constraints:
            return self._scout.recommend()
        if self._ascent is None or self._is_drowned or not data.successes:
            return super().recommend()
        if self.model.measured_noise and self._ascent.relief == math.inf:
            return super().recommend()  # No climb has yet shown that the peak stands out.
        return self.best_feasible(*(column[: data.successes] for column in data.rows[:2]))

    def _for_one_search(self) -> GPAgent:
        twin = copy.copy(self)
        twin._may_restart = False
        return twin

    def _scouting_step(self, running: Queries) -> Query | None:
        """The scout's query. If it has none, what it has learned goes into the global GP."""
        if self._scout is None:
            self._scout = Scout(self.task, self._for_one_search(), self._earlier)
        if query := self._scout.suggest(self.last_obs, running, self._left):
            return query
        if self._scout.search.model.count:  # The audition's pairs are the target's design.
            self._design_size = min(self._design_size, MOST_PAIRS)
        trend = self._scout.trend(self._left)
        if trend is not self._trend:
            self._trend, self._design_size = trend, 0
            if self.kernel is None and self.task.prior is None:
                self.model.relearn(self._kernel_to_learn(self.task.dim))
        return None

    def _local_step(self, ascent: Ascent, data: Sifted, pending: Array) -> Point | None:
        if not len(rows := self.limits.feasible_rows(data)):
            return None
        points, values = data.rows.points[rows], data.rows.values[rows]
        best, dim = values.argmax(), self.task.dim
        ascent.move_to(points[best], float(values[best]))
        offsets = points - points[best]
        others = values[np.vecdot(offsets, offsets) > (2 * APART) ** 2 * dim]
        lead = values[best] - others.max(initial=values.min())
        is_final = self._left is not None and self._left <= FINAL_SHARE
        if ascent.promise <= NEGLIGIBLE * lead:
            chance = RESTING
        elif is_final:
            chance = 1.0
        else:
            chance = CLIMBING if ascent.promise > WORTHWHILE * lead else POLISHING
        chance *= (
            1 + len(self._terrain.fine_axes) / dim
        ) / 2  # Only global steps change the other axes.
        if self.rng.random() >= chance:
            return None
        return ascent.step(data, int(rows[best]), pending, is_final)

    @property
    def _plays_flanks(self) -> bool:
        return self._is_drowned and not self.limits.models  # A constrained top has no flanks.

    @property
    def _is_drowned(self) -> bool:
        ascent, noise = self._ascent, self.noise or self.model.measured_noise
        return ascent is not None and noise > DROWNING_NOISE * ascent.relief

    def _default_design_size(self) -> int:
        size = super()._default_design_size()
        if size == 1 or not self._terrain.fine_axes:
            return size
        return max(size, min(int(DESIGN_SHARE * (self._allowance.total or 0)), LARGEST_DESIGN))

    def _kernel_to_learn(self, dim: int) -> Kernel:
        return self._terrain.kernel(self._trend)
