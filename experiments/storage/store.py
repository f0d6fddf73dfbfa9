"""A results folder: `manifest.json`, and a folder of pieces for each agent on each environment."""

import os
import platform
import re
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from banditarium.errors import StorageError
from banditarium.experiments.reporting.results import Results
from banditarium.experiments.running.entries import EnvEntry
from banditarium.experiments.running.jobs import Pairing
from banditarium.experiments.storage.curves import Curves
from banditarium.experiments.storage.files import write_atomically
from banditarium.experiments.storage.fingerprint import fingerprint, own_code
from banditarium.experiments.storage.manifest import Manifest, PairRecord
from banditarium.experiments.storage.pieces import read_piece, write_piece

MANIFEST = "manifest.json"


def load(folder: str | os.PathLike[str]) -> Results:
    """Read the results that `compare(..., out=folder)` stored, finished or not."""
    path = Path(folder)
    manifest = _read_manifest(path)
    if manifest is None:
        raise StorageError(f"{path} holds no results: it has no {MANIFEST}")
    return Results(manifest, {(p.env, p.agent): _read_pair(path, p) for p in manifest.pairs})


class Store:
    """Opens a folder for a comparison. It may add agents, environments and runs to the same one.

    Anything that would change numbers already there is refused before a byte is written.
    """

    def __init__(
        self, folder: str | os.PathLike[str], wanted: Manifest, pairings: list[Pairing]
    ) -> None:
        self._folder = Path(folder)
        wanted = _signed(wanted, pairings)
        self._pairs = {(pair.env, pair.agent): pair for pair in wanted.pairs}
        stored = _read_manifest(self._folder)
        if stored is None and any(self._folder.glob("*/*.*.parquet")):
            raise StorageError(f"{self._folder} holds pieces but no {MANIFEST}: use another folder")
        merged = wanted if stored is None else self._merged(self._in_use(stored, wanted), wanted)
        if merged != stored:
            write_atomically(self._folder / MANIFEST, merged.to_json().encode())

    def read(self, key: tuple[str, str]) -> list[Curves]:
        return _read_pair(self._folder, self._pairs[key])

    def write(self, key: tuple[str, str], blocks: list[Curves]) -> None:
        write_piece(self._folder / self._pairs[key].folder, blocks)

    def _in_use(self, stored: Manifest, wanted: Manifest) -> Manifest:
        """Without the pairs that are in the way and have no piece, as after deleting them."""

        def is_in_the_way(pair: PairRecord) -> bool:
            env, agent = stored.envs[pair.env], stored.agents[pair.agent]
            return (
                (pair.env, pair.agent) in self._pairs
                or (stored.seed, stored.dense) != (wanted.seed, wanted.dense)
                or wanted.envs.get(pair.env, env) != env
                or wanted.agents.get(pair.agent, agent) != agent
            )

        pairs = [
            pair
            for pair in stored.pairs
            if not is_in_the_way(pair) or any((self._folder / pair.folder).glob("*.parquet"))
        ]
        return replace(
            stored,
            envs={pair.env: stored.envs[pair.env] for pair in pairs},
            agents={pair.agent: stored.agents[pair.agent] for pair in pairs},
            pairs=pairs,
        )

    def _merged(self, stored: Manifest, wanted: Manifest) -> Manifest:
        if not stored.pairs:
            return wanted
        if (stored.seed, stored.dense) != (wanted.seed, wanted.dense):
            self._refuse(f"seed={stored.seed} and dense={stored.dense}", stored.pairs)
        for label, env in wanted.envs.items():
            if (old_env := stored.envs.get(label, env)).fingerprint != env.fingerprint:
                reason = f"{label!r} with other settings or code ({old_env.settings})"
                self._refuse(reason, [pair for pair in stored.pairs if pair.env == label])
        for label, agent in wanted.agents.items():
            if (old_agent := stored.agents.get(label, agent)).fingerprint != agent.fingerprint:
                reason = f"{label!r} with other settings or code ({old_agent.settings})"
                self._refuse(reason, [pair for pair in stored.pairs if pair.agent == label])
        pairs = {(pair.env, pair.agent): pair for pair in stored.pairs}
        for key, new in self._pairs.items():
            old = pairs.get(key, new)
            if max(old.batch, new.batch) > 1 and old.runs != new.runs:
                self._refuse(f"{new.agent!r} with runs={old.runs}, which shapes its batches", [old])
            pairs[key] = replace(new, runs=max(old.runs, new.runs))
        envs, agents = stored.envs | wanted.envs, stored.agents | wanted.agents
        return replace(wanted, envs=envs, agents=agents, pairs=list(pairs.values()))

    def _refuse(self, reason: str, pairs: list[PairRecord]) -> None:
        folders = ", ".join(str(self._folder / pair.folder) for pair in pairs)
        raise StorageError(
            f"{self._folder} already holds results of {reason}. Choose another folder or label, "
            f"or delete those results: {folders}"
        )


def _signed(manifest: Manifest, pairings: list[Pairing]) -> Manifest:
    """With the fingerprints, folders and versions that only a stored comparison needs."""
    env_records = {
        label: replace(manifest.envs[label], fingerprint=_env_fingerprint(entry))
        for label, entry in {pairing.env.label: pairing.env for pairing in pairings}.items()
    }
    agent_records = {
        label: replace(manifest.agents[label], fingerprint=fingerprint(agent))
        for label, agent in {p.agent.label: p.agent.agent for p in pairings}.items()
    }

    def with_folder(pair: PairRecord) -> PairRecord:
        records = env_records[pair.env].fingerprint, agent_records[pair.agent].fingerprint
        digest = fingerprint(
            pair.env, pair.agent, records, manifest.seed, manifest.dense, pair.batch
        )
        name = re.sub(r"[^A-Za-z0-9]+", "-", pair.agent)[:40].strip("-")
        return replace(pair, folder=f"{name or 'agent'}-{digest[:10]}")

    packages = ["banditarium", "gymnasium", "numpy", "scipy"]
    return replace(
        manifest,
        envs=env_records,
        agents=agent_records,
        pairs=list(map(with_folder, manifest.pairs)),
        versions={"python": platform.python_version()} | {name: version(name) for name in packages},
    )


def _env_fingerprint(entry: EnvEntry) -> str:
    with entry.make() as env:
        data = env.get_wrapper_attr("data")
    return fingerprint(own_code(), entry.source, entry.keywords, data)


def _read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST
    return Manifest.from_json(path.read_bytes(), path) if path.is_file() else None


def _read_pair(folder: Path, pair: PairRecord) -> list[Curves]:
    """In order, and each run once, even if two comparisons wrote here at the same time."""
    pieces = [read_piece(path) for path in (folder / pair.folder).glob("*.parquet")]
    blocks, first = [], 0
    for block in sorted((block for piece in pieces for block in piece), key=lambda b: b.runs.start):
        if first < block.runs.stop and block.runs.start < pair.runs:
            blocks.append(block.only(range(first, pair.runs)))
            first = block.runs.stop
    return [block for block in blocks if block.runs]
