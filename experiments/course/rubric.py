"""What an assignment asks for and how it is scored, read from the instructor's TOML file."""

import os
import tomllib
from dataclasses import field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, StrictBool, Tag, ValidationError
from pydantic.dataclasses import dataclass

from banditarium import checks
from banditarium.errors import DataError, SettingError
from banditarium.experiments.course.material import Material
from banditarium.experiments.course.parts import CONFIG, MethodPart, Part, Positive, no_such_key

MAX_BYTES = 10**6

_IN_TOML_TERMS = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "dict_type": "a table",
    "dataclass_type": "a table",
}


def _kind(part: object) -> str:
    has_rule = "rule" in part if isinstance(part, dict) else isinstance(part, MethodPart)
    return "method" if has_rule else "results"


AnyPart = Annotated[
    Annotated[Part, Tag("results")] | Annotated[MethodPart, Tag("method")], Discriminator(_kind)
]


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class Limits:
    """What a submission may use while it loads, and again in each part. `seconds` is CPU time."""

    seconds: Positive = 30
    memory_mb: Positive = 1_000
    output_mb: Positive = 20


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class Rubric:
    """An assignment. docs/teaching.md explains each key."""

    title: str
    parts: list[AnyPart]
    file: str = "agent.py"
    pass_mark: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.7
    public_seed: Annotated[int, Field(ge=0)] = 0
    built_in_agents: StrictBool = False
    built_in_gp: StrictBool = True
    preload: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    visibility: Literal["visible", "after_due_date", "after_published", "hidden"] = "visible"
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if not (self.file.endswith(".py") and self.file.removesuffix(".py").isidentifier()):
            raise checks.refusal("file", self.file, "a module's file name, such as 'agent.py'")
        names = [part.name for part in self.parts]
        if not names or len(set(names)) < len(names):
            raise checks.refusal("parts", names, "one or more, with different names")
        self._data_files()

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)

    def own_files(self) -> set[Path]:
        """The instructor's Python files and data."""
        materials = {part.material for part in self.parts}
        return self._data_files().union(*(material.files() for material in materials))

    def _data_files(self) -> set[Path]:
        files: set[Path] = set()
        for pattern in self.files:
            if not pattern or Path(pattern).is_absolute():
                raise checks.refusal(
                    "each entry of files", pattern, "a path from the rubric's folder"
                )
            matches = self.parts[0].material.folder.glob(pattern)
            if not (found := {path.resolve() for path in matches if path.is_file()}):
                raise SettingError(f"files: no file beside the rubric matches {pattern!r}")
            files |= found
        return files


def read_rubric(path: str | os.PathLike[str]) -> Rubric:
    """A rubric's TOML file, checked. A fault is refused with its place in the file."""
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is over a rubric's limit of {MAX_BYTES:,} bytes")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DataError(f"cannot read the rubric {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise DataError(f"the rubric {path} must be TOML, saved as UTF-8: {error}") from None
    material, parts = Material(path.parent), table.get("parts")
    for part in parts if isinstance(parts, list) else []:
        if isinstance(part, dict) and part.setdefault("material", material) is not material:
            raise DataError(f"{path}: there is no key 'material' in a part")
    try:
        return Rubric(**table)
    except ValidationError as error:
        raise DataError(f"{path}: {_explained(error)}") from None


def _explained(error: ValidationError) -> str:
    """One fault, in the file's terms. A misspelt key comes before the key that it left missing."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "unexpected_keyword_argument")
    table: Any
    match fault["loc"]:
        case ("parts", int(index), kind, *keys):
            place, table = f"part {index + 1}: ", MethodPart if kind == "method" else Part
        case ("limits", *keys) if keys:
            place, table = "[limits]: ", Limits
        case (*keys,):
            place, table = "", Rubric
    key = f"each entry of {keys[0]}" if keys[1:] else str(keys[0]) if keys else "it"
    match fault["type"]:
        case "unexpected_keyword_argument":
            return place + no_such_key(key, [entry.name for entry in fields(table) if entry.repr])
        case "missing":
            return f"{place}the key {key} is missing"
        case "value_error":
            return f"{place}{fault['ctx']['error']}"
    wanted = _IN_TOML_TERMS.get(fault["type"], fault["msg"].removeprefix("Input should be "))
    if key == "parts":
        wanted = "tables, each headed [[parts]]"
    return f"{place}{checks.refusal(key, fault['input'], wanted)}"
