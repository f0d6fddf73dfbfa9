"""How agents fare over many environments: their scores, their ranks and the targets they reach."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.reporting.bands import Band, aligned, mean_band
from banditarium.experiments.reporting.finished_runs import FinishedRuns

# One exact hit must not decide a geometric mean. On a finite domain such hits are common.
FLOOR, FINITE_FLOOR = 1e-4, 1e-2
TARGETS = 21  # Five to a decade, from the baseline's regret down to the floor.
BUDGET_POINTS = 100


class Standings:
    """Of the agents that played all the environments. Arrays have the runs on their last axis."""

    def __init__(self, results: FinishedRuns, envs: list[str], baseline: str | None = None) -> None:
        self._results, self.envs = results, envs
        self.agents = results.agents_on_all(envs)
        if not self.agents:
            raise SettingError(f"no agent has runs on all of {len(envs)} environments")
        records = results.manifest.agents
        chance = (agent for agent in self.agents if records[agent].settings == "RandomAgent")
        self.baseline = baseline or next(chance, None)
        if self.baseline is not None:
            checks.choice("baseline", self.baseline, self.agents)
        self.has_regrets = all(results.ranking_metric(env).endswith("regret") for env in envs)

    def score_bands(self) -> dict[str, Band]:
        """Each agent's geometric mean of its runs' regrets, as shares of the baseline's mean."""
        logs = self._bands([self._log_shares(env) for env in self.envs], np.ones(1))
        return {agent: Band(band.x, *np.exp(band[1:])) for agent, band in logs.items()}

    def rank_bands(self) -> dict[str, Band]:
        """Among the same run of all agents. 1 is the best."""
        ranks = [_ranked(self._losses(env, self._curves(env))) for env in self.envs]
        most = len(self.agents)
        return {
            agent: band._replace(low=band.low.clip(1, most), high=band.high.clip(1, most))
            for agent, band in self._bands(ranks, self._budgets()).items()
        }

    def target_bands(self) -> dict[str, Band]:
        if not self.has_regrets:
            raise SettingError('plot("targets") needs regrets, and so a known optimum')
        reached = []
        for env in self.envs:
            targets = self._unit(env) * np.geomspace(self._floor(env), 1, TARGETS)
            reached.append(1 - targets.searchsorted(self._curves(env)) / TARGETS)
        return self._bands(reached, self._budgets())

    def common_budget(self) -> tuple[str, float] | None:
        """The axis and its end, if all the environments have the same."""
        budgets = {(self._results.manifest.envs[env].axis, self._end(env)) for env in self.envs}
        return budgets.pop() if len(budgets) == 1 else None

    def _budgets(self) -> Array:
        return _shares_of_budget() * (self.common_budget() or ("", 1.0))[1]

    def _log_shares(self, env: str) -> list[Array]:
        unit, regrets = self._unit(env), self._finals(env).values()
        # A run without a result that counts is as bad as the worst that has one.
        worst = max(values[np.isfinite(values)].max(initial=unit) for values in regrets)
        shares = [np.where(np.isfinite(values), values, worst) / unit for values in regrets]
        return [np.log(np.maximum(share, self._floor(env)))[None] for share in shares]

    def _bands(self, by_env: list[Any], x: Array) -> dict[str, Band]:
        """Means over the environments. The band is for other runs on the same ones."""
        bands = {}
        for index, agent in enumerate(self.agents):
            parts = [mean_band(x, values[index]) for values in by_env]
            mean = np.mean([part.centre for part in parts], axis=0)
            error = np.linalg.norm([part.high - part.centre for part in parts], axis=0) / len(parts)
            bands[agent] = Band(x, mean, mean - error, mean + error)
        return bands

    def _curves(self, env: str) -> Array:
        """The ranking metric, (agents, budget, runs), in the runs that all agents have."""
        numbers = [self._results.finals(env, agent, "total_reward")[0] for agent in self.agents]
        shared = sorted(set.intersection(*map(set, numbers)))
        if not shared:
            raise SettingError(f"the agents have no run of {env} in common")
        marks = _shares_of_budget() * self._end(env) * (1 + 1e-9)
        curves = []
        for runs, (x, values, before) in zip(numbers, self._aligned(env), strict=True):
            values = np.vstack([np.full(len(runs), before), values])
            curves.append(values[x.searchsorted(marks, side="right")][:, runs.searchsorted(shared)])
        return np.array(curves)

    def _aligned(self, env: str) -> Iterator[tuple[Array, Array, float]]:
        results = self._results
        metric, axis = results.ranking_metric(env), results.manifest.envs[env].axis
        before = results.before_first_step(env, metric)
        for agent in self.agents:
            if metric == "total_reward":  # It has no curve, so it counts at the end alone.
                yield np.array([self._end(env)]), results.finals(env, agent, metric)[1][None], 0.0
            else:
                yield *aligned(results.blocks[env, agent], metric, axis, before), before

    def _end(self, env: str) -> float:
        axis = self._results.manifest.envs[env].axis
        blocks = (block for agent in self.agents for block in self._results.blocks[env, agent])
        return float(
            max((b.steps if axis == "step" else b.metrics[axis])[-1].max() for b in blocks)
        )

    def _losses(self, env: str, values: Array) -> Array:
        is_less_better = self._results.is_less_better(env, self._results.ranking_metric(env))
        return np.where(np.isnan(values), np.inf, values if is_less_better else -values)

    def _finals(self, env: str) -> dict[str, Array]:
        metric = self._results.ranking_metric(env)
        return {agent: self._results.finals(env, agent, metric)[1] for agent in self.agents}

    def _unit(self, env: str) -> float:
        """The baseline's mean regret or, without a baseline that has any, the worst agent's."""
        finals = self._finals(env)
        means = {a: v[np.isfinite(v)].mean() for a, v in finals.items() if np.isfinite(v).any()}
        own = means.get(self.baseline or "", 0.0)
        return float(own if own > 0 else max([*means.values(), 0.0]) or 1.0)

    def _floor(self, env: str) -> float:
        return FINITE_FLOOR if self._results.manifest.envs[env].is_finite else FLOOR


def _shares_of_budget() -> Array:
    return np.arange(1, BUDGET_POINTS + 1) / BUDGET_POINTS


def _ranked(losses: Array) -> Any:
    """Along the first axis. Those that tie share their mean rank."""
    return np.array([((losses < own).sum(0) + (losses <= own).sum(0) + 1) / 2 for own in losses])
