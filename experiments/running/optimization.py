"""Tuning a problem in one call."""

import math
import os
import warnings
from contextlib import closing
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from banditarium import checks, pools, seeding
from banditarium.agent import Agent, check_plays
from banditarium.agents import AutoGP
from banditarium.agents.gp.repeats import value_counts
from banditarium.envs.base import MAX_HORIZON
from banditarium.envs.cost_budget import affords
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.errors import SettingError
from banditarium.experiments.running.play import DENSE, play_after
from banditarium.experiments.running.progress import SearchProgress, is_shown
from banditarium.experiments.running.resumed import Resumed, UntilAllTried
from banditarium.experiments.running.run import Run
from banditarium.problem import Problem
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Fidelity, Task, task_of

if TYPE_CHECKING:
    import pandas as pd


def optimize(
    problem: Problem,
    evaluations: int = 100,
    *,
    agent: Agent | None = None,
    history: "pd.DataFrame | str | os.PathLike[str] | None" = None,
    noisy: bool = False,
    workers: int | None = None,
    executor: pools.ExecutorSetting = None,
    job_timeout: float | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Search a problem: `gym.make` and `play` in one call.

    If it fails or Ctrl-C is pressed, the exception's `run` holds the evaluations so far, those of
    the history among them.

    Args:
        evaluations: The whole budget, history included. With fidelities, it is the price of so
            many evaluations at the target.
        agent: `AutoGP()` by default.
        history: An earlier `run.evaluations`, or the path of its CSV file, to learn from.
        noisy: Let the agent repeat a point, which is how it measures noise. Otherwise none is
            evaluated twice, the search ends when a finite space has no other left, and the run's
            `best` is the best point seen.
        workers: How many evaluations run at once; 1 by default. More run in their own processes.
        executor: "processes", which takes even one worker out of this process; or a function that
            returns a `concurrent.futures.Executor` with room for `workers` jobs.
        job_timeout: Seconds after which an evaluation fails. It needs workers, and so starts them.
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    if not isinstance(problem, Problem):
        raise checks.refusal("problem", problem, "a banditarium.Problem(function, bounds)")
    agent, kind = AutoGP() if agent is None else agent, Agent if history is None else SearchAgent
    if isinstance(agent, type):
        raise SettingError(f"agent must be an instance, not a class: pass {agent.__name__}()")
    if not isinstance(agent, kind):
        raise checks.refusal("agent", agent, f"an instance of a subclass of {kind.__name__}")
    evaluations = checks.integer("evaluations", evaluations, high=MAX_HORIZON)
    seed = seeding.resolve(seed)
    pool, noisy = _pool(workers, executor, job_timeout), checks.flag("noisy", noisy)
    check_plays(agent, task := task_of(_environment(problem, evaluations, pool)))
    log = _earlier(history, problem, task, evaluations)
    size = math.inf if noisy else math.prod(value_counts(problem.bounds))
    used, untried = log.costs.sum() / task.cost(), size - len(log.tried_at_target())
    if task.fidelity is None:
        evaluations = int(min(evaluations, used + untried))
    elif not untried:
        evaluations = max(math.floor(used), 1)
    if pool and not affords(evaluations, used + 1):  # No job will run, so no process need start.
        pool = {"workers": pool["workers"]}
    env = _environment(problem, evaluations, pool)
    if task.fidelity is not None and size < math.inf:
        env = UntilAllTried(env, log, size)
    if isinstance(agent, SearchAgent):
        agent = Resumed(agent, log, may_repeat=noisy)
    if is_shown(progress):
        env = SearchProgress(env, log, evaluations)
    earlier = len(log)
    with closing(env):
        run = play_after(log, env, agent, seed, DENSE)
    if error := run.info.get("error"):  # A bug in one branch would pass for a bad region.
        count = f"{np.isnan(log.values[earlier:]).sum()} of {len(log) - earlier}"
        warnings.warn(f"{count} evaluations failed. The last error:\n{error}", stacklevel=2)
    return run


def _pool(
    workers: int | None, executor: pools.ExecutorSetting, job_timeout: float | None
) -> dict[str, Any]:
    """The keywords of a worker environment, or none if the objective runs in this process."""
    if workers is None and callable(executor):
        raise SettingError(
            "with your own executor, pass workers=, the jobs that it can run at once"
        )
    workers = 1 if workers is None else checks.integer("workers", workers)
    if workers == 1 and job_timeout is None and executor is None:
        return {}
    executor = "processes" if executor is None else executor
    return {"workers": workers, "executor": executor, "job_timeout": job_timeout}


def _environment(problem: Problem, evaluations: int, pool: dict[str, Any]) -> gym.Env[Any, Any]:
    if problem.cost is None:
        env_id = "MultiWorkerBandit-v0" if pool else "ContinuousBandit-v0"
        return gym.make(env_id, problem=problem, horizon=evaluations, **pool)
    target_cost = Fidelity(problem.fidelities, problem.cost).target_cost
    env_id = "MultiFidelityWorkerBandit-v0" if pool else "MultiFidelityBandit-v0"
    return gym.make(env_id, problem=problem, budget=evaluations * target_cost, **pool)


def _earlier(history: Any, problem: Problem, task: Task, evaluations: int) -> EvaluationLog:
    if history is None:
        return EvaluationLog(problem)
    from banditarium.experiments.running.history import read_history  # Loads pandas.

    log = read_history(history, problem, task.fidelity, keeps_times=task.delayed)
    if not affords(evaluations, used := log.costs.sum() / task.cost()):
        wanted = f"at least the {used:.6g} of the history, since it is the whole budget"
        raise checks.refusal("evaluations", evaluations, wanted)
    return log
