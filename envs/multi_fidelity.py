"""MultiFidelityBandit-v0"""

import math

import numpy as np
from gymnasium.spaces import Dict, MultiBinary

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import MAX_HORIZON, Step
from banditarium.envs.objective import NO_OUTCOME, ObjectiveEnv, describe, observe
from banditarium.envs.problems.source import ProblemSource
from banditarium.envs.scoreboard import Outcome
from banditarium.errors import ObjectiveError, SettingError
from banditarium.problem import Problem
from banditarium.tasks import FidelityTask
from banditarium.tasks.fidelity import COST_TOLERANCE, price_of

DEFAULT_TARGET_QUERIES = 30
QUERIES_PER_TARGET_QUERY = 100


class MultiFidelityBandit(ObjectiveEnv):
    """Maximise an expensive function within a budget, helped by cheap approximations of it.

    Action: a point, then a fidelity, in `Box(-1, 1, (d + p,))`. The target fidelity is all ones.
    Observation: `value`, `failed`, `budget_left` and `queries_left`.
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
    task: FidelityTask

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
        if source.cost is None:
            raise checks.refusal("problem", problem, "one that has fidelities")
        try:
            self._set_task(_task(source, budget, max_queries))
        except ObjectiveError as error:
            raise SettingError(str(error)) from None

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._draw_problem(instance_rng)
        self._spent, self._queries = 0.0, 0
        return self._report(self._centre(), self.task.fidelities.low.copy(), NO_OUTCOME, False, 0.0)

    def _step(self, action: Action) -> Step:
        task = self.task
        coordinates = spaces.checked_point(action, task.dim + task.fidelity_dim)
        fidelity = task.snap_fidelity(coordinates[task.dim :])
        x, z = task.bounds.decode(coordinates[: task.dim]), task.fidelities.decode(fidelity)
        at_target = bool(fidelity.min() == 1)
        cost = task.cost(None if at_target else fidelity)
        truth = self.problem.evaluate(x, z)
        outcome = self._scoreboard.record(x, truth, at_target, cost / task.cost())
        self._spent += cost
        self._queries += 1
        reward = self._scoreboard.credit(outcome) if at_target else 0.0
        done = self._queries == task.max_queries or not _affords(
            task.budget, self._spent + task.cost()
        )
        obs, info = self._report(x, z, outcome, at_target, cost)
        return obs, reward, done, False, info

    def _report(
        self, x: Array, z: Array, outcome: Outcome, at_target: bool, cost: float
    ) -> tuple[Observation, Info]:
        spent = min(self._spent, self.task.budget)  # The sum can pass the budget by rounding.
        obs = observe(outcome, 1 - spent / self.task.budget)
        obs["queries_left"] = np.array([1 - self._queries / self.task.max_queries])
        info = describe(x, outcome) | {"z": z, "at_target": at_target, "cost": cost, "spent": spent}
        return obs, info | self._scoreboard.info(cumulative=self.problem.minimum is not None)


def _affords(budget: float, total: float) -> bool:
    return total <= budget * (1 + COST_TOLERANCE)


def _task(source: ProblemSource, budget: float | None, max_queries: int | None) -> FidelityTask:
    assert source.cost is not None
    target_cost = price_of(source.cost, source.fidelities.high)
    if budget is None:
        budget = DEFAULT_TARGET_QUERIES * target_cost
    if not _affords(checks.positive("budget", budget, MAX_HORIZON * target_cost), target_cost):
        raise checks.refusal("budget", budget, f"enough for one target query, {target_cost}")
    if max_queries is None:
        max_queries = QUERIES_PER_TARGET_QUERY * math.floor(
            budget * (1 + COST_TOLERANCE) / target_cost
        )
    dim, fidelity_dim = len(source.bounds), len(source.fidelities)
    task = FidelityTask(
        action_space=spaces.box_actions(dim + fidelity_dim),
        observation_space=Dict(
            value=spaces.numbers(),
            failed=MultiBinary(1),
            budget_left=spaces.fraction(),
            queries_left=spaces.fraction(),
        ),
        dim=dim,
        fidelity_dim=fidelity_dim,
        budget=float(budget),
        max_queries=checks.integer("max_queries", max_queries),
        bounds=source.bounds,
        fidelities=source.fidelities,
        natural_cost=source.cost,
        prior=source.prior,
        fidelity_kernel=source.fidelity_kernel,
    )
    # Probed now, so that a bad cost function fails before any budget is spent.
    for level in (-1.0, 0.0):
        task.cost(np.full(fidelity_dim, level))
        for probe in np.where(np.eye(fidelity_dim), level, 1.0):
            task.cost(probe)
    return task
