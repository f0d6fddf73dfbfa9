"""A results folder: `manifest.json`, and a folder of runs for each agent on each environment."""

import io
import os
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from banditarium.errors import StorageError
from banditarium.experiments.storage.curves import Curves, Moves
from banditarium.experiments.storage.files import locked, write_atomically
from banditarium.experiments.storage.manifest import (
    MANIFEST,
    AgentRecord,
    EnvRecord,
    Manifest,
    PairRecord,
    changed_details,
)
from banditarium.experiments.storage.run_files import read_runs, write_runs
from banditarium.experiments.storage.settings import digest

ACTIONS, STATES = "actions.npy", "random-states.npz"
PACKAGES = ["banditarium", "gymnasium", "numpy", "scipy"]


class Store:
    """A comparison's place in a folder, which may hold other agents, environments and runs.

    Creating one refuses settings that clash with those stored. Nothing is written until `writing`.

    Attributes:
        pairs: Those stored and those wanted, by their labels.
        held: What the folder had, less the results that were deleted.
        is_upgraded: Whether another release of ours wrote it.
    """

    def __init__(self, folder: str | os.PathLike[str], wanted: Manifest) -> None:
        self.folder = Path(folder).expanduser()
        self._wanted = replace(
            wanted,
            pairs=[replace(pair, folder=_folder_name(wanted, pair)) for pair in wanted.pairs],
            versions={"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        )
        self.held = self._held()
        self.is_upgraded = self.held.versions.get("banditarium") != version("banditarium")
        self.pairs = {pair.key: pair for pair in self._merged(self.held).pairs}

    def read(self, key: tuple[str, str]) -> list[Curves]:
        return read_runs(self._place(key), self.pairs[key].runs)

    def has_runs(self, key: tuple[str, str]) -> bool:
        return any(self._place(key).glob("*.parquet"))

    def read_moves(self, key: tuple[str, str]) -> Moves | None:
        if not (path := self._place(key) / ACTIONS).is_file():
            return None
        try:
            actions = np.load(path)
            if not (path := path.with_name(STATES)).is_file():
                return Moves(actions, np.empty(0))
            return Moves(actions, np.load(io.BytesIO(path.read_bytes()))["states"])
        except (ValueError, EOFError, BadZipFile):
            raise StorageError(f"{path} is damaged: delete it. The runs are unharmed.") from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Enter the comparison in the manifest, beside what other processes have added by now."""
        with locked(self.folder):
            merged = self._merged(self._held())
            self.pairs = {pair.key: pair for pair in merged.pairs}
            places = [self._place(pair.key) for pair in self._wanted.pairs]
            for place in places:  # So that no other process takes the pair for deleted.
                place.mkdir(exist_ok=True)
            write_atomically(self.folder / MANIFEST, merged.to_json().encode())
        try:
            yield
        finally:
            for place in places:
                with suppress(OSError):  # Only an empty one goes, and frees its labels.
                    place.rmdir()

    def write(self, key: tuple[str, str], runs: list[Curves], moves: Moves | None) -> None:
        write_runs(self._place(key), runs)
        if moves is not None:
            if len(moves.states):
                np.savez_compressed(content := io.BytesIO(), states=moves.states)
                write_atomically(self._place(key) / STATES, content.getvalue())
            np.save(content := io.BytesIO(), moves.actions)
            write_atomically(self._place(key) / ACTIONS, content.getvalue())

    def refusal(self, held: str, keys: list[tuple[str, str]], advice: str = "") -> StorageError:
        return self._refusal(held, [self.pairs[key] for key in keys], advice)

    def _refusal(self, held: str, pairs: list[PairRecord], advice: str = "") -> StorageError:
        folders = ", ".join(str(self.folder / pair.folder) for pair in pairs)
        return StorageError(
            f"{self.folder} already holds results of {held}. {advice}Choose another folder or "
            f"label, or delete those results: {folders}"
        )

    def _place(self, key: tuple[str, str]) -> Path:
        return self.folder / self.pairs[key].folder

    def _held(self) -> Manifest:
        # Run files follow their manifest, so this order is safe beside another process.
        has_runs = any(self.folder.glob("*/*.*.parquet"))
        if (stored := Manifest.read(self.folder)) is None:
            if has_runs:
                raise StorageError(f"{self.folder} holds runs but no {MANIFEST}: use another")
            return replace(self._wanted, envs={}, agents={}, pairs=[])
        kept = [pair for pair in stored.pairs if (self.folder / pair.folder).is_dir()]
        envs = {pair.env: stored.envs[pair.env] for pair in kept}
        agents = {pair.agent: stored.agents[pair.agent] for pair in kept}
        return replace(stored, envs=envs, agents=agents, pairs=kept)

    def _merged(self, stored: Manifest) -> Manifest:
        wanted, envs, agents, kept = self._wanted, stored.envs, stored.agents, stored.pairs
        if kept and (stored.seed, stored.dense) != (wanted.seed, wanted.dense):
            raise self._refusal(f"seed={stored.seed} and dense={stored.dense}", kept)
        for label, env in wanted.envs.items():
            if clash := _clash(envs.get(label, env), env):
                raise self._refusal(f"{label!r} {clash}", [p for p in kept if p.env == label])
        for label, agent in wanted.agents.items():
            if clash := _clash(agents.get(label, agent), agent):
                raise self._refusal(f"{label!r} {clash}", [p for p in kept if p.agent == label])
        pairs = {pair.key: pair for pair in kept}
        for pair in wanted.pairs:
            before = pairs.get(pair.key, pair)
            if before.batch != pair.batch or (pair.batch > 1 and before.runs != pair.runs):
                held = f"{pair.agent!r} with runs={before.runs}, in batches of {before.batch}"
                raise self._refusal(f"{held}, which shape its noise", [before])
            pairs[pair.key] = replace(before, runs=max(before.runs, pair.runs))
        envs, agents = envs | wanted.envs, agents | wanted.agents
        return replace(wanted, envs=envs, agents=agents, pairs=list(pairs.values()))


def _clash(old: EnvRecord | AgentRecord, new: EnvRecord | AgentRecord) -> str:
    """How they differ, or an empty text."""
    if not old.digests:
        return "from format 1, which kept too little of the settings to add to them"
    names = [n for n in old.digests | new.digests if old.digests.get(n) != new.digests.get(n)]
    if not names:
        return ""
    clash = f"with other settings: {', '.join(names)}"
    if old.settings != new.settings:
        return f"{clash} (then {old.settings})"
    if inner := changed_details(old, new):
        clash += f", in {', '.join(inner)}"
    return f"{clash}. If playing changes that, as with a counter or a cache, pass a new object"


def _folder_name(manifest: Manifest, pair: PairRecord) -> str:
    records = manifest.envs[pair.env], manifest.agents[pair.agent]
    settings = [sorted(record.digests.items()) for record in records]
    name = re.sub(r"[^A-Za-z0-9]+", "-", pair.agent)[:40].strip("-") or "agent"
    return f"{name}-{digest([pair.key, settings, manifest.seed, manifest.dense, pair.batch])[:10]}"
