"""The numbers from which tables and plots are made."""

from collections.abc import Collection

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.manifest import Manifest


class FinishedRuns:
    """The finished runs of a comparison.

    Attributes:
        manifest: The settings.
        blocks: The runs of each (environment, agent), by their labels, in order.
    """

    def __init__(self, manifest: Manifest, blocks: dict[tuple[str, str], list[Curves]]) -> None:
        self.manifest = manifest
        self.blocks = {
            key: sorted(found, key=lambda block: block.runs.start)
            for key, found in blocks.items()
            if found
        }

    @property
    def envs(self) -> list[str]:
        """The labels of those with finished runs."""
        return list(dict.fromkeys(env for env, _ in self.blocks))

    def agents(self, env: str) -> list[str]:
        """The labels of those that have played it."""
        return [agent for where, agent in self.blocks if where == env]

    def chosen_envs(self, env: str | Collection[str] | None) -> list[str]:
        """One label, several, or None for all."""
        envs = self.envs if env is None else [env] if isinstance(env, str) else list(env)
        if not envs:
            raise SettingError("there is no finished run")
        return [checks.choice("env", label, self.envs) for label in envs]

    def agents_on_all(self, envs: list[str]) -> list[str]:
        """The labels of those that have played every one."""
        return [a for a in self.manifest.agents if all((env, a) in self.blocks for env in envs)]

    @property
    def has_standings(self) -> bool:
        """Whether several agents can be compared over several environments."""
        if len(self.envs) < 2 or len(agents := self.agents_on_all(self.envs)) < 2:
            return False
        return all(self.blocks[env, a][0].runs.start == 0 for env in self.envs for a in agents)

    def metrics(self, env: str) -> list[str]:
        """The names of what was measured in an environment."""
        blocks = [self.blocks[env, agent][0] for agent in self.agents(env)]
        return list(dict.fromkeys(name for b in blocks for name in b.finals()))

    def ranking_metric(self, env: str) -> str:
        """The task's own or, where the optimum is unknown, the next best thing."""
        wanted = [self.manifest.envs[env].metric, "best_value"]
        return next((name for name in wanted if name in self.metrics(env)), "total_reward")

    def is_less_better(self, env: str, metric: str) -> bool:
        """The direction of a metric, which for a value is the problem's own."""
        if metric in ("best_value", "true_value"):  # They have the function's own sign.
            return self.manifest.envs[env].minimize
        if metric in ("pulls_to_stop", "wrong"):
            return True
        return metric.endswith(("regret", "equilibrium_gap", "seconds", "failures", "violations"))

    def before_first_step(self, env: str, metric: str) -> float:
        """A best so far starts at the worst, and anything else at 0."""
        if metric not in ("simple_regret", "best_value"):
            return 0.0
        return np.inf if self.is_less_better(env, metric) else -np.inf

    def finals(self, env: str, agent: str, metric: str) -> tuple[Array, Array]:
        """The runs' numbers, and each one's last value of a metric; NaN where it has none."""
        checks.choice("metric", metric, self.metrics(env))
        blocks = self.blocks[env, agent]
        values = [block.finals().get(metric, np.full(len(block.runs), np.nan)) for block in blocks]
        runs = np.concatenate([np.array(block.runs) for block in blocks])
        return runs, np.concatenate(values).astype(np.float64)
