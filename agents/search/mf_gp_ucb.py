"""MF-GP-UCB."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition, Lowest, UpperBound
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.gp.warp import TAILS, LogTails
from banditarium.agents.search.fidelity_budget import FidelityBudget
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.arrays import Action, Array
from banditarium.blas import one_thread
from banditarium.tasks import Evaluation, Query, Task

FIRST_SHARE = 0.01  # zeta and gamma start at this share of the range of the design's values.
LONGEST_STAY = 10  # The paper's ratio of costs would hold it at a nearly free level for ever.
OWN_FIT_POINTS = 10  # A level with fewer borrows the cheapest level's hyperparameters.


class MFGPUCB(GPAgent):
    """UCB with a few discrete fidelities, and one GP for each (Kandasamy et al., 2016).

    x_t = argmax min_m mu_m(x) + sqrt(beta_t) * sigma_m(x) + zeta_m
    m_t = the lowest m with sqrt(beta_t) * sigma_m(x_t) >= gamma_m, or the target

    zeta_m, zeta times the levels above m, bounds level m's bias. It grows when a value contradicts
    the level below and, by our own rule, when a target query has nothing left to teach. gamma_m
    doubles when the agent stays at level m or lower for too long.

    Args:
        levels: How many fidelities, evenly spaced from the lowest to the target.
        beta: As for `BOCA`.
    """

    needs = "fidelities"
    default_warp = LogTails(TAILS[:1])  # Its bounds compare levels, which need the same units.

    def __init__(self, levels: int = 3, beta: Beta = "wide", **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.levels = checks.integer("levels", levels, low=2, high=100)
        self.beta = checked_beta(beta)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.fidelity is not None

    @property
    def round(self) -> int:
        return sum(model.count for model in self.models) + 1

    def setup(self) -> None:
        task = self.task
        assert task.fidelity is not None
        self._budget = FidelityBudget(task)
        steps = [
            task.fidelity.snap(np.full(task.fidelity_dim, z))
            for z in np.linspace(-1, 1, self.levels)
        ]
        # Rounding, or a flat cost, can make levels coincide. The highest of each price stays.
        by_cost = dict(sorted({task.cost(z) / task.cost(): z for z in steps}.items()))
        self._costs, self._fidelities = np.array(list(by_cost)), np.array(list(by_cost.values()))
        super().setup()
        self.models = [self.make_model() for _ in self._costs[1:]] + [self.model]
        self.zeta, self.gamma = 0.0, np.zeros(len(self.models) - 1)
        self._stays = np.zeros(len(self.gamma))

    @one_thread
    def suggest(self, pending: Sequence[Query]) -> Query:
        running = self._stacked(pending)
        affordable = self._costs[:-1] <= self._budget.spare(self.last_obs, running)
        if self.round <= (self._design_size if affordable.any() else min(self._design_size, 2)):
            return Query(self._next_of(self._design), self._first(affordable))
        posteriors = self._posteriors(self.models)
        if not self.zeta:
            spread = np.ptp(posteriors[0].residuals) if len(posteriors[0].points) else 0.0
            self.zeta = self.gamma[:] = FIRST_SHARE * (spread or posteriors[0].prior.noise)
        if len(running):  # They are taken to return their mean, so that workers spread out.
            levels = np.array([self._level(fidelity) for fidelity in running.fidelities])
            posteriors = [
                p.hallucinate(running.points[levels == m]) for m, p in enumerate(posteriors)
            ]
        guide = next((p for p in reversed(posteriors) if len(p.points) > 1), posteriors[0])
        point = self.maximiser(self._lowest_bound(posteriors), guide)
        widths = self._width() * np.array([p.predict(point[None])[1][0] for p in posteriors])
        fidelity = self._first(affordable & (widths[:-1] >= self.gamma))
        if fidelity is None and widths[-1] < self._width() * posteriors[-1].prior.noise + self.zeta:
            # Nothing is left to learn here, so no value could expose a level that misleads.
            values = np.concatenate([p.prior.mean + p.residuals for p in posteriors])
            self.zeta = max(self.zeta, min(2 * self.zeta, np.ptp(values)))
        return Query(point, fidelity)

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        return self._lowest_bound(self._posteriors(self.models))

    def _lowest_bound(self, posteriors: list[Posterior]) -> Acquisition:
        # A level that has no value yet bounds nothing.
        levels = [m for m, p in enumerate(posteriors) if len(p.points)] or [0]
        biases = self.zeta * np.arange(len(posteriors))[::-1]
        return Lowest(
            [UpperBound(posteriors[m], self._width()) for m in levels],
            [posteriors[m].prior.mean - posteriors[-1].prior.mean + biases[m] for m in levels],
        )

    @one_thread
    def observe(self, result: Evaluation) -> None:
        self._budget.charge(result)
        level = len(self.gamma) if result.is_at_target else self._level(result.fidelity)
        if self.zeta and level > 0 and not result.failed:
            below = self._posteriors(self.models)[level - 1]
            (mean,), (std,) = below.predict(np.array([result.point]))
            excess = abs(result.value - mean) - self._width() * math.hypot(std, below.prior.noise)
            self.zeta = 2 * excess if excess > self.zeta else self.zeta
        self._stays = np.where(np.arange(len(self.gamma)) >= level, self._stays + 1, 0)
        is_too_long = self._stays > np.minimum(self._costs[1:] / self._costs[:-1], LONGEST_STAY)
        self.gamma[is_too_long] *= 2
        self._stays[is_too_long] = 0
        self._record(self.models[level], result.point, result)

    @one_thread
    def recommend(self) -> Action | None:
        points = self.posterior.points[self.model.succeeded()]
        return self.best_feasible(points, self.belief(points)[0]) if len(points) else None

    def belief(self, points: Array) -> tuple[Array, Array]:
        return self.posterior.predict(points)

    @property
    def posterior(self) -> Posterior:
        return self._posteriors([model.snapshot() for model in self.models])[-1]

    @staticmethod
    def _posteriors(models: list[GaussianProcess]) -> list[Posterior]:
        cheapest = models[0].posterior
        return [cheapest] + [
            model.posterior if model.count >= OWN_FIT_POINTS else model.under(cheapest.prior)
            for model in models[1:]
        ]

    def _level(self, fidelity: Array) -> int:
        return int(np.abs(self._fidelities - fidelity).sum(axis=1).argmin())

    def _width(self) -> float:
        return math.sqrt(beta_at(self.beta, self.round, self.task))

    def _first(self, is_open: NDArray[np.bool_]) -> Array | None:
        return self._fidelities[is_open.argmax()] if is_open.any() else None

    def _default_design_size(self) -> int:
        return self._budget.design_size(self._costs[:1])
