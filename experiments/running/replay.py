"""Playing stored runs again, to learn whether the code and its inputs still give their numbers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.experiments.running.entries import AgentEntry
from banditarium.experiments.running.jobs import JobResult, Pairing
from banditarium.experiments.running.scheduler import Scheduler
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.store import Store

# Relative. Room for another machine's rounding in a long sum, and far below any real change.
TOLERANCE = 1e-12
ADVICE = "If you know that they still hold, pass verify=False (--no-verify). "


class _Echo(Agent):
    """Stands in for a stored agent that this comparison does not have, by repeating its actions."""

    def __init__(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def setup(self) -> None:
        self._left = iter(self._actions)

    def act(self, obs: Observation) -> Action:
        return next(self._left)


def replay(
    store: Store,
    pairings: list[Pairing],
    stored: dict[tuple[str, str], list[Curves]],
    run: Callable[[Scheduler], None],
) -> None:
    """Refuse unless each pairing's first stored run, or batch of runs, comes out as it did."""
    cases = [(pairing, stored[pairing.key][0]) for pairing in pairings if stored[pairing.key]]
    if timed := [pairing.key for pairing, _ in cases if pairing.has_real_workers]:
        held = f"real workers on {timed[0][0]!r}, whose runs on the wall clock cannot be repeated"
        raise store.refusal(held, timed, ADVICE)
    checked = {pairing.env.label for pairing, _ in cases}
    for label, pairing in {pairing.env.label: pairing for pairing in pairings}.items():
        if label not in checked and (echo := next(_echoes(store, pairing), None)):
            cases.append(echo)
    expected = {pairing.key: old.only(old.runs[: pairing.batch]) for pairing, old in cases}
    changes: dict[tuple[str, str], str] = {}

    def check(pairing: Pairing, result: JobResult) -> None:
        is_echo = isinstance(pairing.agent.agent, _Echo)
        ignored = {"cpu_seconds", "recommendation_regret"} if is_echo else {"cpu_seconds"}
        changes[pairing.key] = _change(expected[pairing.key], result.finished[0], ignored)

    try:
        run(Scheduler([(pairing, expected[pairing.key].runs) for pairing, _ in cases], check))
    except Exception as error:
        held = f"runs that cannot be repeated ({type(error).__name__}: {error})"
        raise store.refusal(held, [k for k in expected if changes.get(k) != ""], ADVICE) from error
    if changed := [key for key in expected if changes[key]]:
        env, agent = changed[0]
        if (env, agent) not in stored:  # An echo, so the environment has changed for them all.
            changed = [key for key in store.pairs if key[0] == env and key not in stored]
        held = (
            f"{agent!r} on {env!r}, and a replay gave {changes[env, agent]}. The code, a file or "
            "a variable that it reads, a library or the machine has changed, or the runs draw "
            "random numbers that the seed does not fix"
        )
        raise store.refusal(held, changed, ADVICE)


def _echoes(store: Store, pairing: Pairing) -> Iterator[tuple[Pairing, Curves]]:
    """Ways to check the pairing's environment against other agents' stored runs on it."""
    for key in store.pairs:
        if key[0] == pairing.env.label and (actions := store.read_actions(key)) is not None:
            blocks = store.read(key)
            if blocks and blocks[0].runs.start == 0:
                yield replace(pairing, agent=AgentEntry(key[1], _Echo(actions)), batch=1), blocks[0]


def _change(old: Curves, new: Curves, ignored: set[str]) -> str:
    """The first difference between two plays of the same runs, or an empty text."""
    if not np.array_equal(old.steps, new.steps):
        return f"{new.steps[-1]} steps in place of {old.steps[-1]}"
    before, after = old.metrics | old.totals, new.metrics | new.totals
    if names := sorted((before.keys() ^ after.keys()) - ignored):
        return f"other metrics ({', '.join(names)})"
    # A regret is a difference of values, so its rounding error is on their scale and not its own.
    scale = np.median(np.abs(np.nan_to_num(old.metrics["reward"], posinf=0, neginf=0)))
    for name in (name for name in before if name not in ignored):
        then, now = before[name].astype(np.float64), after[name].astype(np.float64)
        differs = ~np.isclose(now, then, TOLERANCE, TOLERANCE * scale, equal_nan=True)
        if differs.any():
            return f"{name}={now[differs][0]} in place of {then[differs][0]}"
    return ""
