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
from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditarium.errors import StorageError
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.files import locked, write_atomically
from banditarium.experiments.storage.manifest import (
    MANIFEST,
    AgentRecord,
    EnvRecord,
    Manifest,
    PairRecord,
)
from banditarium.experiments.storage.run_files import read_runs, write_runs
from banditarium.experiments.storage.settings import digest

ACTIONS = "actions.npy"
PACKAGES = ["banditarium", "gymnasium", "numpy", "scipy"]


class Store:
    """A comparison's place in a folder, which may hold other agents, environments and runs.

    Creating one refuses settings that clash with those stored. Nothing is written until `writing`.

    Attributes:
        pairs: Those stored and those wanted, by their labels.
    """

    def __init__(self, folder: str | os.PathLike[str], wanted: Manifest) -> None:
        self._folder = Path(folder).expanduser()
        self._wanted = replace(
            wanted,
            pairs=[replace(pair, folder=_folder_name(wanted, pair)) for pair in wanted.pairs],
            versions={"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        )
        self.pairs = {pair.key: pair for pair in self._merged().pairs}

    def read(self, key: tuple[str, str]) -> list[Curves]:
        return read_runs(self._place(key), self.pairs[key].runs)

    def read_actions(self, key: tuple[str, str]) -> NDArray[Any] | None:
        """Those of run 0, if they were kept."""
        path = self._place(key) / ACTIONS
        try:
            return np.load(path) if path.is_file() else None
        except (ValueError, EOFError):
            raise StorageError(f"{path} is damaged: delete it. The runs are unharmed.") from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Enter the comparison in the manifest, beside what other processes have added by now."""
        with locked(self._folder):
            merged = self._merged()
            self.pairs = {pair.key: pair for pair in merged.pairs}
            places = [self._place(pair.key) for pair in self._wanted.pairs]
            for place in places:  # So that no other process takes the pair for deleted.
                place.mkdir(exist_ok=True)
            write_atomically(self._folder / MANIFEST, merged.to_json().encode())
        try:
            yield
        finally:
            for place in places:
                with suppress(OSError):  # Only an empty one goes, and frees its labels.
                    place.rmdir()

    def write(self, key: tuple[str, str], runs: list[Curves], actions: NDArray[Any] | None) -> None:
        write_runs(self._place(key), runs)
        if actions is not None:
            np.save(content := io.BytesIO(), actions)
            write_atomically(self._place(key) / ACTIONS, content.getvalue())

    def refusal(self, held: str, keys: list[tuple[str, str]], advice: str = "") -> StorageError:
        return self._refusal(held, [self.pairs[key] for key in keys], advice)

    def _refusal(self, held: str, pairs: list[PairRecord], advice: str = "") -> StorageError:
        folders = ", ".join(str(self._folder / pair.folder) for pair in pairs)
        return StorageError(
            f"{self._folder} already holds results of {held}. {advice}Choose another folder or "
            f"label, or delete those results: {folders}"
        )

    def _place(self, key: tuple[str, str]) -> Path:
        return self._folder / self.pairs[key].folder

    def _merged(self) -> Manifest:
        # Run files follow their manifest, so this order is safe beside another process.
        has_runs, wanted = any(self._folder.glob("*/*.*.parquet")), self._wanted
        if (stored := Manifest.read(self._folder)) is None:
            if has_runs:
                raise StorageError(f"{self._folder} holds runs but no {MANIFEST}: use another")
            return wanted
        kept = [pair for pair in stored.pairs if (self._folder / pair.folder).is_dir()]
        if kept and (stored.seed, stored.dense) != (wanted.seed, wanted.dense):
            raise self._refusal(f"seed={stored.seed} and dense={stored.dense}", kept)
        envs = {pair.env: stored.envs[pair.env] for pair in kept}
        agents = {pair.agent: stored.agents[pair.agent] for pair in kept}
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
    return f"with other settings: {', '.join(names)} (then {old.settings})" if names else ""


def _folder_name(manifest: Manifest, pair: PairRecord) -> str:
    records = manifest.envs[pair.env], manifest.agents[pair.agent]
    settings = [sorted(record.digests.items()) for record in records]
    name = re.sub(r"[^A-Za-z0-9]+", "-", pair.agent)[:40].strip("-") or "agent"
    return f"{name}-{digest([pair.key, settings, manifest.seed, manifest.dense, pair.batch])[:10]}"
