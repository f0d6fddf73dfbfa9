"""Several agents on several environments, run after run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from tqdm import tqdm

from banditarium import checks, pools, seeding
from banditarium.experiments.reporting.results import Results
from banditarium.experiments.running.entries import (
    agent_entries,
    env_entries,
)
from banditarium.experiments.running.jobs import JobResult, Pairing
from banditarium.experiments.running.planning import plan
from banditarium.experiments.running.progress import is_shown
from banditarium.experiments.running.scheduler import Scheduler
from banditarium.experiments.storage.curves import Curves

MAX_RUNS = 10**6  # The error of a mean is then a thousandth of one run's spread.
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
    verify: bool = True,
    dense: int = 1_000,
    progress: bool | None = None,
) -> Results:
    """Play every agent on every environment. Run i is the same instance for all agents.

    If a run fails or Ctrl-C is pressed, the exception's `results` holds the runs that finished.

    Args:
        env: An id, an `(id, keywords)` pair, a function that makes an environment, a `sweep`, a
            `suite` or its name; or a list of these, or a dict of them by label. In a
            `ParallelGame`, each agent plays every seat.
        agents: A list of agents and sweeps, or a dict of agents by label. Each run plays a copy.
        env_kwargs: Keywords for all environments.
        jobs: How many runs at once; by default one for each core. The numbers do not depend on it.
        executor: A function that returns a `concurrent.futures.Executor`, to run on a cluster.
        out: A folder in which runs are stored as they finish. The same call resumes.
        verify: Before stored runs are reused, play one of each agent on each environment again,
            and refuse if its numbers differ. Settings are compared either way.
        dense: Every step up to this one is recorded; later ones are thinned.
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    runs, dense = checks.integer("runs", runs, high=MAX_RUNS), checks.integer("dense", dense)
    jobs = None if jobs is None else checks.integer("jobs", jobs, high=pools.MAX_PROCESSES)
    executor = pools.checked_executor(executor)
    envs, players = env_entries(env, env_kwargs or {}), agent_entries(agents)
    verify = checks.flag("verify", verify)
    make_plan = partial(plan, envs, players, runs, seeding.resolve(seed), dense, out is not None)
    manifest, pairings, code = make_plan()
    if callable(executor):
        executor = cache(partial(executor))  # The replay and the new runs share one.
    elif jobs is None and any(pairing.has_real_workers for pairing in pairings):
        jobs = 1  # Runs on the wall clock would slow each other down.
    run = partial(Scheduler.run, jobs=jobs, executor=executor)
    store = None
    finished: dict[tuple[str, str], list[Curves]] = {pairing.key: [] for pairing in pairings}
    try:
        if out is not None:
            from banditarium.experiments.running.replay import Replay  # These load Arrow.
            from banditarium.experiments.storage.store import Store

            store = Store(out, manifest)
            stored = {key: store.read(key) for key in finished}
            if verify:
                replay = Replay(store, manifest, pairings, stored, code)
                replay.verify(run, lambda: make_plan().manifest, partial(_bar, progress))
            for key, blocks in stored.items():
                finished[key] = [b.only(range(runs)) for b in blocks if b.runs.start < runs]
        todo = [(each, gap) for each in pairings for gap in _gaps(finished[each.key], runs)]
        bar = _bar(progress, runs * len(pairings), sum(len(gap) for _, gap in todo))

        def deliver(pairing: Pairing, result: JobResult) -> None:
            finished[pairing.key] += result.finished
            if store is not None:
                store.write(pairing.key, result.finished, result.moves)
            bar.update(sum(len(block.runs) for block in result.finished))

        with bar, store.writing() if store and todo else nullcontext():
            run(Scheduler(todo, deliver))
    except BaseException as error:
        error.results = Results(manifest, finished)  # type: ignore[attr-defined]
        raise
    return Results(manifest, finished)


def _bar(progress: bool | None, total: int, left: int, title: str | None = None) -> "tqdm[Any]":
    """One with a title shows at once, as a batch may be long, and then makes way for the next."""
    delay, leave = 0 if progress or title else BAR_DELAY, progress or not title
    return tqdm(
        desc=title,
        total=total,
        initial=total - left,
        unit="run",
        delay=delay,
        leave=leave,
        disable=not is_shown(progress if progress is None else bool(progress)),
    )


def _gaps(blocks: list[Curves], runs: int) -> Iterator[range]:
    """The runs still to play, given finished blocks in order."""
    first = 0
    for done in [*(block.runs for block in blocks), range(runs, runs)]:
        if first < done.start:
            yield range(first, done.start)
        first = done.stop
