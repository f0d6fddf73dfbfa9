"""Tuning a problem in one call."""

import os
from contextlib import closing
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from banditarium import checks, pools, seeding
from banditarium.agent import Agent, check_plays
from banditarium.agents import AutoGP
from banditarium.envs.base import MAX_HORIZON
from banditarium.envs.cost_budget import affords
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.experiments.running.play import DENSE, play_after
from banditarium.experiments.running.progress import SearchProgress, is_shown
from banditarium.experiments.running.resumed import Resumed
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
    workers: int = 1,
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
        history: An earlier `run.evaluations`, or the path of its CSV file. The agent learns from
            these, and none is evaluated again.
        workers: How many evaluations run at once. More than one run in processes of their own.
        executor: "processes", which takes even one worker out of this process; or a function that
            returns a `concurrent.futures.Executor` with room for `workers` jobs.
        job_timeout: Seconds after which an evaluation fails. It needs workers, and so starts them.
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    if not isinstance(problem, Problem):
        raise checks.refusal("problem", problem, "a banditarium.Problem(function, bounds)")
    agent, kind = AutoGP() if agent is None else agent, Agent if history is None else SearchAgent
    if not isinstance(agent, kind):
        raise checks.refusal("agent", agent, f"an instance of a subclass of {kind.__name__}")
    evaluations = checks.integer("evaluations", evaluations, high=MAX_HORIZON)
    seed = seeding.resolve(seed)
    if checks.integer("workers", workers) > 1 or job_timeout is not None:
        executor = "processes" if executor is None else executor
    pool = {"workers": workers, "executor": executor, "job_timeout": job_timeout}
    env = _environment(problem, evaluations, {} if executor is None else pool)
    check_plays(agent, task := task_of(env))  # Before any worker starts.
    log = _earlier(history, problem, task, evaluations)
    if len(log) and isinstance(agent, SearchAgent):
        agent = Resumed(agent, log)
    if is_shown(progress):
        env = SearchProgress(env, log, evaluations)
    with closing(env):
        return play_after(log, env, agent, seed, DENSE)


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
