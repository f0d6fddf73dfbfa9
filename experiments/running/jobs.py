"""The unit of work of a comparison: some runs of one agent on one environment."""

import copy
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from banditarium.agent import Agent
from banditarium.blas import one_thread
from banditarium.errors import BanditariumError
from banditarium.experiments.running.entries import AgentEntry, EnvEntry
from banditarium.experiments.running.moves import MoveLog
from banditarium.experiments.running.play import play_runs
from banditarium.experiments.storage.curves import Curves, Moves
from banditarium.tasks import Task
from banditarium.user_code import is_ours, pack

BATCH_CELLS = 20_000  # Cells times runs: a batch's tables then stay in the processor's cache.
FEWEST_BATCHED_RUNS = 6  # Fewer are faster one at a time.
SINGLE_ONLY = {"render_mode", "max_episode_steps", "disable_env_checker"}

# Runs seed the global random state and read the process's CPU clock, so threads take turns.
_ONE_AT_A_TIME = threading.RLock()


class JobResult(NamedTuple):
    """The finished runs, and what stopped the rest, if anything did."""

    finished: list[Curves]
    error: BaseException | None = None
    moves: Moves | None = None


@dataclass(frozen=True)
class Pairing:
    """An agent on an environment. `batch` runs are played at once; 1 if they cannot be.

    `keeps_moves` and `keeps_states` are for a `MoveLog`. A batch stops early at `last_step`.
    """

    env: EnvEntry
    agent: AgentEntry
    seed: int
    dense: int
    batch: int
    has_real_workers: bool
    keeps_moves: bool
    keeps_states: bool
    last_step: int | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.env.label, self.agent.label


def batch_size(env: EnvEntry, task: Task, agent: Agent, runs: int) -> int:
    """It depends on the settings alone, never on the number of jobs, since it shapes the noise."""
    is_vectorised = isinstance(env.source, EnvSpec) and is_ours(str(env.source.vector_entry_point))
    if not is_vectorised or not vars(type(agent)).get("batched") or SINGLE_ONLY & set(env.keywords):
        return 1
    batches = -(-runs * max(task.cells, type(agent).cells(task)) // BATCH_CELLS)
    size = -(-runs // batches)
    if size < FEWEST_BATCHED_RUNS:
        return 1
    return size if agent.plays(_vector(env, 1).task) else 1  # A batch may show less than a run.


def run_job(pairing: Pairing, runs: range) -> JobResult:
    finished: list[Curves] = []
    moves = None
    try:
        with _ONE_AT_A_TIME, one_thread:
            env = pairing.env.make() if pairing.batch == 1 else _vector(pairing.env, len(runs))
            try:
                for start in range(0, len(runs), pairing.batch):
                    agent, label = copy.deepcopy(pairing.agent.agent), pairing.agent.label
                    part = runs[start : start + pairing.batch]
                    log = None
                    if pairing.keeps_moves and part.start == 0:
                        log = MoveLog(env, pairing.batch > 1, pairing.keeps_states)
                    settings = pairing.seed, part, pairing.dense, log, pairing.last_step
                    finished.append(play_runs(env, agent, label, *settings))
                    moves = log.moves() if log else moves
            finally:
                env.close()
    except (Exception, KeyboardInterrupt) as error:
        return JobResult(finished, error, moves)
    return JobResult(finished, None, moves)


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


def _vector(env: EnvEntry, runs: int) -> Any:
    assert isinstance(env.source, EnvSpec)
    return gym.make_vec(env.source, runs, **env.keywords)
