"""The numbers from which tables and plots are made."""

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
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
        return list(dict.fromkeys(env for env, _ in self.blocks))

    def agents(self, env: str) -> list[str]:
        return [agent for where, agent in self.blocks if where == env]

    def metrics(self, env: str) -> list[str]:
        """The names of what was measured in an environment."""
        blocks = [self.blocks[env, agent][0] for agent in self.agents(env)]
        return list(dict.fromkeys(name for b in blocks for name in b.finals()))

    def ranking_metric(self, env: str) -> str:
        """The task's own or, where the optimum is unknown, the next best thing."""
        wanted = [self.manifest.envs[env].metric, "best_value"]
        return next((name for name in wanted if name in self.metrics(env)), "total_reward")

    def is_less_better(self, env: str, metric: str) -> bool:
        if metric in ("best_value", "true_value"):  # They have the function's own sign.
            return self.manifest.envs[env].minimize
        return metric.endswith(("regret", "seconds", "failures"))

    def finals(self, env: str, agent: str, metric: str) -> tuple[Array, Array]:
        """The runs' numbers, and each one's last value of a metric; NaN where it has none."""
        checks.choice("metric", metric, self.metrics(env))
        blocks = self.blocks[env, agent]
        values = [block.finals().get(metric, np.full(len(block.runs), np.nan)) for block in blocks]
        runs = np.concatenate([np.array(block.runs) for block in blocks])
        return runs, np.concatenate(values).astype(np.float64)
