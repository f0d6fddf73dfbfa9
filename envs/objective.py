"""What the continuous, multi-fidelity and multi-worker families share: a `Problem` to maximise."""

import math

import numpy as np

from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import BanditEnv
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.scoreboard import Outcome, Scoreboard
from banditarium.tasks import BoxTask

NO_OUTCOME = Outcome(0.0, 0.0, failed=False)


class ObjectiveEnv(BanditEnv):
    task: BoxTask

    def __init__(
        self, source: ProblemSource, instance_seed: int | None, render_mode: str | None
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.source = source

    def recommendation_regret(self, action: Action) -> float | None:
        if not self.source.is_cheap or self.problem.maximum is None:
            return None
        truth = self.problem.evaluate(self.task.to_natural(action))
        return math.inf if math.isnan(truth) else self._scoreboard.regret(truth)

    def _draw_problem(self, instance_rng: np.random.Generator) -> None:
        self.problem = self.source.draw(instance_rng)
        self._scoreboard = Scoreboard(self.problem, self.source.noise, self._noise_rng)

    def _centre(self) -> Array:
        """What `info["x"]` holds before the first query, so that it has one shape throughout."""
        return self.task.to_natural(np.zeros(self.task.dim))


def observe(outcome: Outcome, budget_left: float) -> Observation:
    """The fields that both sequential families show."""
    return {
        "value": np.array([outcome.value]),
        "failed": np.array([outcome.failed], dtype=np.int8),
        "budget_left": np.array([budget_left]),
    }


def describe(x: Array, outcome: Outcome) -> Info:
    return {"x": x, "true_value": outcome.true_value, "failed": outcome.failed}
