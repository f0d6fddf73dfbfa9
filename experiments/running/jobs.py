"""The unit of work of a comparison: some runs of one agent on one environment."""

import copy
import threading
from dataclasses import dataclass
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from banditarium.agent import Agent
from banditarium.blas import one_thread
from banditarium.experiments.running.entries import AgentEntry, EnvEntry
from banditarium.experiments.running.play import play_runs
from banditarium.experiments.running.user_code import is_ours
from banditarium.experiments.storage.curves import Curves
from banditarium.tasks import Task

BATCH_CELLS = 20_000  # Arms times runs: a batch's tables then stay in the processor's cache.
FEWEST_BATCHED_RUNS = 6  # Fewer are faster one at a time.
SINGLE_ONLY = {"render_mode", "max_episode_steps", "disable_env_checker"}

# Runs seed the global random state and read the process's CPU clock, so threads take turns.
_ONE_AT_A_TIME = threading.RLock()

Outcome: TypeAlias = tuple[list[Curves], BaseException | None]
"""The finished runs, and what stopped the rest, if anything did."""


@dataclass(frozen=True)
class Pairing:
    """An agent on an environment. `batch` runs are played at once; 1 if they cannot be."""

    env: EnvEntry
    agent: AgentEntry
    seed: int
    dense: int
    batch: int

    @property
    def key(self) -> tuple[str, str]:
        return self.env.label, self.agent.label


def batch_size(env: EnvEntry, task: Task, agent: Agent, runs: int) -> int:
    """It depends on the settings alone, never on the number of jobs, since it shapes the noise."""
    is_vectorised = isinstance(env.source, EnvSpec) and is_ours(str(env.source.vector_entry_point))
    if not is_vectorised or not vars(type(agent)).get("batched") or SINGLE_ONLY & set(env.keywords):
        return 1
    batches = -(-runs * task.n_arms // BATCH_CELLS)
    size = -(-runs // batches)
    return size if size >= FEWEST_BATCHED_RUNS else 1


def run_job(pairing: Pairing, runs: range) -> Outcome:
    finished: list[Curves] = []
    try:
        with _ONE_AT_A_TIME, one_thread:
            env = _make(pairing, len(runs))
            try:
                for start in range(0, len(runs), pairing.batch):
                    agent, label = copy.deepcopy(pairing.agent.agent), pairing.agent.label
                    part = runs[start : start + pairing.batch]
                    finished.append(play_runs(env, agent, label, pairing.seed, part, pairing.dense))
            finally:
                env.close()
    except (Exception, KeyboardInterrupt) as error:
        return finished, error
    return finished, None


def _make(pairing: Pairing, runs: int) -> Any:
    if pairing.batch == 1:
        return pairing.env.make()
    assert isinstance(pairing.env.source, EnvSpec)
    return gym.make_vec(pairing.env.source, runs, **pairing.env.keywords)
