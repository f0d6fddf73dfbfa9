"""The unit of work of a comparison: some runs of one agent on one environment."""

import copy
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from banditarium.agent import Agent
from banditarium.blas import one_thread
from banditarium.errors import BanditariumError
from banditarium.experiments.running.entries import AgentEntry, EnvEntry
from banditarium.experiments.running.play import play_runs
from banditarium.experiments.storage.curves import Curves
from banditarium.tasks import Task
from banditarium.user_code import is_ours, pack

BATCH_CELLS = 20_000  # Arms times runs: a batch's tables then stay in the processor's cache.
FEWEST_BATCHED_RUNS = 6  # Fewer are faster one at a time.
MOST_KEPT_ACTIONS = 10_000  # As many as `play` keeps. More would outweigh the thinned curves.
SINGLE_ONLY = {"render_mode", "max_episode_steps", "disable_env_checker"}

# Runs seed the global random state and read the process's CPU clock, so threads take turns.
_ONE_AT_A_TIME = threading.RLock()


class JobResult(NamedTuple):
    """The finished runs, and what stopped the rest, if anything did. `actions` are run 0's."""

    finished: list[Curves]
    error: BaseException | None = None
    actions: NDArray[Any] | None = None


@dataclass(frozen=True)
class Pairing:
    """An agent on an environment. `batch` runs are played at once; 1 if they cannot be."""

    env: EnvEntry
    agent: AgentEntry
    seed: int
    dense: int
    batch: int
    has_real_workers: bool
    keeps_actions: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.env.label, self.agent.label


class _ActionLog(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self._actions: list[Any] = []

    def step(self, action: Any) -> Any:
        if len(self._actions) <= MOST_KEPT_ACTIONS:
            self._actions.append(copy.copy(action))
        return self.env.step(action)

    def as_array(self) -> NDArray[Any] | None:
        with suppress(ValueError):  # They differ in shape.
            actions = np.array(self._actions)
            if len(actions) <= MOST_KEPT_ACTIONS and not actions.dtype.hasobject:
                return actions
        return None


def batch_size(env: EnvEntry, task: Task, agent: Agent, runs: int) -> int:
    """It depends on the settings alone, never on the number of jobs, since it shapes the noise."""
    is_vectorised = isinstance(env.source, EnvSpec) and is_ours(str(env.source.vector_entry_point))
    if not is_vectorised or not vars(type(agent)).get("batched") or SINGLE_ONLY & set(env.keywords):
        return 1
    batches = -(-runs * task.n_arms // BATCH_CELLS)
    size = -(-runs // batches)
    return size if size >= FEWEST_BATCHED_RUNS else 1


def run_job(pairing: Pairing, runs: range) -> JobResult:
    finished: list[Curves] = []
    actions = None
    try:
        with _ONE_AT_A_TIME, one_thread:
            env = _make(pairing, len(runs))
            try:
                for start in range(0, len(runs), pairing.batch):
                    agent, label = copy.deepcopy(pairing.agent.agent), pairing.agent.label
                    part = runs[start : start + pairing.batch]
                    log = _ActionLog(env) if pairing.keeps_actions and part.start == 0 else None
                    curves = play_runs(log or env, agent, label, pairing.seed, part, pairing.dense)
                    finished.append(curves)
                    actions = log.as_array() if log else actions
            finally:
                env.close()
    except (Exception, KeyboardInterrupt) as error:
        return JobResult(finished, error, actions)
    return JobResult(finished, None, actions)


def packed(pairings: list[Pairing]) -> dict[tuple[str, str], Callable[[], Pairing]]:
    """Functions that rebuild each pairing in another process.

    An environment, which may hold a data set, is pickled once however many agents play it.
    """
    entries: dict[int, Any] = {id(entry): entry for p in pairings for entry in (p.env, p.agent)}
    pickles = dict(zip(entries, pack(list(entries.values())), strict=True))
    return {
        p.key: partial(
            _unpack, **vars(p) | {"env": pickles[id(p.env)], "agent": pickles[id(p.agent)]}
        )
        for p in pairings
    }


def run_packed_job(unpack: Callable[[], Pairing], runs: range, token: str) -> JobResult:
    """The token keeps Dask from merging this job with another comparison's."""
    result = run_job(unpack(), runs)
    if (error := result.error) is None:
        return result
    # Pickling drops the traceback, and fails on an exception with a constructor of its own.
    trace = "".join(traceback.format_exception(error))
    try:
        cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = BanditariumError(f"{type(error).__name__}: {error}")
    error.add_note(trace)
    return result._replace(error=error)


def _unpack(env: bytes, agent: bytes, **settings: Any) -> Pairing:
    return Pairing(cloudpickle.loads(env), cloudpickle.loads(agent), **settings)


def _make(pairing: Pairing, runs: int) -> Any:
    if pairing.batch == 1:
        return pairing.env.make()
    assert isinstance(pairing.env.source, EnvSpec)
    return gym.make_vec(pairing.env.source, runs, **pairing.env.keywords)
