"""Playing stored runs again, to learn whether the code and its inputs still give their numbers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from banditarium.errors import BanditariumError
from banditarium.experiments.running.entries import AgentEntry, EnvEntry
from banditarium.experiments.running.jobs import JobResult, Pairing
from banditarium.experiments.running.moves import Echo
from banditarium.experiments.running.scheduler import Scheduler
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.manifest import (
    AgentRecord,
    EnvRecord,
    Manifest,
    changed_details,
)
from banditarium.experiments.storage.settings import env_digests
from banditarium.experiments.storage.store import Store
from banditarium.registry import ENVIRONMENTS

# Relative. Room for another machine's rounding in a long sum, and far below any real change.
TOLERANCE = 1e-12
FIRST_STEPS = 1_000
ADVICE = "If you know that they still hold, pass verify=False (--no-verify). "

Key = tuple[str, str]
ENV, AGENT = 0, 1  # The sides of a key.

# The user's code that has passed in this process, by folder, side and label. It lets a loop add to
# a folder call by call, where no stored run can be replayed.
_PASSED: dict[tuple[Path, int, str], set[CodeType]] = {}


class Case(NamedTuple):
    pairing: Pairing
    old: Curves


class Replay:
    """The check of every environment and agent that a comparison shares with its folder."""

    def __init__(
        self,
        store: Store,
        wanted: Manifest,
        pairings: list[Pairing],
        stored: dict[Key, list[Curves]],
        code: list[dict[str, set[CodeType]]],
    ) -> None:
        self._store, self._wanted, folder = store, wanted, store.folder.resolve()
        self._code = {(folder, s, label): code[s][label] for s in (ENV, AGENT) for label in code[s]}
        self._cases = [self._case(p, stored[p.key][0]) for p in pairings if stored[p.key]]
        if timed := [pairing.key for pairing, _ in self._cases if pairing.has_real_workers]:
            env = timed[0][0]
            held = f"real workers on {env!r}, whose runs on the wall clock cannot be repeated"
            raise store.refusal(held, timed, ADVICE)
        own = [pairing.key for pairing, _ in self._cases]
        for side, stand_ins in enumerate([self._echoes, self._remakes]):
            for label, pairing in {pairing.key[side]: pairing for pairing in pairings}.items():
                may_differ = self._may_differ(side, label)
                if any(key[side] == label for key in own) or (side == AGENT and not may_differ):
                    continue
                keys = self._keys(side, label)
                if case := next((c for key in keys for c in stand_ins(pairing, key)), None):
                    self._cases.append(case)
                elif (
                    keys and may_differ and _PASSED.get((folder, side, label)) != code[side][label]
                ):
                    other = keys[0][1 - side]
                    advice = f"Include {other!r} in this call, or pass verify=False (--no-verify). "
                    held = f"{label!r}, and nothing here can show that it has not changed"
                    raise store.refusal(held, keys, advice)

    def verify(
        self,
        run: Callable[..., None],
        plan: Callable[[], Manifest],
        new_bar: Callable[[int, int, str], Any],
    ) -> None:
        """Refuse unless the runs come out as they did, and the user's code holds the same data."""
        suspects = _changed_details(self._store.held, self._wanted)
        total = sum(len(old.runs) for _, old in self._cases)
        if total:
            with new_bar(total, total, "checking stored runs") as bar:
                # In this process, if we must see which values a run changes.
                self._play(partial(run, jobs=1) if suspects else run, bar.update)
        counters = _changed_details(self._wanted, plan()) if suspects else []
        for side, label, name in suspects:
            if (side, label, name) not in counters and (keys := self._keys(side, label)):
                raise self._store.refusal(f"{label!r} with another value of {name}", keys, ADVICE)
        _PASSED.update(self._code)

    def _play(self, run: Callable[[Scheduler], None], count: Callable[[int], Any]) -> None:
        store, cases = self._store, {case.pairing.key: case for case in self._cases}
        changes: dict[Key, str] = {}

        def check(pairing: Pairing, result: JobResult) -> None:
            changes[pairing.key] = _change(*cases[pairing.key], result.finished[0])
            count(len(result.finished[0].runs))

        try:
            run(Scheduler([(pairing, old.runs) for pairing, old in self._cases], check))
        except Exception as error:
            held = f"runs that cannot be repeated ({type(error).__name__}: {error})"
            raise store.refusal(held, [k for k in cases if changes.get(k) != ""], ADVICE) from error
        if changed := [key for key in cases if changes[key]]:
            env, agent = changed[0]
            if _is_echo(cases[env, agent].pairing):
                changed = self._keys(ENV, env)  # The environment has changed for them all.
            elif env not in self._wanted.envs:
                changed = self._keys(AGENT, agent)
            held = (
                f"{agent!r} on {env!r}, and a replay gave {changes[env, agent]}. The code, a file "
                "or a variable that it reads, a library or the machine has changed, or the runs "
                "draw random numbers that the seed does not fix"
            )
            raise store.refusal(held, changed, ADVICE)

    def _may_differ(self, side: int, label: str) -> bool:
        """Whether equal settings leave any doubt. They leave none about our own code."""
        return bool(_records(self._wanted)[side][label].details) or self._store.is_upgraded

    def _keys(self, side: int, label: str) -> list[Key]:
        """The pairs that hold runs of an environment or agent."""
        return [k for k in self._store.pairs if k[side] == label and self._store.has_runs(k)]

    def _case(self, pairing: Pairing, old: Curves) -> Case:
        pairing = replace(pairing, keeps_moves=False)
        # A user's rule might differ only late in a run, but a user's means show from the start.
        is_own_batch = pairing.batch > 1 and not _is_echo(pairing)
        if is_own_batch and not self._may_differ(AGENT, pairing.agent.label):
            pairing = replace(pairing, last_step=FIRST_STEPS)
        return Case(pairing, old.only(old.runs[: pairing.batch]))

    def _echoes(self, pairing: Pairing, key: Key) -> Iterator[Case]:
        """The pairing's environment under the moves of another agent, if they were kept."""
        batch, moves = self._store.pairs[key].batch, self._store.read_moves(key)
        if moves is not None and (batch == 1 or isinstance(pairing.env.source, EnvSpec)):
            old = self._store.read(key)[0]
            if old.runs.start == 0:
                last = len(moves.actions) if batch > 1 else None
                echo = AgentEntry(key[1], Echo(moves))
                yield self._case(replace(pairing, agent=echo, batch=batch, last_step=last), old)

    def _remakes(self, pairing: Pairing, key: Key) -> Iterator[Case]:
        """The pairing's agent on another environment, if its record is enough to make it."""
        record, remade = self._store.held.envs[key[0]], None
        if record.recipe is not None and record.recipe[0] in ENVIRONMENTS:
            entry = EnvEntry(key[0], *record.recipe)
            with suppress(BanditariumError), entry.make() as env:  # Its data may be gone.
                if env_digests(env, entry.keywords) == record.digests:
                    remade = entry.resolved(env)
        if remade is not None:
            pairing = replace(pairing, env=remade, batch=self._store.pairs[key].batch)
            yield self._case(pairing, self._store.read(key)[0])


def _is_echo(pairing: Pairing) -> bool:
    return isinstance(pairing.agent.agent, Echo)


def _records(manifest: Manifest) -> list[Mapping[str, EnvRecord | AgentRecord]]:
    return [manifest.envs, manifest.agents]


def _changed_details(old: Manifest, new: Manifest) -> list[tuple[int, str, str]]:
    return [
        (side, label, name)
        for side, (then, now) in enumerate(zip(_records(old), _records(new), strict=True))
        for label in then
        if label in now
        for name in changed_details(then[label], now[label])
    ]


def _change(pairing: Pairing, old: Curves, new: Curves) -> str:
    """The first difference between two plays of the same runs, or an empty text."""
    if not np.array_equal(old.steps, new.steps):
        return f"{new.steps[-1]} steps in place of {old.steps[-1]}"
    agents_own = {"recommendation_regret", "pulls_to_stop", "wrong"}
    ignored = {"cpu_seconds", *(agents_own if _is_echo(pairing) else ())}
    before, after = old.metrics | old.totals, new.metrics | new.totals
    if pairing.last_step is not None and pairing.last_step < old.steps[-1]:
        rows = old.steps <= pairing.last_step
        before, after = ({k: v[rows] for k, v in each.metrics.items()} for each in (old, new))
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
