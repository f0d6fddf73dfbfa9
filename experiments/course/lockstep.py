"""A part's runs, played side by side, so that a step of all of them takes one message."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from banditarium import seeding
from banditarium.arrays import Action, Array, Info
from banditarium.errors import ActionError
from banditarium.experiments.course.failure import Failure, illegal_action
from banditarium.experiments.course.team import Players
from banditarium.experiments.episode import steps
from banditarium.experiments.running.recording import numbers_of, reprice_failures
from banditarium.tasks import Task, task_of

RUNS_AT_ONCE = 100  # Bounds the memory that a part takes, however many runs it has.
NUMBERS_AT_ONCE = 10**8  # With many arms there are fewer: each agent may keep a covariance.
RECOMMENDATION = "recommendation_regret"


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Runs(Named, Protocol):
    """What is played."""

    @property
    def runs(self) -> int: ...
    @property
    def metric(self) -> str: ...
    @property
    def make_env(self) -> Callable[[], Any]: ...


@dataclass(frozen=True, eq=False)
class Played:
    """The final value of the part's metric in each run, and each run's last action."""

    values: Array
    last_actions: list[Any]


def grading_seed(seed: int, part: Named, run: int) -> int:
    return seeding.derive(seed, "grading", part.name, run)


def runs_at_once(task: Task) -> int:
    return max(min(RUNS_AT_ONCE, NUMBERS_AT_ONCE // max(task.n_arms, 1) ** 2), 1)


def environments(part: Runs) -> list[Any]:
    """As many as are played at once."""
    first = part.make_env()
    count = min(part.runs, runs_at_once(task_of(first)))
    return [first, *(part.make_env() for _ in range(count - 1))]


def play_part(part: Runs, seed: int, players: Players, envs: list[Any]) -> Played:
    played = Played(np.empty(part.runs), [None] * part.runs)
    for start in range(0, part.runs, len(envs)):
        runs = range(start, min(start + len(envs), part.runs))
        _Batch(part, players, dict(zip(runs, envs, strict=False)), played).play(seed, runs)
    return played


def final_metrics(env: Any, info: Info, reward: float, total: float, length: int) -> Info:
    """What `compare` reports of a run that has ended, but for its recommendation and its time."""
    scoreboard = getattr(env.unwrapped, "scoreboard", None)
    if scoreboard is not None and scoreboard.unpriced_failures:
        total = reprice_failures(scoreboard, [1], {"reward": np.array([[total]])})
    rewards = {"reward": reward, "total_reward": total, "mean_reward": total / length}
    return numbers_of(info) | rewards


def recommendation_regret(env: Any, action: Action) -> float | None:
    if not env.has_wrapper_attr(RECOMMENDATION):
        return None
    regret: float | None = env.get_wrapper_attr(RECOMMENDATION)(action)
    return regret


class _Batch:
    """The runs that are not over as one environment, and their players as one player."""

    def __init__(self, part: Runs, players: Players, envs: dict[int, Any], played: Played) -> None:
        self._part, self._players, self._envs, self._played = part, players, envs, played
        self._totals, self._step = dict.fromkeys(envs, 0.0), 0

    def play(self, seed: int, runs: range) -> None:
        envs, players, played = dict(self._envs), self._players, self._played
        seen = [env.reset(seed=grading_seed(seed, self._part, run))[0] for run, env in envs.items()]
        try:
            self._actions = players.begin(runs, list(map(task_of, envs.values())), seen)
            for _ in steps(self, self, None):
                pass
            if self._part.metric == RECOMMENDATION:
                for (run, env), action in zip(envs.items(), players.recommend(), strict=True):
                    try:
                        played.values[run] = recommendation_regret(env, action)
                    except Exception as error:
                        raise _refused(error) from error
        except Failure as failure:
            failure.step = max(self._step, 1)
            raise

    def step(self, actions: list[Action]) -> tuple[Any, ...]:
        results, played, totals = [], self._played, self._totals
        self._step += 1
        for (run, env), action in zip(list(self._envs.items()), actions, strict=True):
            try:
                obs, reward, terminated, truncated, info = env.step(action)
            except Exception as error:
                raise _refused(error) from error
            totals[run] += reward
            results.append((obs, reward, is_over := terminated or truncated))
            if is_over:
                metrics = final_metrics(env, info, reward, totals[run], self._step)
                played.values[run] = metrics.get(self._part.metric, np.nan)
                played.last_actions[run] = np.asarray(action).tolist()
                del self._envs[run]
        return results, None, not self._envs, False, None

    def act(self, obs: Any) -> list[Action]:
        return self._actions

    def update(self, action: Action, reward: None, next_obs: Any) -> None:
        self._actions = self._players.advance(next_obs)  # One message brings the next actions too.


def _refused(error: Exception) -> Failure:
    """Without the traceback, which would show the instructor's source."""
    if isinstance(error, ActionError):
        return illegal_action(error)
    return Failure(
        f"the environment failed on its action: {type(error).__name__}: {error}",
        "If the action is one that the handout allows, tell your instructor.",
    )
