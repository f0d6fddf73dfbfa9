"""The loop between an environment and an agent."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from banditarium import checks, seeding
from banditarium.agent import Agent
from banditarium.arrays import Action, Array, Indices, Info
from banditarium.errors import ActionError, AgentError, BanditariumError, SettingError
from banditarium.experiments.episode import env_seed
from banditarium.experiments.running.recording import (
    BatchRecorder,
    SingleRecorder,
    next_recorded,
    numbers_of,
)
from banditarium.experiments.storage.curves import Curves
from banditarium.tasks import Task


@dataclass(frozen=True, eq=False)
class Run:
    """One finished episode.

    Attributes:
        info: The last step's, with `recommendation_regret` where the truth is free to compute.
        recommendation: What the agent's `recommend()` gave at the end.
        steps: The recorded steps, counted from 1; `actions` and `curves` follow them.
        curves: `reward`, and every number in `info`. Where steps are skipped, `reward` is the
            mean since the step recorded before.
    """

    info: Info
    recommendation: Action | None
    total_reward: float
    cpu_seconds: float
    steps: Indices = field(repr=False)
    actions: list[Action] = field(repr=False)
    curves: dict[str, NDArray[Any]] = field(repr=False)

    @property
    def rewards(self) -> Array:
        return self.curves["reward"]


def play(
    env: gym.Env[Any, Any] | str, agent: Agent, seed: int | None = None, *, dense: int = 10_000
) -> Run:
    """Play one episode: the plain Gymnasium loop, with the same numbers.

    Args:
        env: An environment, or its id.
        seed: For both the environment and the agent, whose streams stay independent.
        dense: Every step up to this one is recorded; later ones are thinned.
    """
    if not isinstance(agent, Agent):
        raise checks.refusal("agent", agent, "an instance of a subclass of banditarium.Agent")
    if not isinstance(env, str | gym.Env):
        raise checks.refusal("env", env, "one environment, or its id")
    if isinstance(env, str):
        with gym.make(env) as made:
            return play(made, agent, seed, dense=dense)
    seed, recorder = seeding.resolve(seed), SingleRecorder()
    dense = checks.integer("dense", dense)
    curves, recommendation = _episode(env, agent, (seed, seed), range(1), None, dense, recorder)
    totals = {name: float(total[0]) for name, total in curves.totals.items()}
    return Run(
        total_reward=totals.pop("total_reward"),
        cpu_seconds=totals.pop("cpu_seconds"),
        info=recorder[-1][3] | totals,
        recommendation=recommendation,
        steps=curves.steps,
        actions=[record[1] for record in recorder],
        curves={name: curve[:, 0] for name, curve in curves.metrics.items()},
    )


def play_runs(env: Any, agent: Agent, label: str, seed: int, runs: range, dense: int) -> Curves:
    """Runs of a comparison: one on a plain environment, or a batch on a vector environment."""
    env_seeds = [env_seed(seed, run) for run in runs]
    agent_seed = seeding.derive(seed, "agent", runs.start)
    if isinstance(env, gym.Env):
        seeds = env_seeds[0], agent_seed
        return _episode(env, agent, seeds, runs, label, dense, SingleRecorder())[0]
    recorder = BatchRecorder(env.task.horizon, dense)
    return _episode(env, agent, (env_seeds, agent_seed), runs, label, dense, recorder)[0]


def task_of(env: Any) -> Task:
    try:
        task: Task = env.get_wrapper_attr("task") if isinstance(env, gym.Env) else env.task
    except AttributeError:
        raise SettingError(f"env must be a Banditarium environment, got {env}") from None
    return task


def _episode(
    env: Any,
    agent: Agent,
    seeds: tuple[Any, int],
    runs: range,
    label: str | None,
    dense: int,
    recorder: SingleRecorder | BatchRecorder,
) -> tuple[Curves, Action | None]:
    started = time.process_time()
    is_over: Callable[[Any], Any] = bool if isinstance(env, gym.Env) else np.ndarray.any
    act, update, env_step, record = agent.act, agent.update, env.step, recorder.append
    step, recorded, due = 0, 0, 1
    total: Any = 0.0
    earned: Any = 0.0
    with _seeded_globals(seeds[1]):
        obs, info = env.reset(seed=seeds[0])
        task = task_of(env)
        is_bulky = task.workers > 1  # Its info has an entry for every worker.
        agents_turn = True
        try:
            agent.reset(task, seeds[1])
            done = False
            while not done:
                step += 1
                action = act(obs)
                agents_turn = False
                obs, reward, terminated, truncated, info = env_step(action)
                agents_turn = True
                update(action, reward, obs)
                earned += reward
                done = is_over(terminated | truncated)
                if step == due or done:
                    info = numbers_of(info) if is_bulky and not done else info
                    record((step, action, earned / (step - recorded), info))
                    total += earned
                    earned, recorded, due = 0.0, step, next_recorded(step, dense)
            recommendation = agent.recommend()
            regret = _recommendation_regret(env, recommendation)
        except (Exception, SystemExit) as error:
            is_refusal = step == 0 and isinstance(error, BanditariumError)
            if is_refusal or not (agents_turn or isinstance(error, ActionError)):
                raise
            where = "in reset" if step == 0 else f"at step {step}"
            if label is not None:
                where = f"in run {runs.start}, {where}"
            raise AgentError(
                f"{label or agent!s} failed {where}: {type(error).__name__}: {error}"
            ) from error
    steps, metrics = recorder.metrics()
    totals = {"total_reward": total, "cpu_seconds": (time.process_time() - started) / len(runs)}
    if regret is not None:
        totals["recommendation_regret"] = regret
    totals = {name: np.full(len(runs), value, dtype=np.float64) for name, value in totals.items()}
    return Curves(runs, np.array(steps), metrics, totals), recommendation


def _recommendation_regret(env: Any, recommendation: Action | None) -> Any:
    if recommendation is None:
        return None
    if isinstance(env, gym.Env):
        return env.get_wrapper_attr("recommendation_regret")(recommendation)
    return env.recommendation_regret(recommendation)


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """For users' agents that draw from `np.random` or `random`. Ours never do."""
    saved = np.random.get_state(), random.getstate()  # noqa: NPY002
    np.random.seed(seeding.derive(seed, "numpy") % 2**32)  # noqa: NPY002
    random.seed(seeding.derive(seed, "random"))
    try:
        yield
    finally:
        np.random.set_state(saved[0])  # noqa: NPY002
        random.setstate(saved[1])
