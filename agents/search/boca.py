"""BOCA: Bayesian optimisation with continuous approximations."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition, AtTarget, UpperBound, at_target
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.audition import Audition
from banditarium.agents.search.fidelity_budget import FidelityBudget, cheaper_fidelities
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.arrays import Action, Array, Point
from banditarium.blas import one_thread
from banditarium.kernels import Kernel, SquaredExponential
from banditarium.tasks import Evaluation, Queries, Query, Task

FIDELITY_LENGTHSCALE = 8.0  # The prior's median: four times the range, as fidelities are alike.
SMALLEST_BETA = 4.0  # Much below this, no fidelity is ever far enough from the target.
WINDOW = 20  # Queries between changes of c: enough to tell a quarter from three quarters.
AUDITION_QUANTILE = 1 / 8  # The very cheapest fidelity may be useless where the others are not.
CHECKED_BUDGET = 15  # In target queries. With fewer, the target alone gives too little to go on.


class BOCA(GPAgent):
    """Choose a point by UCB, then the cheapest fidelity that teaches (Kandasamy et al., 2017).

    One GP covers point and fidelity, with kernel kappa_0 * phi_X * phi_Z. With target z*:

    x_t = argmax mu(x, z*) + sqrt(beta_t) * sigma(x, z*)
    z_t = the cheapest z with  sigma(x_t, z) > c * gamma(z)  and  xi(z) > max xi / sqrt(beta_t),
          or z* if there is none

    xi(z) = sqrt(1 - phi_Z(z, z*)^2) is the information gap, and
    gamma(z) = sqrt(kappa_0) * xi(z) * (cost(z) / cost(z*)) ^ (1 / (p + d + 2)).

    Ours, not the paper's: the initial design, the tuning of c, and one safeguard. Unless the kernel
    is given or the budget is tiny, a cheap fidelity must pass an `Audition`. Without that, BOCA
    plays as GP-UCB on a GP of the target alone: fidelities that mislead spoil the joint GP's
    hyperparameters too, so it could not notice by itself. Running jobs are taken to return their
    mean.

    Args:
        beta: As for `GPUCB`. The default explores more, since exploring is cheap here.
        kernel: If given, over the point's coordinates followed by the fidelity's.
    """

    needs = "fidelities"

    def __init__(self, beta: Beta = "wide", **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.beta = checked_beta(beta)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.fidelity is not None

    def make_model(self) -> GaussianProcess:
        task = self.task
        return self._model_over(task.dim + task.fidelity_dim, task.fidelity_kernel)

    def setup(self) -> None:
        task = self.task
        self._budget = FidelityBudget(task)
        self._fidelities, self._costs = cheaper_fidelities(task, self.rng)
        # The design takes random fidelities from the cheaper half, which buys it more points.
        self._design_levels = self.rng.permutation(max(len(self._costs) // 2, 1))
        super().setup()
        self.c = 1.0
        self._recent: list[bool] = []
        self._audition: Audition | None = None
        is_learned = self.kernel is None and task.prior is None
        if self._budget.total >= CHECKED_BUDGET and is_learned and len(self._costs):
            fidelity = self._fidelities[int(AUDITION_QUANTILE * len(self._costs))]
            self._audition = Audition(task, fidelity, self._budget.total, self.rng)
            self._alone = self._model_over(task.dim)
        self._unchecked_cost = 0.0

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        running = self._stacked(pending)
        spare = self._budget.spare(self.last_obs, running)
        if self._audition and spare > 0 and (query := self._audition.suggest(running)):
            return query
        alone = self._model_if_in_doubt
        if alone is not None and alone.count:
            return Query(self._point_without_cheap_queries(alone, running))
        # On a short clock, the design must not take the jobs that are kept for the target.
        if self.model.count < (self._design_size if spare > 0 else min(self._design_size, 2)):
            level = self._design_levels[
                (self.model.count + len(running)) % len(self._design_levels)
            ]
            is_cheap = len(self._costs) > 0 and self._costs[level] <= spare
            return Query(self._next_of(self._design), self._fidelities[level] if is_cheap else None)
        posterior = self.model.posterior.hallucinate(running.inputs)
        point = self.maximiser(self.acquisition(posterior, running.points), posterior)
        is_check_due = self._audition is not None and self._unchecked_cost >= self.task.cost()
        fidelity = None if is_check_due else self.choose_fidelity(posterior, point, spare)
        self._unchecked_cost = (
            0 if fidelity is None else self._unchecked_cost + self.task.cost(fidelity)
        )
        self._tune_c(at_target=fidelity is None)
        return Query(point, fidelity)

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        width = math.sqrt(beta_at(self.beta, self.round, self.task))
        return AtTarget(UpperBound(posterior, width), self.task.fidelity_dim)

    def choose_fidelity(self, posterior: Posterior, point: Point, spare: float) -> Array | None:
        """The cheapest fidelity that passes both tests, or None for the target."""
        d, p = self.task.dim, self.task.fidelity_dim
        target = at_target(point[None], p)
        inputs = target.repeat(len(self._costs), axis=0)
        inputs[:, d:] = self._fidelities
        kappa = float(np.mean(posterior.kernel.diagonal(target)[0]))
        phi = posterior.kernel(inputs, target)[:, 0] / kappa
        xi = np.sqrt(np.maximum(1 - phi**2, 0))
        gamma = math.sqrt(kappa) * xi * self._costs ** (1 / (p + d + 2))
        beta = max(beta_at(self.beta, self.round, self.task), SMALLEST_BETA)
        sigma = posterior.predict(inputs)[1]
        useful = (sigma > self.c * gamma) & (xi > xi.max(initial=0) / math.sqrt(beta))
        useful &= self._costs <= spare
        return self._fidelities[useful.argmax()] if useful.any() else None

    @one_thread
    def observe(self, result: Evaluation) -> None:
        self._budget.charge(result)
        fidelity = np.ones(self.task.fidelity_dim) if result.is_at_target else result.fidelity
        inputs = np.concatenate([result.point, fidelity])
        if self._audition:
            self._audition.observe(result)
            if result.is_at_target:
                self._record(self._alone, result.point, result)
        self._record(self.model, inputs, result)

    @one_thread
    def recommend(self) -> Action | None:
        """A point seen only at a cheap fidelity can be far worse, so it is the last resort."""
        alone, dim = self._model_if_in_doubt, self.task.dim
        if alone and len(alone.succeeded()):
            return self._best_of(alone)
        inputs = self.model.sifted().rows.points[self.model.succeeded()]
        points = inputs[(inputs[:, dim:] == 1).all(axis=1), :dim]
        if not len(points):
            return self._best_of(self.model)
        return self.best_feasible(points, self.belief(points)[0])

    def belief(self, points: Array) -> tuple[Array, Array]:
        return super().belief(at_target(points, self.task.fidelity_dim))

    @property
    def _model_if_in_doubt(self) -> GaussianProcess | None:
        """The GP of the target alone, while cheap queries have not proved their worth."""
        return None if self._audition is None or self._audition.passes else self._alone

    def _point_without_cheap_queries(self, alone: GaussianProcess, running: Queries) -> Point:
        posterior = alone.posterior.hallucinate(running.at_target().points)
        beta = "practical" if self.beta == "wide" else self.beta  # Exploring is dear again.
        width = math.sqrt(beta_at(beta, alone.count + 1, self.task))
        return self.maximiser(UpperBound(posterior, width), posterior)

    def _tune_c(self, at_target: bool) -> None:
        """Keep between a quarter and three quarters of the queries at the target."""
        self._recent.append(at_target)
        if len(self._recent) == WINDOW:
            share = sum(self._recent) / WINDOW
            self.c *= 2.0 if share < 0.25 else 0.5 if share > 0.75 else 1.0
            self._recent = []

    def _default_design_size(self) -> int:
        return self._budget.design_size(np.append(self._costs, 1.0)[self._design_levels])

    def _kernel_to_learn(self, dim: int) -> Kernel:
        over_point, axes = super()._kernel_to_learn(dim), range(self.task.dim, dim)
        if not axes:
            return over_point
        return over_point * SquaredExponential([FIDELITY_LENGTHSCALE] * len(axes), axes=axes)
