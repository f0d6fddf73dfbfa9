"""ContinuousBandit-v0"""

import numpy as np
from gymnasium.spaces import Dict

from banditarium import spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import Step, checked_horizon
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.objective import ObjectiveEnv, OneValueEncoding, observe
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.scoreboard import Outcome
from banditarium.problem import Problem
from banditarium.tasks import Schedule


class ContinuousBandit(ObjectiveEnv):
    """Optimise a noisy function over a search space, one query a step.

    Action: a point in `Box(-1, 1, (d,))`.
    Observation: `value`, `failed`, `budget_left` and, if the problem has any, `constraints`.
    Reward: the noisy value, negated if the problem is to minimise. An infeasible point earns
    what a failure does.
    Info: `x`, `true_value`, `failed`, `best_value`, `best_point` and, where the optimum is known,
    `simple_regret` and `cumulative_regret`. With constraints, `violations`.

    Args:
        problem: A name or a `Problem`. One with fidelities is evaluated at its target.
        noise: A standard deviation. By default a named problem's usual noise, else none.
        horizon: The number of queries.
        randomize: Flip and permute the objective's coordinates at each reset.
        dim: The dimension of `problem="gp-sample"` or of a BBOB function; 2 by default.
    """

    scene = "objective:ObjectiveScene"

    def __init__(
        self,
        problem: str | Problem = "hartmann3",
        *,
        noise: float | None = None,
        horizon: int = 100,
        randomize: bool = False,
        dim: int | None = None,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        source = ProblemSource(problem, noise, randomize, dim, None)
        super().__init__(source, instance_seed, render_mode)
        self.horizon = checked_horizon(horizon)
        fields = Dict(**self._result_fields(), budget_left=spaces.fraction())
        self._set_search_task(
            family="continuous",
            encoding=OneValueEncoding(
                spaces.box_actions(len(source.bounds)), fields, "budget_left"
            ),
            schedule=Schedule(horizon=self.horizon),
        )

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._draw_problem(instance_rng)
        self._queries = 0
        return self._opening()

    def _count_earlier(self, earlier: EvaluationLog) -> bool:
        self._queries = len(earlier)
        return self._queries >= self.horizon

    def _opening(self) -> tuple[Observation, Info]:
        return self._report(self._centre(), self._no_outcome())

    def _step(self, action: Action) -> Step:
        x = self.locate(spaces.checked_point(action, self.task.dim))
        outcome = self.scoreboard.record(x, *self._measure(x))
        self._queries += 1
        obs, info = self._report(x, outcome)
        return obs, self.scoreboard.reward(outcome), self._queries == self.horizon, False, info

    def _report(self, x: Array, outcome: Outcome) -> tuple[Observation, Info]:
        obs = observe(outcome) | {"budget_left": np.array([1 - self._queries / self.horizon])}
        return obs, self._describe(x, outcome) | self.scoreboard.info()
