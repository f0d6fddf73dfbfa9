"""Several agents on several environments, run after run."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from tqdm import tqdm

from banditarium import checks, pools, seeding
from banditarium.agent import brief, check_plays
from banditarium.experiments.reporting.results import Results
from banditarium.experiments.running.entries import (
    AgentEntry,
    EnvEntry,
    agent_entries,
    describe,
    env_entries,
)
from banditarium.experiments.running.jobs import Pairing, batch_size
from banditarium.experiments.running.play import task_of
from banditarium.experiments.running.scheduler import Scheduler
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.manifest import AgentRecord, EnvRecord, Manifest, PairRecord
from banditarium.notebook import is_notebook

MAX_RUNS = 10**6
MAX_ROWS = 4 * 10**8  # About 13 GB of curves.
BAR_DELAY = 0.5  # Seconds. A bar for anything shorter is clutter.


def compare(
    env: Any,
    agents: Any,
    *,
    env_kwargs: Mapping[str, Any] | None = None,
    runs: int = 20,
    seed: int = 0,
    jobs: int | None = None,
    executor: pools.ExecutorSetting = None,
    out: str | os.PathLike[str] | None = None,
    dense: int = 1_000,
    progress: bool | None = None,
) -> Results:
    """Play every agent on every environment. Run i is the same instance for all agents.

    If a run fails or Ctrl-C is pressed, the exception's `results` holds the runs that finished.

    Args:
        env: An id, an `(id, keywords)` pair, a function that makes an environment, a `sweep`, or
            a list of these, or a dict of them by label.
        agents: A list of agents and sweeps, or a dict of agents by label. Each run plays a copy.
        env_kwargs: Keywords for all environments.
        jobs: How many runs at once; by default one for each core. The numbers do not depend on it.
        executor: A function that returns a `concurrent.futures.Executor`, to run on a cluster.
        out: A folder in which each piece is stored as it finishes. The same call resumes.
        dense: Every step up to this one is recorded; later ones are thinned.
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    runs, dense = checks.integer("runs", runs, high=MAX_RUNS), checks.integer("dense", dense)
    jobs = None if jobs is None else checks.integer("jobs", jobs, high=pools.MAX_PROCESSES)
    executor = pools.checked_executor(executor)
    envs, players = env_entries(env, env_kwargs or {}), agent_entries(agents)
    manifest, pairings, has_real_workers = _plan(envs, players, runs, seeding.resolve(seed), dense)
    if has_real_workers and jobs is None and not callable(executor):
        jobs = 1  # Runs on the wall clock would slow each other down.
    store = None
    finished: dict[tuple[str, str], list[Curves]] = {pairing.key: [] for pairing in pairings}
    if out is not None:
        from banditarium.experiments.storage.store import Store  # Loads Arrow.

        store = Store(out, manifest, pairings)
        finished = {key: store.read(key) for key in finished}
    todo = [(pairing, gap) for pairing in pairings for gap in _gaps(finished[pairing.key], runs)]
    total = runs * len(pairings)
    done, delay = total - sum(len(gap) for _, gap in todo), 0 if progress else BAR_DELAY
    if progress is None:  # tqdm's own test would leave out notebooks, which are no terminal.
        progress = is_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    with tqdm(total=total, initial=done, unit="run", delay=delay, disable=not progress) as bar:

        def deliver(pairing: Pairing, blocks: list[Curves]) -> None:
            finished[pairing.key] += blocks
            if store is not None:
                store.write(pairing.key, blocks)
            bar.update(sum(len(block.runs) for block in blocks))

        try:
            Scheduler(todo, deliver).run(jobs, executor)
        except BaseException as error:
            error.results = Results(manifest, finished)  # type: ignore[attr-defined]
            raise
    return Results(manifest, finished)


def _plan(
    envs: list[EnvEntry], agents: list[AgentEntry], runs: int, seed: int, dense: int
) -> tuple[Manifest, list[Pairing], bool]:
    """Make each environment once, so that a bad setting or pairing fails before any run."""
    records, pairings, has_real_workers = {}, [], False
    rows = 0
    for entry in envs:
        with entry.make() as env:
            resolved = entry.resolved(env)
            task, core = task_of(env), env.unwrapped
            has_real_workers |= getattr(core, "is_real", False)
            settings = ", ".join(f"{key}={brief(value)}" for key, value in entry.keywords.items())
            name = env.spec.id if env.spec else type(core).__name__
            bound = env.get_wrapper_attr("regret_bound")()
            records[entry.label] = EnvRecord(task.family, f"{name}({settings})", bound, entry.swept)
            rows += len(agents) * runs * min(task.horizon or 1, dense)
            checks.integer("agents * runs * recorded steps (lower dense=)", rows, high=MAX_ROWS)
            for player in agents:
                check_plays(player.agent, task)
                batch = batch_size(resolved, task, player.agent, runs)
                pairings.append(Pairing(resolved, player, seed, dense, batch))
    manifest = Manifest(
        seed,
        dense,
        records,
        {player.label: AgentRecord(describe(player.agent), player.swept) for player in agents},
        [PairRecord(*pairing.key, runs, pairing.batch) for pairing in pairings],
        versions={},
    )
    return manifest, pairings, has_real_workers


def _gaps(blocks: list[Curves], runs: int) -> Iterator[range]:
    """The runs still to play, given finished blocks in order."""
    first = 0
    for done in [*(block.runs for block in blocks), range(runs, runs)]:
        if first < done.start:
            yield range(first, done.start)
        first = done.stop
