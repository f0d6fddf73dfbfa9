"""Optimisation that never leaves the points believed safe."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition, UpperBound
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.repeats import every_point, value_counts
from banditarium.agents.gp.warp import Warp
from banditarium.agents.search.gp_agent import MOST_LISTED, GPAgent, GPOptions
from banditarium.arrays import Array
from banditarium.blas import one_thread
from banditarium.errors import TaskError
from banditarium.kernels import Kernel
from banditarium.tasks import Evaluation, Query, Task

CANDIDATES = 200
_RADII = np.geomspace(0.02, 1.5, CANDIDATES)[:, None]  # In lengthscales.


class SafeOpt(GPAgent):
    """Grow a safe region from `safe_point` (Sui et al., 2015; Berkenkamp et al., 2016).

    Intervals are mu ± sqrt(beta) * sigma. A point is safe if each constraint's upper bound is at
    most 0. Of the safe points that could be the maximiser, or whose optimistic result would make
    another point safe, play the one with the widest interval, as a share of the prior's.

    It is as safe as its model of the constraints is right. Without `constraint_kernel` or a task's
    prior, it has to learn that model, and can break a constraint that turns sharply.

    Args:
        beta: A number, a function of t, or a schedule of `GPUCB`. At 9, a right model breaks a
            constraint in at most 1 step of 740.
        constraint_kernel: A fixed kernel for every constraint, whose prior mean is 0.
        constraint_noise: A fixed standard deviation of their noise.
    """

    needs = "a problem with constraints and a safe_point"
    models_constraints = True

    def __init__(
        self,
        beta: Beta = 9.0,
        *,
        constraint_kernel: Kernel | None = None,
        constraint_noise: float | None = None,
        **options: Unpack[GPOptions],
    ) -> None:
        checks.unused(
            "in SafeOpt, which starts from safe_point", initial_points=options.get("initial_points")
        )
        super().__init__(**options)
        self.beta = checked_beta(beta)
        self.constraint_kernel, self.constraint_noise = constraint_kernel, constraint_noise
        GaussianProcess(constraint_kernel, noise=constraint_noise)  # Checks the keywords.

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.safe_point is not None

    def setup(self) -> None:
        super().setup()
        assert self.task.safe_point is not None
        assert self.task.bounds is not None
        self._start, self._bounds = self.task.safe_point, self.task.bounds
        is_small = math.prod(value_counts(self._bounds)) <= MOST_LISTED
        self._listed = every_point(self._bounds) if is_small else None
        self._at_start: list[list[float]] = []  # The constraints, each time it was played.

    def make_constraint_model(self) -> GaussianProcess:
        """With a prior mean of 0, so that no point is safe for want of data."""
        assert self.task.feedback.constraints is not None
        kernel, noise = self.constraint_kernel, self.constraint_noise
        if kernel is None and (prior := self.task.feedback.constraints.prior):
            kernel, noise = prior.kernel, prior.noise if noise is None else noise
        return GaussianProcess(
            kernel or self._kernel_to_learn(self.task.dim),
            noise=noise,
            mean=0.0,
            learn_kernel=kernel is None,
            warp=Warp(),
            max_points=self.max_points,
        )

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        if not self.limits.has_data:
            return Query(self._start)
        self._check_start()
        slacks = [model.posterior for model in self.limits.models]
        points = np.vstack([self._start, self._clear_of_failures(self._candidates(slacks))])
        running = self._stacked(pending).points
        return Query(points[choose(points, self.model.posterior, slacks, self._width, running)])

    def observe(self, result: Evaluation) -> None:
        super().observe(result)
        if (
            result.is_at_target
            and not result.failed
            and np.allclose(result.point, self._start, atol=1e-6)
        ):
            self._at_start.append(result.constraints.tolist())

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        """For pictures: the bound by which a safe point could be the maximiser."""
        return UpperBound(posterior, self._width)

    @property
    def _width(self) -> float:
        return math.sqrt(beta_at(self.beta, self.round, self.task))

    def _check_start(self) -> None:
        """One breach may be noise. The same one twice would be played again to the end."""
        seen = self._at_start
        if len(seen) > 1 and max(seen[0]) > 0 and seen.count(seen[0]) == len(seen):
            raise TaskError(
                f"safe_point is not feasible: its constraints are {seen[0]}, and all must be at "
                "most 0"
            )

    def _candidates(self, slacks: list[Posterior]) -> Array:
        """All of a small space. Or else new points around the tried ones, and the best of those."""
        if self._listed is not None:
            return self._listed
        dim, rng, posterior = self.task.dim, self.rng, self.model.posterior
        lengths = np.min([slack.kernel.lengthscales(dim) for slack in slacks], axis=0).clip(max=2)
        best = posterior.points[posterior.fitted().argsort()[-CANDIDATES // 20 :]]
        anchors = rng.choice(posterior.points, CANDIDATES)
        anchors[::4] = rng.choice(best, CANDIDATES // 4)
        moves = rng.standard_normal((CANDIDATES, dim)) * _RADII * (lengths / math.sqrt(dim))
        return self._bounds.snap(np.concatenate([best, (anchors + moves).clip(-1, 1)]))

    def _clear_of_failures(self, points: Array) -> Array:
        """A failure narrows no interval, so its surroundings would be played without end."""
        data = self.model.sifted()
        if not data.has_failures:
            return points
        clear: Array = points[cdist(points, data.tried(points[:0])).argmin(1) < data.successes]
        return clear


def choose(
    points: Array, objective: Posterior, slacks: list[Posterior], width: float, pending: Array
) -> int:
    """The row to play. The first is safe by the problem's word.

    Args:
        slacks: The beliefs about the constraints, negated: a point is feasible where all are >= 0.
        pending: Running points narrow the intervals that rank the others, but make none safe.
    """
    beliefs = [objective, *slacks]
    means, stds = np.swapaxes([belief.predict(points) for belief in beliefs], 0, 1)
    lower, upper = means - width * stds, means + width * stds
    is_safe = (lower[1:] >= 0).all(axis=0)
    is_safe[0] = True
    could_be_best = is_safe & (upper[0] >= lower[0, is_safe].max())
    if len(pending):
        stds = np.array([belief.hallucinate(pending).predict(points)[1] for belief in beliefs])
    shares = [
        std / np.sqrt(b.kernel.diagonal(points)[0]) for b, std in zip(beliefs, stds, strict=True)
    ]
    widths = np.max(shares, axis=0)
    is_choice = could_be_best.copy()
    rivals = is_safe & (widths > widths[could_be_best].max())  # No other expander could win.
    if rivals.any() and not is_safe.all():
        is_choice[rivals] = expands(points[rivals], points[~is_safe], slacks, width)
    return int(np.where(is_choice, widths, -1).argmax())


def expands(
    points: Array, unsafe: Array, slacks: list[Posterior], width: float
) -> NDArray[np.bool_]:
    """For each point, whether the best results within its intervals would make another safe."""
    becomes_safe = np.ones((len(points), len(unsafe)), bool)
    for slack in slacks:
        own_std, (mean, std) = slack.predict(points)[1][:, None], slack.predict(unsafe)
        covariance = slack.covariance(points, unsafe)
        gain = covariance / (own_std**2 + slack.prior.noise**2)
        new_std = np.sqrt(np.maximum(std**2 - gain * covariance, 0))
        becomes_safe &= mean + gain * width * own_std >= width * new_std
    return np.array(becomes_safe.any(axis=1))
