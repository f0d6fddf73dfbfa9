"""The bar of one search."""

import math
import sys
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from banditarium import checks
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.notebook import is_notebook
from banditarium.tasks import task_of

LAYOUT = "{percentage:3.0f}%|{bar}| {n:.5g}/{total} [{elapsed}<{remaining}{postfix}]"


def is_shown(progress: bool | None) -> bool:
    if progress is None:  # tqdm's own test would leave out notebooks, which are no terminal.
        return is_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    return checks.flag("progress", progress)


class SearchProgress(gym.Wrapper[Any, Any, Any, Any]):
    """Shows the target evaluations spent, the best value, failures and violations."""

    def __init__(self, env: gym.Env[Any, Any], log: EvaluationLog, total: int) -> None:
        super().__init__(env)
        self._log, self._total, self._target_cost = log, total, task_of(env).cost()
        self._failures = int(np.isnan(log.values).sum())
        self._violations = int(log.is_violation.sum())
        self._bar: tqdm[Any] = tqdm(
            total=total,
            initial=self._done(log.costs.sum()),
            postfix=self._facts(log.best_so_far[-1] if len(log) else math.nan),
            bar_format=LAYOUT,
            miniters=0,  # A cheap evaluation is a small step, and the next may take hours.
        )

    def step(self, action: Any) -> Any:
        *_, info = result = super().step(action)
        self._failures = info.get("failures", self._failures + info.get("failed", 0))
        self._violations = info.get("violations", 0)
        self._bar.set_postfix_str(self._facts(info["best_value"]), refresh=False)
        self._bar.update(self._done(info.get("spent", len(self._log))) - self._bar.n)
        return result

    def close(self) -> None:
        self._bar.close()
        super().close()

    def _done(self, spent: float) -> float:
        return min(round(spent / self._target_cost, 2), self._total)

    def _facts(self, best: float) -> str:
        facts = [f"best {best:.6g}"] * math.isfinite(best)
        counts = {"failed": self._failures, "infeasible": self._violations}
        return ", ".join(facts + [f"{count} {name}" for name, count in counts.items() if count])
