"""MF-GP-UCB."""

import math
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition, Lowest, UpperBound
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.fidelity_budget import cheap_design_size, spare_cost
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.arrays import Action, Array, Observation
from banditarium.blas import one_thread
from banditarium.tasks import Evaluation, FidelityTask, Task

FIRST_SHARE = 0.01  # zeta and gamma start at this share of the range of the design's values.
LONGEST_STAY = 10
OWN_FIT_POINTS = 10  # A level with fewer borrows the cheapest level's hyperparameters.


class MFGPUCB(GPAgent):
    """UCB with a few discrete fidelities, and one GP for each (Kandasamy et al., 2016).

    x_t = argmax min_m mu_m(x) + sqrt(beta_t) * sigma_m(x) + zeta_m
    m_t = the lowest m with sqrt(beta_t) * sigma_m(x_t) >= gamma_m, or the target

    zeta_m, zeta times the levels above m, bounds level m's bias. It grows when a value contradicts
    the level below, and gamma_m doubles when the agent stays at level m or lower for too long.

    Args:
        levels: How many fidelities, evenly spaced from the lowest to the target.
        beta: As for `BOCA`.
    """

    task: FidelityTask

    def __init__(self, levels: int = 3, beta: Beta = "wide", **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.levels = checks.integer("levels", levels, low=2, high=100)
        self.beta = checked_beta(beta)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return isinstance(task, FidelityTask)

    @property
    def round(self) -> int:
        return sum(model.count for model in self.models) + 1

    def setup(self) -> None:
        task = self.task
        steps = [
            task.snap_fidelity(np.full(task.fidelity_dim, z))
            for z in np.linspace(-1, 1, self.levels)
        ]
        # Rounding, or a flat cost, can make levels coincide. The highest of each price stays.
        by_cost = dict(sorted({task.cost(z) / task.cost(): z for z in steps}.items()))
        self._costs, self._fidelities = np.array(list(by_cost)), np.array(list(by_cost.values()))
        super().setup()
        self.models = [self._new_model() for _ in self._costs[1:]] + [self.model]
        self.zeta, self.gamma = 0.0, np.zeros(len(self.models) - 1)
        self._stays = np.zeros(len(self.gamma))

    @one_thread
    def act(self, obs: Observation) -> Action:
        affordable = self._costs[:-1] <= spare_cost(self.task, obs)
        if self._design:
            return self.task.action(self._design.pop(), self._first(affordable))
        posteriors = self._posteriors()
        if not self.zeta:
            spread = np.ptp(posteriors[0].residuals) if len(posteriors[0].points) else 0.0
            self.zeta = self.gamma[:] = FIRST_SHARE * (spread or posteriors[0].prior.noise)
        guide = next((p for p in reversed(posteriors) if len(p.points) > 1), posteriors[0])
        point = self.domain.maximise(self.acquisition(posteriors[-1], np.empty(0)), guide)
        widths = self._width() * np.array([p.predict(point[None])[1][0] for p in posteriors[:-1]])
        return self.task.action(point, self._first(affordable & (widths >= self.gamma)))

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        posteriors = self._posteriors()
        # A level that has no value yet bounds nothing.
        levels = [m for m, p in enumerate(posteriors) if len(p.points)] or [0]
        biases = self.zeta * np.arange(len(posteriors))[::-1]
        return Lowest(
            [UpperBound(posteriors[m], self._width()) for m in levels],
            [posteriors[m].prior.mean - posterior.prior.mean + biases[m] for m in levels],
        )

    def learn(self, result: Evaluation) -> None:
        level = int(np.abs(self._fidelities - result.fidelity).sum(axis=1).argmin())
        if self.zeta and level > 0 and not result.failed:
            below = self._posteriors()[level - 1]
            (mean,), (std,) = below.predict(result.point[None])
            excess = abs(result.value - mean) - self._width() * math.hypot(std, below.prior.noise)
            self.zeta = 2 * excess if excess > self.zeta else self.zeta
        self._stays = np.where(np.arange(len(self.gamma)) >= level, self._stays + 1, 0)
        is_too_long = self._stays > np.minimum(self._costs[1:] / self._costs[:-1], LONGEST_STAY)
        self.gamma[is_too_long] *= 2
        self._stays[is_too_long] = 0
        self.models[level].record(result.point, result.value, result.failed)

    @property
    def posterior(self) -> Posterior:
        return self._posteriors()[-1]

    def _posteriors(self) -> list[Posterior]:
        cheapest = self.models[0].posterior
        return [cheapest] + [
            model.posterior if model.count >= OWN_FIT_POINTS else model.under(cheapest.prior)
            for model in self.models[1:]
        ]

    def _width(self) -> float:
        return math.sqrt(beta_at(self.beta, self.round, self.task))

    def _first(self, is_open: NDArray[np.bool_]) -> Array | None:
        return self._fidelities[is_open.argmax()] if is_open.any() else None

    def _default_design_size(self) -> int:
        return cheap_design_size(self.task, self._costs[:1])
