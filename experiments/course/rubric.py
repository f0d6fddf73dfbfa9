"""What an assignment asks for and how it is scored, read from the instructor's TOML file."""

import difflib
import inspect
import os
import tomllib
from collections.abc import Collection
from dataclasses import field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import gymnasium as gym
from pydantic import ConfigDict, Field, StrictBool, ValidationError
from pydantic.dataclasses import dataclass

from banditarium import checks
from banditarium.errors import BanditariumError, DataError, SettingError
from banditarium.experiments.running.parsing import parse_agent, parse_env
from banditarium.tasks import Task, task_of

# Far past any real assignment: these catch a slip of the hand before it takes hours.
MAX_BYTES = 10**6
MAX_RUNS = 10_000
MAX_STEPS = 10**7
MAX_ARMS = 1_000  # Many runs are in memory at once.

# A misspelt key that was ignored would grade a class by the default.
_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False)
_IN_TOML_TERMS = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "dict_type": "a table",
    "dataclass_type": "a table",
}
Positive = Annotated[float, Field(strict=True, gt=0)]
Progress = Annotated[float, Field(strict=True, ge=-10, le=10)]  # Refuses 80 written for 0.8.


@dataclass(frozen=True, kw_only=True, config=_CONFIG)
class Limits:
    """What a submission may use while it loads, and again in each part. `seconds` is CPU time."""

    seconds: Positive = 30
    memory_mb: Positive = 1_000
    output_mb: Positive = 20


@dataclass(frozen=True, kw_only=True, config=_CONFIG)
class Part:
    """One class of the submission on one environment.

    Its mean regret is placed on a scale of progress: 0 is the baseline's and 1 the reference's.
    Credit rises in a straight line from `no_marks_at` to `full_marks_at` on that scale.
    """

    name: str
    agent: str
    points: Annotated[Positive, Field(le=10**6)]
    env: str
    reference: str
    settings: dict[str, Any] = field(default_factory=dict)
    baseline: str = "random"
    metric: str = "cumulative_regret"
    runs: Annotated[int, Field(strict=True, ge=2, le=MAX_RUNS)] = 50
    no_marks_at: Progress = 0.4
    full_marks_at: Progress = 0.8
    hint: str = ""

    def __post_init__(self) -> None:
        if not self.agent.isidentifier():
            raise checks.refusal("agent", self.agent, "the name of a class")
        if self.full_marks_at <= self.no_marks_at:
            wanted = f"over no_marks_at, {self.no_marks_at}"
            raise checks.refusal("full_marks_at", self.full_marks_at, wanted)
        for key in ("executor", "render_mode"):
            if key in self.settings:
                raise SettingError(f"settings cannot hold {key}: grading is simulated and unseen")
        self._rehearse()

    def make_env(self) -> gym.Env[Any, Any]:
        """Randomised unless the settings say otherwise, so that no optimum can be memorised."""
        spec = gym.spec(parse_env(self.env))
        kind = gym.envs.registration.load_env_creator(str(spec.entry_point))
        known = inspect.signature(kind).parameters
        if unknown := [key for key in self.settings if key not in known]:
            raise SettingError(_no_such_key(unknown[0], known))
        defaults = {"randomize": True} if "randomize" in known else {}
        return gym.make(spec, **defaults | self.settings)

    def _rehearse(self) -> None:
        """Find a fault now, and not half-way through a class."""
        with self.make_env() as env:
            task = task_of(env)
            checks.number("runs times steps", self.runs * _steps(task), high=MAX_STEPS)
            checks.integer("n_arms", task.n_arms, 0, MAX_ARMS)
            info = env.reset(seed=0)[1]
        checks.choice("metric", self.metric, [key for key in info if key.endswith("_regret")])
        for key, text in [("reference", self.reference), ("baseline", self.baseline)]:
            if ".py" in text:
                raise checks.refusal(key, text, "a built-in agent, since students run it too")
            try:
                parse_agent(text).reset(task, 0)
            except (BanditariumError, TypeError) as error:
                raise SettingError(f"{key}: {str(error).removeprefix('--agent ')}") from None


@dataclass(frozen=True, kw_only=True, config=_CONFIG)
class Rubric:
    """An assignment. docs/teaching.md explains each key."""

    title: str
    parts: list[Part]
    file: str = "agent.py"
    pass_mark: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.7
    public_seed: Annotated[int, Field(ge=0)] = 0
    built_in_agents: StrictBool = False
    built_in_gp: StrictBool = True
    preload: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    visibility: Literal["visible", "after_due_date", "after_published", "hidden"] = "visible"
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        if not (self.file.endswith(".py") and self.file.removesuffix(".py").isidentifier()):
            raise checks.refusal("file", self.file, "a module's file name, such as 'agent.py'")
        names = [part.name for part in self.parts]
        if not names or len(set(names)) < len(names):
            raise checks.refusal("parts", names, "one or more, with different names")

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)


def read_rubric(path: str | os.PathLike[str]) -> Rubric:
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is over a rubric's limit of {MAX_BYTES:,} bytes")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DataError(f"cannot read the rubric {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise DataError(f"the rubric {path} must be TOML, saved as UTF-8: {error}") from None
    try:
        return Rubric(**table)
    except ValidationError as error:
        raise DataError(f"{path}: {_explained(error)}") from None


def _explained(error: ValidationError) -> str:
    """One fault, in the file's terms. A misspelt key comes before the key that it left missing."""
    fault = min(error.errors(), key=lambda fault: fault["type"] != "unexpected_keyword_argument")
    table: Any
    match fault["loc"]:
        case ("parts", int(index), *keys):
            place, table = f"part {index + 1}: ", Part
        case ("limits", *keys) if keys:
            place, table = "[limits]: ", Limits
        case (*keys,):
            place, table = "", Rubric
    key = f"each entry of {keys[0]}" if keys[1:] else str(keys[0]) if keys else "it"
    match fault["type"]:
        case "unexpected_keyword_argument":
            return place + _no_such_key(key, [entry.name for entry in fields(table)])
        case "missing":
            return f"{place}the key {key} is missing"
        case "value_error":
            return f"{place}{fault['ctx']['error']}"
    wanted = _IN_TOML_TERMS.get(fault["type"], fault["msg"].removeprefix("Input should be "))
    if key == "parts":
        wanted = "tables, each headed [[parts]]"
    return f"{place}{checks.refusal(key, fault['input'], wanted)}"


def _no_such_key(key: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(key.lower(), known, 1)
    advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
    return f"there is no key {key!r} here; {advice}"


def _steps(task: Task) -> float:
    """The length of a run, or about the most that it can be."""
    if task.fidelity and task.fidelity.max_queries:
        return task.fidelity.max_queries
    return task.horizon or task.workers * (task.budget or 0)
