"""BOCA: Bayesian optimisation with continuous approximations."""

import math
from typing import Unpack

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition, AtTarget, UpperBound, at_target
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.domain import latin_hypercube
from banditarium.agents.gp.learner import default_kernel
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.fidelity_budget import cheap_design_size, spare_cost
from banditarium.agents.search.fidelity_check import FidelityCheck
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.agents.search.gp_ucb import GPUCB
from banditarium.arrays import Action, Array, Observation, Point
from banditarium.blas import one_thread
from banditarium.kernels import Matern52, SquaredExponential
from banditarium.tasks import Evaluation, FidelityTask, Task

FIDELITY_CANDIDATES = 128
FIDELITY_LENGTHSCALE = 8.0  # The prior's median: four times the range of a fidelity.
SMALLEST_BETA = 4.0  # Much below this, no fidelity is ever far enough from the target.
WINDOW = 20
FALLBACK_DESIGN = 5
FALLBACK_BUDGET = 15  # In target queries. With fewer, GP-UCB has too little to go on.


class BOCA(GPAgent):
    """Choose a point by UCB, then the cheapest fidelity that teaches (Kandasamy et al., 2017).

    One GP covers point and fidelity, with kernel kappa_0 * phi_X * phi_Z. With target z*:

    x_t = argmax mu(x, z*) + sqrt(beta_t) * sigma(x, z*)
    z_t = the cheapest z with  sigma(x_t, z) > c * gamma(z)  and  xi(z) > max xi / sqrt(beta_t),
          or z* if there is none

    xi(z) = sqrt(1 - phi_Z(z, z*)^2) is the information gap, and
    gamma(z) = sqrt(kappa_0) * xi(z) * (cost(z) / cost(z*)) ^ (1 / (p + d + 2)).

    The initial design and the tuning of c are from the authors' code, not the paper. One safeguard
    is ours: unless the kernel is given or the budget is tiny, cheap queries must prove that they
    help to forecast the target. Until they do, BOCA plays as GP-UCB at the target.

    Args:
        beta: As for `GPUCB`. The default explores more, since exploring is cheap here.
        kernel: If given, over the point's coordinates followed by the fidelity's.
    """

    task: FidelityTask

    def __init__(self, beta: Beta = "wide", **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.beta = checked_beta(beta)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return isinstance(task, FidelityTask)

    def setup(self) -> None:
        self._fidelities, self._costs = self._cheaper_fidelities()
        # The design takes random fidelities from the cheaper half, which buys it more points.
        self._design_levels = self.rng.permutation(max(len(self._costs) // 2, 1))
        super().setup()
        self.c = 1.0
        self._recent: list[bool] = []
        can_fall_back = self.task.budget >= FALLBACK_BUDGET * self.task.cost()
        self._needs_check = can_fall_back and self.kernel is None and self.task.prior is None
        self._check, self._unchecked_cost = FidelityCheck(), 0.0
        self._fallback = GPUCB(self.beta, noise=self.noise, initial_points=FALLBACK_DESIGN)
        self._fallback.reset(self.task, int(self.rng.integers(2**63)))

    @one_thread
    def act(self, obs: Observation) -> Action:
        spare = spare_cost(self.task, obs)
        if self._design:
            level = self._design_levels[self.model.count % len(self._design_levels)]
            is_cheap = len(self._costs) > 0 and self._costs[level] <= spare
            return self.task.action(
                self._design.pop(), self._fidelities[level] if is_cheap else None
            )
        if self._is_in_doubt and self._fallback.model.count:
            return self._fallback.act(obs)
        posterior = self.model.posterior
        if self._is_in_doubt:  # The first check is at a promising point, where it tells most.
            promise = AtTarget(UpperBound(posterior, 1.0), self.task.fidelity_dim)
            return self.task.action(self.domain.maximise(promise, posterior))
        point = self.domain.maximise(self.acquisition(posterior, np.empty(0)), posterior)
        is_check_due = self._unchecked_cost >= 1
        fidelity = None if is_check_due else self.choose_fidelity(posterior, point, spare)
        self._tune_c(at_target=fidelity is None)
        return self.task.action(point, fidelity)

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

    def learn(self, result: Evaluation) -> None:
        inputs = np.concatenate([result.point, result.fidelity])
        if self._needs_check and result.fidelity.min() == 1:
            if not result.failed:
                self._check.score(self.posterior, self._fallback.posterior, inputs, result.value)
            self._fallback.learn(result)
            self._unchecked_cost = 0.0
        elif self._needs_check:
            self._unchecked_cost += self.task.cost(result.fidelity) / self.task.cost()
        self.model.record(inputs, result.value, result.failed)

    def recommend(self) -> Action:
        is_alone = self._is_in_doubt and len(self._fallback.model.succeeded()) > 0
        return self._fallback.recommend() if is_alone else super().recommend()

    def belief(self, points: Array) -> tuple[Array, Array]:
        return self.posterior.predict(at_target(points, self.task.fidelity_dim))

    @property
    def _is_in_doubt(self) -> bool:
        return self._needs_check and not self._check.passes

    def _tune_c(self, at_target: bool) -> None:
        """Keep between a quarter and three quarters of the queries at the target."""
        self._recent.append(at_target)
        if len(self._recent) == WINDOW:
            share = sum(self._recent) / WINDOW
            self.c *= 2.0 if share < 0.25 else 0.5 if share > 0.75 else 1.0
            self._recent = []

    def _cheaper_fidelities(self) -> tuple[Array, Array]:
        """Candidate fidelities, cheapest first, and their costs as shares of the target's."""
        task = self.task
        drawn = latin_hypercube(FIDELITY_CANDIDATES, task.fidelity_dim, self.rng)
        drawn[0] = -1.0
        fidelities = np.array([task.snap_fidelity(z) for z in drawn])
        costs = np.array([task.cost(z) for z in fidelities]) / task.cost()
        order = costs.argsort(kind="stable")[: np.count_nonzero(costs < 1)]
        return fidelities[order], costs[order]

    def _default_design_size(self) -> int:
        return cheap_design_size(self.task, np.append(self._costs, 1.0)[self._design_levels])

    def _new_model(self) -> GaussianProcess:
        d, p, prior = self.task.dim, self.task.fidelity_dim, self.task.prior
        if self.kernel is not None:
            model = self._model_with(self.kernel, self.noise, None, self.learn_kernel)
        elif prior is not None and self.task.fidelity_kernel is not None:
            model = self._model_from(
                prior._replace(kernel=prior.kernel * self.task.fidelity_kernel)
            )
        else:
            over_point = Matern52(default_kernel(d).lengthscales(d), axes=range(d))
            over_fidelity = SquaredExponential([FIDELITY_LENGTHSCALE] * p, axes=range(d, d + p))
            model = self._model_with(over_point * over_fidelity, self.noise, None, True)
        return model.clear(d + p)
