"""MultiFidelityBandit-v0"""

import numpy as np
from gymnasium.spaces import Dict

from banditarium import spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import Step
from banditarium.envs.cost_budget import CostBudget, with_budget
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.objective import ObjectiveEnv, OneValueEncoding, observe
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.scoreboard import Outcome, shown
from banditarium.problem import Problem


class MultiFidelityBandit(ObjectiveEnv):
    """Optimise an expensive function within a budget, helped by cheap approximations of it.

    Action: a point, then a fidelity, in `Box(-1, 1, (d + p,))`. The target fidelity is all ones.
    Observation: that of `ContinuousBandit`, and `queries_left`.
    Reward: 0 below the target fidelity; at it, the value, raised so that it beats 0.
    Info: that of `ContinuousBandit`, and `z`, `at_target`, `cost` and `spent`. The best value and
    simple regret count target queries only.

    Args:
        problem: A name, or a `Problem` with fidelities.
        noise: A standard deviation. By default a named problem's usual noise, else none.
        budget: In the cost's units; by default the price of 30 target queries. The episode ends
            once the rest cannot pay for a target query.
        max_queries: Ends the episode too; by default 100 for each target query in the budget.
        randomize: Flip and permute the objective's coordinates at each reset.
        dim: The dimension of `problem="gp-sample"`; 2 by default.
        fidelity_lengthscale: For `"gp-sample"`: 1 by default; 0.01 makes the fidelities useless.
    """

    scene = "objective:FidelityScene"

    def __init__(
        self,
        problem: str | Problem = "hartmann3",
        *,
        noise: float | None = None,
        budget: float | None = None,
        max_queries: int | None = None,
        randomize: bool = False,
        dim: int | None = None,
        fidelity_lengthscale: float | None = None,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        source = ProblemSource(problem, noise, randomize, dim, fidelity_lengthscale)
        super().__init__(source, instance_seed, render_mode)
        self._fidelity = fidelity = with_budget(source.fidelity(), budget, max_queries)
        fields = Dict(
            **self._result_fields(), budget_left=spaces.fraction(), queries_left=spaces.fraction()
        )
        actions = spaces.box_actions(len(source.bounds) + len(fidelity.ranges))
        self._set_search_task(
            family="multi-fidelity",
            encoding=OneValueEncoding(actions, fields, "queries_left"),
            fidelity=fidelity,
            axis="spent",
        )

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._draw_problem(instance_rng)
        self._budget = CostBudget(self._fidelity)
        return self._opening()

    def _count_earlier(self, earlier: EvaluationLog) -> bool:
        for cost in earlier.costs.tolist():
            self._budget.charge(cost)
        return self._budget.is_used_up

    def _opening(self) -> tuple[Observation, Info]:
        return self._report(
            self._centre(), self._fidelity.ranges.low, self._no_outcome(), False, 0.0
        )

    def _step(self, action: Action) -> Step:
        task, part = self.task, self._fidelity
        coordinates = spaces.checked_point(action, task.dim + task.fidelity_dim)
        fidelity = part.snap(coordinates[task.dim :])
        x, z = self.locate(coordinates[: task.dim]), part.ranges.decode(fidelity)
        at_target = bool(fidelity.min() == 1)
        cost = part.target_cost if at_target else part.cost_at(z)
        returned = self._measure(x, z=z, cost=cost)
        share = cost / part.target_cost
        outcome = self.scoreboard.record(x, *returned, at_target, share, z=z, cost=cost)
        self._budget.charge(cost)
        reward = self.scoreboard.credit(outcome) if at_target else 0.0
        obs, info = self._report(x, z, outcome, at_target, cost)
        return obs, reward, self._budget.is_used_up, False, info

    def _report(
        self, x: Array, z: Array, outcome: Outcome, at_target: bool, cost: float
    ) -> tuple[Observation, Info]:
        obs = observe(outcome) | self._budget.fields()
        info = self._describe(x, outcome)
        info |= {"z": shown(self._fidelity.ranges, z), "at_target": at_target}
        info |= {"cost": cost, "spent": self._budget.spent}
        return obs, info | self.scoreboard.info(cumulative=self.scoreboard.floor is not None)
