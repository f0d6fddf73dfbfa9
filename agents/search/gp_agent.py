"""The base of the agents that search with a GP."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypedDict

import numpy as np

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition, at_target
from banditarium.agents.gp.boundary import FeasibleClimber
from banditarium.agents.gp.design import random_design
from banditarium.agents.gp.learner import default_kernel
from banditarium.agents.gp.limits import Limits
from banditarium.agents.gp.maximiser import BestArm, Climber, Maximiser
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.repeats import every_point, is_among, value_counts
from banditarium.agents.gp.warp import SignedLogs, Warp
from banditarium.agents.search.allowance import Allowance
from banditarium.arrays import Action, Array, Point
from banditarium.blas import one_thread
from banditarium.kernels import Kernel
from banditarium.search_agent import SearchAgent
from banditarium.spaces import clipped
from banditarium.tasks import Evaluation, Queries, Query

DESIGN_SIZE = 10  # Enough for a first fit, and what Optuna starts with.
MOST_LISTED = 500  # Scoring so many points costs no more than a climb, and misses none.


class GPOptions(TypedDict, total=False):
    """The keywords of `GPAgent`, which its subclasses take too."""

    kernel: Kernel | None
    noise: float | None
    learn_kernel: bool
    warp: Warp | None
    initial_points: int | None
    max_points: int


class GPAgent(SearchAgent):
    """Plays an initial design, then the maximum of `acquisition`, which a subclass writes.

    Without `kernel`, it uses the task's prior if there is one, and learns a kernel otherwise.
    Override `make_model`, `make_constraint_model` or `make_maximiser` to replace that part alone.

    Args:
        kernel: A fixed kernel, on the action's coordinates [-1, 1] and in the values' units.
        noise: A fixed standard deviation of the noise.
        learn_kernel: Learn the given kernel's hyperparameters too, starting from its own.
        warp: What the model does to the values first, in place of its default.
        initial_points: The size of the initial design: 10, or 1 with a known kernel. Results from
            elsewhere count towards it.
        max_points: The most distinct points in the model, which bounds the cost of a decision.
    """

    acquisition_name = "upper bound"
    default_warp: ClassVar[Warp | None] = None  # With a learned kernel. None is the model's own.
    models_constraints: ClassVar[bool] = False  # Or else an infeasible result is a failure to it.
    settles: ClassVar[bool] = False  # As in `GaussianProcess`.

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        noise: float | None = None,
        learn_kernel: bool = False,
        warp: Warp | None = None,
        initial_points: int | None = None,
        max_points: int = 1_000,
    ) -> None:
        self.kernel, self.noise, self.learn_kernel, self.warp = kernel, noise, learn_kernel, warp
        self.max_points = max_points
        self.initial_points = initial_points
        if initial_points is not None:
            self.initial_points = checks.integer("initial_points", initial_points, 0, 10**6)
        self._process(kernel, noise, None, learn_kernel)  # Checks the keywords.

    @abstractmethod
    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        """The function whose maximum is played next. `pending` are the points still running."""

    def make_model(self) -> GaussianProcess:
        """A model without data, for a new run."""
        return self._model_over(self.task.dim)

    def make_constraint_model(self) -> GaussianProcess:
        """For one constraint, negated, in an agent that sets `models_constraints`."""
        task, part = self.task, self.task.feedback.constraints
        if part and part.prior:
            return GaussianProcess(
                part.prior.kernel, noise=part.prior.noise, max_points=self.max_points
            )
        kernel = default_kernel(task.dim, task.bounds.categories if task.bounds else None)
        return GaussianProcess(
            kernel, learn_kernel=True, warp=SignedLogs(), max_points=self.max_points
        )

    def make_maximiser(self) -> Maximiser:
        """What finds the acquisition's highest point. A small space is listed, not climbed."""
        if (bounds := self.task.bounds) is not None:
            if math.prod(value_counts(bounds)) <= MOST_LISTED:
                return BestArm(every_point(bounds), self.rng)
            if self.limits.models:
                return FeasibleClimber(bounds, self.rng, self.limits)
            return Climber(bounds, self.rng)
        assert self.task.features is not None
        return BestArm(self.task.features, self.rng)

    @property
    def round(self) -> int:
        """t: the number of results so far, plus one."""
        return self.model.count + 1

    @property
    def posterior(self) -> Posterior:
        """For a look from outside, which changes nothing in the run."""
        return self.model.snapshot().posterior

    def setup(self) -> None:
        count = self.task.n_constraints if self.models_constraints else 0
        self.limits = Limits(
            [self.make_constraint_model().clear(self.task.dim) for _ in range(count)]
        )
        self.model, self.maximiser = self.make_model(), self.make_maximiser()
        self._design_size = self._default_design_size()
        if self.initial_points is not None:
            self._design_size = self.initial_points
        self._design = list(random_design(self.task, self._design_size, self.rng))

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        if self.model.count < self._design_size:
            return Query(self._next_of(self._design))
        posterior = self.model.posterior
        acquisition = self.acquisition(posterior, self._stacked(pending).points)
        return Query(self.maximiser(acquisition, posterior))

    @one_thread
    def observe(self, result: Evaluation) -> None:
        if result.is_at_target:  # A cheaper fidelity is another function.
            self._record(self.model, result.point, result)

    @one_thread
    def recommend(self) -> Action | None:
        """The evaluated, feasible point with the highest posterior mean; None if there is none."""
        return self._best_of(self.model)

    def belief(self, points: Array) -> tuple[Array, Array]:
        """The posterior mean and standard deviation of the value, of which higher is better."""
        return self.model.snapshot().predict(points)

    def _best_of(self, model: GaussianProcess) -> Action | None:
        posterior, dim = model.snapshot().posterior, self.task.dim
        points, data = posterior.points[model.succeeded(), :dim], model.sifted()
        if model.dim > dim:  # A cheap success counts for nothing once the target has failed there.
            failed = data.tried(data.accidents[:0])[data.successes :]
            points = points[~is_among(at_target(points, model.dim - dim), failed)]
        if not len(points):
            return None
        means = posterior.predict(at_target(points, model.dim - dim))[0]
        return self.best_feasible(points, means)

    def _next_of(self, design: list[Point]) -> Point:
        """With more workers than points in the design, the others get random ones."""
        point: Point = design.pop() if design else random_design(self.task, 1, self.rng)[0]
        return point

    def _stacked(self, pending: Sequence[Query]) -> Queries:
        return Queries.of(pending, self.task.dim, self.task.fidelity_dim)

    def _record(self, model: GaussianProcess, inputs: Array, result: Evaluation) -> None:
        if np.shape(inputs) != (model.dim,):
            inputs = clipped("point", inputs, model.dim)  # Names the fault.
        self.note_feasibility(result)
        has_value = not result.failed and math.isfinite(result.value)
        is_useful = has_value if self.models_constraints else result.is_feasible
        if has_value:
            self.limits.record(result)
        model.record(np.asarray(inputs), result.value, not is_useful)

    def _model_over(self, dim: int, prior_factor: Kernel | None = None) -> GaussianProcess:
        """With the user's kernel, or else the task's prior times a factor, or else our own."""
        prior = self.task.prior
        if self.kernel is not None:
            return self._process(self.kernel, self.noise, None, self.learn_kernel).clear(dim)
        if prior is None:
            return self._process(self._kernel_to_learn(dim), self.noise, None, True).clear(dim)
        kernel = prior.kernel if prior_factor is None else prior.kernel * prior_factor
        noise = prior.noise if self.noise is None else self.noise
        return self._process(kernel, noise, prior.mean, self.learn_kernel).clear(dim)

    def _kernel_to_learn(self, dim: int) -> Kernel:
        bounds = self.task.bounds
        return default_kernel(self.task.dim, bounds.categories if bounds else None)

    def _process(
        self, kernel: Kernel | None, noise: float | None, mean: float | None, learn_kernel: bool
    ) -> GaussianProcess:
        return GaussianProcess(
            kernel,
            noise=noise,
            mean=mean,
            learn_kernel=learn_kernel,
            warp=self.warp or (self.default_warp if learn_kernel or kernel is None else None),
            max_points=self.max_points,
            searching=True,
            settles=self.settles,
        )

    def _default_design_size(self) -> int:
        """A known kernel needs no design. A short run spends at most half of itself on one."""
        task = self.task
        if not self.learn_kernel and (self.kernel is not None or task.prior is not None):
            return 1
        return int(np.clip((Allowance(task).total or math.inf) / 2, 2, DESIGN_SIZE))
