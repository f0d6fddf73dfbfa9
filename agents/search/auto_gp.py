"""The agent for someone who only wants the optimum."""

import math
from collections.abc import Sequence

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition, CappedBound, LogExpectedImprovement
from banditarium.agents.gp.ascent import Ascent
from banditarium.agents.gp.failures import FEWEST_ORDINARY, Sifted
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.repeats import value_counts
from banditarium.agents.gp.warp import LogTails
from banditarium.agents.search.gp_ei import GPEI
from banditarium.arrays import Action, Array, Point
from banditarium.blas import one_thread
from banditarium.kernels import Kernel, Matern52, SquaredExponential
from banditarium.tasks import Query

# All were tuned on the odd BBOB functions, half of the tables, and noisy Branin and Hartmanns.
FINE_VALUES = 30  # An axis with fewer has no room for a climb.
DESIGN_SHARE, LARGEST_DESIGN = 1 / 6, 16  # A climb needs a start on the right hill.
FINAL_SHARE = 0.35  # Of the budget, in which a new peak could no longer be climbed.
# The chance of a local step, by its promise as a share of the best point's lead over others.
CLIMBING, POLISHING, RESTING = 0.8, 0.5, 0.03
WORTHWHILE, NEGLIGIBLE = 1e-3, 1e-5
APART = 0.05  # Of the box's diagonal: a point so far from the best is another one.
DROWNING_NOISE = 0.1  # Of the relief. Beyond it, the best value is only the luckiest.
FLANK_WIDTH = 30.0  # Plays points a few noise deviations below the top.
FINE_LENGTH, COARSE_LENGTH = 0.35, 0.7  # Prior lengthscales, in half diagonals of the box.
# Where the budget buys a grid with this many points a side, or few values are possible, exploring
# pays. In the first case ripples on the hills can be learned too, and the best found among them.
COVERING_SIDE, BOLDNESS = 6, 1.7
RIPPLE_LENGTH, RIPPLE_VARIANCE = 0.2, 0.04  # Relative to the hills'.
USUAL_BUDGET = 100  # Where the task does not say.


class AutoGP(GPEI):
    """Expected improvement under two GPs: one of the whole space, and one around the best point.

    The local GP turns to follow a valley at any angle, and shrinks as the search closes in. Where
    it has reason to suspect noise, it evaluates the best point again. Once noise hides the peak's
    shape, the global GP alone plays the peak's flanks, and at the end Thompson samples.

    With a given kernel, a task's prior, or no axis of many ordered values, there is no local GP.
    """

    default_warp = LogTails(plain_lead=3.0)  # It has other ways not to settle early.

    def setup(self) -> None:
        task, bounds = self.task, self.task.bounds
        counts = value_counts(bounds) if bounds else []
        ordered = set(range(len(counts))) - set(bounds.categories if bounds else ())
        self._fine_axes = [axis for axis in sorted(ordered) if counts[axis] >= FINE_VALUES]
        self._can_cover = (task.horizon or USUAL_BUDGET) ** (1 / task.dim) >= COVERING_SIDE
        super().setup()
        self._ascent = None
        if bounds and self._fine_axes and self.kernel is None and task.prior is None:
            self._ascent = Ascent(
                bounds, self._fine_axes, self.rng, checks_noise=self.noise is None
            )

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        if self._can_cover and self._is_drowned:  # Noise hides ripples, and would pass for them.
            self._can_cover = False
            self.model.relearn(self._kernel_to_learn(self.task.dim))
        if self._ascent and self.model.count >= self._design_size and not self._is_drowned:
            data, running = self.model.sifted(), self._stacked(pending).points
            if data.successes >= FEWEST_ORDINARY:
                point = self._local_step(self._ascent, data, running)
                if point is not None:
                    return Query(point)
        return super().suggest(pending)

    @property
    def acquisition_name(self) -> str:  # type: ignore[override]
        return "score" if self._is_drowned else GPEI.acquisition_name

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        if self._is_drowned:
            left = self._share_left(pending)
            if (self.rng.random() if left is None else left) <= FINAL_SHARE:
                return posterior.sample(self.rng)
            return CappedBound(posterior.hallucinate(pending), FLANK_WIDTH)
        boldness = BOLDNESS if self._can_cover or not self._fine_axes else 1.0
        improvement = LogExpectedImprovement.over_best(posterior, pending, boldness)
        return self._unless_tried(improvement, pending)

    @one_thread
    def recommend(self) -> Action | None:
        """The best point seen or, where noise hides the peak, the highest posterior mean."""
        data = self.model.sifted()
        if self._ascent is None or self._is_drowned or not data.successes:
            return super().recommend()
        return self.task.action(data.rows.points[data.rows.values[: data.successes].argmax()])

    def _local_step(self, ascent: Ascent, data: Sifted, pending: Array) -> Point | None:
        points, values = data.rows.points[: data.successes], data.rows.values[: data.successes]
        best, dim = values.argmax(), self.task.dim
        ascent.move_to(points[best], float(values[best]))
        offsets = points - points[best]
        others = values[np.vecdot(offsets, offsets) > (2 * APART) ** 2 * dim]
        lead = values[best] - others.max(initial=values.min())
        left = self._share_left(pending)
        is_final = left is not None and left <= FINAL_SHARE
        if ascent.promise <= NEGLIGIBLE * lead:
            chance = RESTING
        elif is_final:
            chance = 1.0
        else:
            chance = CLIMBING if ascent.promise > WORTHWHILE * lead else POLISHING
        chance *= (1 + len(self._fine_axes) / dim) / 2  # Only global steps change the other axes.
        return ascent.step(data, pending, is_final) if self.rng.random() < chance else None

    def _share_left(self, pending: Array) -> float | None:
        """Of the evaluations, the cost or the time, whichever ends first. None with no limit."""
        task, used, shares = self.task, self.model.count + len(pending), []
        if task.horizon:
            shares.append(1 - used / task.horizon)
        if task.fidelity and task.fidelity.budget:
            shares.append(1 - used * task.cost() / task.fidelity.budget)
        if task.schedule.time_budget and self.last_obs is not None:
            shares.append(float(task.read(self.last_obs)["time_left"][0]))
        return min(shares, default=None)

    @property
    def _is_drowned(self) -> bool:
        ascent, noise = self._ascent, self.noise or self.model.measured_noise
        return ascent is not None and noise > DROWNING_NOISE * ascent.relief

    def _default_design_size(self) -> int:
        size = super()._default_design_size()
        if size == 1 or not self._fine_axes:
            return size
        return max(size, min(int(DESIGN_SHARE * (self.task.horizon or 0)), LARGEST_DESIGN))

    def _kernel_to_learn(self, dim: int) -> Kernel:
        """Smoother than the other agents': the details are the local GP's."""
        categories = self.task.bounds.categories if self.task.bounds else None
        lengths = np.full(dim, COARSE_LENGTH * math.sqrt(dim))
        lengths[self._fine_axes] *= FINE_LENGTH / COARSE_LENGTH
        hills = SquaredExponential(lengths, categories=categories)
        if not (self._fine_axes and self._can_cover):
            return hills
        length = RIPPLE_LENGTH * lengths.mean()
        return hills + Matern52(length, variance=RIPPLE_VARIANCE, categories=categories)
