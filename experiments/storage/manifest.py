"""What a comparison was: everything but its numbers. A results folder keeps it as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from banditarium.errors import StorageError

FORMAT = 2
MANIFEST = "manifest.json"


class Swept(NamedTuple):
    """An entry's place in a parameter study: its curve, and its value on the x axis."""

    curve: str
    parameter: str
    value: float


@dataclass(frozen=True)
class EnvRecord:
    """`settings` is for people to read, and `digests` has an entry for each setting, to compare.

    `regret_bound` is the C of a lower bound C log t, where one applies. `metric` and `axis` are
    the task's. `is_finite` says that every parameter of its search space is discrete.
    `details` has digests of the data inside the user's code and objects, and is empty without any.
    `recipe` is the id and keywords, if they are plain data from which to make it again.
    """

    family: str
    metric: str
    axis: str
    minimize: bool
    is_finite: bool
    settings: str
    regret_bound: float | None
    swept: Swept | None
    digests: dict[str, str]
    details: dict[str, str] = field(default_factory=dict)
    recipe: list[Any] | None = None


@dataclass(frozen=True)
class AgentRecord:
    settings: str
    swept: Swept | None
    digests: dict[str, str]
    details: dict[str, str] = field(default_factory=dict)


def changed_details(old: EnvRecord | AgentRecord, new: EnvRecord | AgentRecord) -> list[str]:
    return [name for name, text in old.details.items() if new.details.get(name, text) != text]


@dataclass(frozen=True)
class PairRecord:
    """An agent on an environment, by their labels. Its runs are in `folder`."""

    env: str
    agent: str
    runs: int
    batch: int
    folder: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.env, self.agent


@dataclass(frozen=True)
class Manifest:
    seed: int
    dense: int
    envs: dict[str, EnvRecord]
    agents: dict[str, AgentRecord]
    pairs: list[PairRecord]
    versions: dict[str, str]

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """None if the folder has none."""
        if not (source := folder / MANIFEST).is_file():
            return None
        try:
            fields = json.loads(source.read_bytes())
            if (found := fields.pop("format")) == 1:
                _upgrade_format_1(fields)
            elif found != FORMAT:
                raise StorageError(
                    f"{source} has format {found}, and this release reads up to {FORMAT}: upgrade"
                )
            for record in fields["agents"].values():
                record["digests"].pop("needs", None)  # Some folders hold this text as a setting.
            fields["envs"] = {k: EnvRecord(**_swept(v)) for k, v in fields["envs"].items()}
            fields["agents"] = {k: AgentRecord(**_swept(v)) for k, v in fields["agents"].items()}
            fields["pairs"] = [PairRecord(**pair) for pair in fields["pairs"]]
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StorageError(f"{source} is damaged, or not a manifest: {error}") from None


def _upgrade_format_1(fields: dict[str, Any]) -> None:
    """Its fingerprints were of bytecode, and cannot be compared with anything."""
    for record in [*fields["envs"].values(), *fields["agents"].values()]:
        del record["fingerprint"]
        record["digests"] = {}
    axes = {"continuous": "step", "multi-fidelity": "spent", "multi-worker": "time"}
    for record in fields["envs"].values():  # Its family implied the rest.
        metric = "simple_regret" if record["family"] in axes else "cumulative_regret"
        record |= {
            "metric": metric,
            "axis": axes.get(record["family"], "step"),
            "minimize": False,
            "is_finite": False,
        }


def _swept(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"swept": record["swept"] and Swept(*record["swept"])}
