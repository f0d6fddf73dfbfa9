"""Pairings packed for other processes."""

import traceback
from dataclasses import dataclass
from typing import Any

import cloudpickle

from banditarium.errors import BanditariumError
from banditarium.experiments.running.jobs import Outcome, Pairing, run_job
from banditarium.experiments.running.user_code import pack


@dataclass(frozen=True)
class Parcel:
    env: bytes
    agent: bytes
    settings: tuple[int, int, int]

    def open(self) -> Pairing:
        return Pairing(cloudpickle.loads(self.env), cloudpickle.loads(self.agent), *self.settings)

    def run(self, runs: range, token: str) -> Outcome:
        finished, error = run_job(self.open(), runs)
        return finished, None if error is None else _fit_to_travel(error)


def parcels(pairings: list[Pairing]) -> dict[tuple[str, str], Parcel]:
    """Each environment and agent is packed once, however many pairings share it."""
    entries: dict[int, Any] = {id(entry): entry for p in pairings for entry in (p.env, p.agent)}
    packed = dict(zip(entries, pack(list(entries.values())), strict=True))
    return {
        p.key: Parcel(packed[id(p.env)], packed[id(p.agent)], (p.seed, p.dense, p.batch))
        for p in pairings
    }


def _fit_to_travel(error: BaseException) -> BaseException:
    """Pickling drops the traceback, and fails on an exception with a constructor of its own."""
    trace = "".join(traceback.format_exception(error))
    try:
        cloudpickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = BanditariumError(f"{type(error).__name__}: {error}")
    error.add_note(trace)
    return error
