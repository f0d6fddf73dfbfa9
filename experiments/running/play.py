"""Playing an episode, and keeping what happened."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np

from banditarium import checks, seeding
from banditarium.agent import Agent
from banditarium.arrays import Action, Info
from banditarium.envs.base import BanditEnv
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.scoreboard import Scoreboard
from banditarium.errors import AgentError, BanditariumError, TaskError
from banditarium.experiments.episode import env_seed, steps
from banditarium.experiments.running.moves import Echo, MoveLog
from banditarium.experiments.running.recording import (
    BatchRecorder,
    SingleRecorder,
    next_recorded,
    numbers_of,
    reprice_failures,
)
from banditarium.experiments.running.run import Run
from banditarium.experiments.running.seats import AllSeats, Table, is_parallel
from banditarium.experiments.storage.curves import Curves
from banditarium.tasks import task_of
from banditarium.tasks.lookup import hides_actions

DENSE = 10_000


def play(
    env: gym.Env[Any, Any] | str, agent: Agent, seed: int | None = None, *, dense: int = DENSE
) -> Run:
    """Play one episode: the plain Gymnasium loop, with the same numbers.

    If it fails or Ctrl-C is pressed, the exception's `run` holds what had been played.

    Args:
        env: An environment, or its id.
        seed: For both the environment and the agent, whose streams stay independent.
        dense: Every step up to this one is recorded; later ones are thinned.
    """
    if not isinstance(agent, Agent):
        raise checks.refusal("agent", agent, "an instance of a subclass of banditarium.Agent")
    if not isinstance(env, str | gym.Env):
        hint = " (`play_together` takes a ParallelGame)" * is_parallel(env)
        raise checks.refusal("env", env, f"one environment, or its id{hint}")
    if isinstance(env, str):
        with closing(gym.make(env)) as made:
            return play(made, agent, seed, dense=dense)
    return play_after(None, env, agent, seeding.resolve(seed), checks.integer("dense", dense))


def play_after(
    earlier: EvaluationLog | None, env: gym.Env[Any, Any], agent: Agent, seed: int, dense: int
) -> Run:
    """`play`, in a search that goes on from these evaluations and adds its own to them."""
    recorder = SingleRecorder()
    episode = _Episode(env, agent, range(1), None, recorder, earlier)
    try:
        episode.play(seed, seed, dense)
    except BaseException as error:
        episode.salvage()
        vars(error)["run"] = episode.as_run(recorder)  # Even if the exception is frozen.
        raise
    return episode.as_run(recorder)


def play_runs(
    env: Any,
    agent: Agent,
    label: str,
    seed: int,
    runs: range,
    dense: int,
    log: MoveLog | None = None,
    last_step: int | None = None,
) -> Curves:
    """Runs of a comparison: one on a plain environment, or a batch on a vector environment."""
    is_single, seeds = isinstance(env, gym.Env), [env_seed(seed, run) for run in runs]
    recorder = SingleRecorder() if is_single else BatchRecorder(env.task.horizon, dense)
    if isinstance(env, AllSeats) and not isinstance(agent, Echo):  # That one has all seats' moves.
        agent = Table(env, agent)
    episode = _Episode(env, agent, runs, label, recorder)
    agent_seed = seeding.derive(seed, "agent", runs.start)
    episode.play(seeds[0] if is_single else seeds, agent_seed, dense, log, last_step)
    return episode.as_curves()


class _Episode:
    """One run or a batch, whose record is whole wherever it stops."""

    def __init__(
        self,
        env: Any,
        agent: Agent,
        runs: range,
        label: str | None,
        recorder: SingleRecorder | BatchRecorder,
        earlier: EvaluationLog | None = None,
    ) -> None:
        self._env, self._agent, self._runs, self._label = env, agent, runs, label
        self._recorder, self._started = recorder, time.process_time()
        self._totals: dict[str, Any] = {"total_reward": 0.0}
        self._first_info: Info = {}
        self._scoreboard: Scoreboard | None = None
        self._evaluations = earlier
        self._recommendation: Action | None = None
        self._best: Any = None

    def play(
        self,
        seed: int | list[int],
        agent_seed: int,
        dense: int,
        log: MoveLog | None = None,
        last_step: int | None = None,
    ) -> None:
        with seeded_globals(agent_seed):
            obs, self._first_info = self._env.reset(seed=seed)
            self._scoreboard = getattr(self._env.unwrapped, "scoreboard", None)
            if self._evaluations is not None:
                obs, self._first_info, is_spent = self._env.unwrapped.resume(self._evaluations)
                last_step = 0 if is_spent else last_step
            elif self._scoreboard is not None and self._label is None:  # `compare` keeps none.
                self._evaluations = EvaluationLog(self._scoreboard.problem)
            if self._scoreboard is not None:
                self._scoreboard.log = self._evaluations
            self._task = task = task_of(self._env)
            self._agents_turn(lambda: self._agent.reset(task, agent_seed), 0)
            is_over: Callable[[Any], Any] = np.ndarray.any if task.runs else bool
            played = steps(log or self._env, self._agent, obs, is_over, self._blame)
            last = self._record(islice(played, last_step), dense)
            self._recommendation = self._agents_turn(self._agent.recommend, last)
            if self._recommendation is not None and not hides_actions(task):
                self._agents_turn(self._judge, last)
            self._agents_turn(self._judge_stopping, last)

    def salvage(self) -> None:
        if self._scoreboard is not None and isinstance(core := self._env.unwrapped, BanditEnv):
            with suppress(BanditariumError):  # The first error is the one to report.
                core.salvage()

    def as_curves(self) -> Curves:
        recorded, metrics = self._recorder.metrics()
        seconds = (time.process_time() - self._started) / len(self._runs)
        totals = self._totals | {"cpu_seconds": seconds}
        if self._scoreboard is not None and self._scoreboard.unpriced_failures and recorded:
            totals["total_reward"] = reprice_failures(self._scoreboard, recorded, metrics)
        columns = {name: np.full(len(self._runs), total, float) for name, total in totals.items()}
        return Curves(self._runs, np.array(recorded, np.intp), metrics, columns)

    def as_run(self, recorder: SingleRecorder) -> Run:
        curves, scoreboard, best = self.as_curves(), self._scoreboard, self._best
        totals = {name: float(total[0]) for name, total in curves.totals.items()}
        if best is None and scoreboard is not None and scoreboard.best_x is not None:
            best = scoreboard.problem.bounds.natural(scoreboard.best_x)
        return Run(
            total_reward=totals.pop("total_reward"),
            cpu_seconds=totals.pop("cpu_seconds"),
            info=(recorder[-1][3] if recorder else self._first_info) | totals,
            recommendation=self._recommendation,
            best=best,
            steps=curves.steps,
            actions=[record[1] for record in recorder],
            curves={name: curve[:, 0] for name, curve in curves.metrics.items()},
            _log=self._evaluations,
        )

    def _record(self, played: Iterator[tuple[int, Action, Any, Any, Any]], dense: int) -> int:
        is_bulky = self._task.workers > 1  # Its info has an entry for every worker.
        record, step, recorded, due = self._recorder.append, 0, 0, 1
        total: Any = 0.0
        earned: Any = 0.0
        try:
            for step, action, reward, info, done in played:
                earned += reward
                if step == due and not done:
                    kept = numbers_of(info) if is_bulky else info
                    record((step, action, earned / (step - recorded), kept))
                    total += earned
                    earned, recorded, due = 0.0, step, next_recorded(step, dense)
        finally:  # The last step is recorded, whether it is the end or not.
            if step > recorded:
                record((step, action, earned / (step - recorded), info))
            self._totals["total_reward"] = total + earned
        return step

    def _judge(self) -> None:
        env, task, action = self._env, self._task, self._recommendation
        if self._scoreboard is None:
            self._best = (
                action if task.bounds is None else task.to_natural(task.query(action).point)
            )
        elif self._scoreboard.lowest is not None:  # Or else nothing has worked.
            x = env.unwrapped.locate(task.query(action).point)
            if self._evaluations is None or not self._evaluations.rules_out(x):
                self._best = self._scoreboard.problem.bounds.natural(x)
        if isinstance(env, gym.Env) and not env.has_wrapper_attr("recommendation_regret"):
            return
        owner = env.get_wrapper_attr if isinstance(env, gym.Env) else env.__getattribute__
        if (regret := owner("recommendation_regret")(action)) is not None:
            self._totals["recommendation_regret"] = regret

    def _judge_stopping(self) -> None:
        if (pulls := self._agent.pulls_to_stop()) is not None:
            self._totals["pulls_to_stop"] = pulls
            if (regret := self._totals.get("recommendation_regret")) is not None:
                self._totals["wrong"] = np.isfinite(pulls) & (regret > 0)

    def _agents_turn(self, work: Callable[[], Any], step: int) -> Any:
        try:
            return work()
        except (Exception, SystemExit) as error:
            self._blame(error, step)
            raise

    def _blame(self, error: BaseException, step: int) -> None:
        if isinstance(error, TaskError) or (step == 0 and isinstance(error, BanditariumError)):
            return  # A refusal names its own cause.
        where = "in reset" if step == 0 else f"at step {step}"
        if self._label is not None:
            where = f"in run {self._runs.start}, {where}"
        raise AgentError(
            f"{self._label or self._agent!s} failed {where}: {type(error).__name__}: {error}"
        ) from error


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """For users' agents that draw from `np.random` or `random`. Ours never do."""
    with seeding.globals_restored():
        np.random.seed(seeding.derive(seed, "numpy") % 2**32)  # noqa: NPY002
        random.seed(seeding.derive(seed, "random"))
        yield
