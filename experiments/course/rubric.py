"""What an assignment asks for and how it is scored, read from the instructor's TOML file."""

import dataclasses
import difflib
import inspect
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym

from banditarium import checks
from banditarium.errors import BanditariumError, DataError, SettingError
from banditarium.experiments.running.parsing import parse_agent, parse_env
from banditarium.experiments.running.play import task_of
from banditarium.tasks import FidelityTask, Task

MAX_BYTES = 10**6
MAX_RUNS = 10_000
MAX_STEPS = 10**7
MAX_ARMS = 1_000  # Many runs are in memory at once.
VISIBILITIES = ["visible", "after_due_date", "after_published", "hidden"]

Table = TypeVar("Table", "Limits", "Part", "Rubric")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a submission may use while it loads, and again in each part. `seconds` is CPU time."""

    seconds: float = 30
    memory_mb: float = 1_000
    output_mb: float = 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            checks.positive(name, value)


@dataclass(frozen=True, kw_only=True)
class Part:
    """One class of the submission on one environment.

    Its mean regret is placed on a scale of progress: 0 is the baseline's and 1 the reference's.
    Credit rises in a straight line from `no_marks_at` to `full_marks_at` on that scale.
    """

    name: str
    agent: str
    points: float
    env: str
    reference: str
    settings: dict[str, Any] = field(default_factory=dict)
    baseline: str = "random"
    metric: str = "cumulative_regret"
    runs: int = 50
    no_marks_at: float = 0.4
    full_marks_at: float = 0.8
    hint: str = ""

    def __post_init__(self) -> None:
        for key in ("name", "agent", "env", "reference", "baseline", "metric", "hint"):
            _check_type(key, getattr(self, key), str, "text in quotes")
        _check_type("settings", self.settings, dict, "a table of the environment's keywords")
        _check_type("runs", self.runs, int, "a whole number")
        if not self.agent.isidentifier():
            raise checks.refusal("agent", self.agent, "the name of a class")
        checks.positive("points", self.points, 10**6)
        checks.integer("runs", self.runs, 2, MAX_RUNS)
        lowest = checks.number("no_marks_at", self.no_marks_at, -10, 10)
        if checks.number("full_marks_at", self.full_marks_at, -10, 10) <= lowest:
            raise checks.refusal("full_marks_at", self.full_marks_at, f"over no_marks_at, {lowest}")
        for key in ("executor", "render_mode"):
            if key in self.settings:
                raise SettingError(f"settings cannot hold {key}: grading is simulated and unseen")
        self._rehearse()

    def make_env(self) -> gym.Env[Any, Any]:
        """Randomised unless the settings say otherwise, so that no optimum can be memorised."""
        spec = gym.spec(parse_env(self.env))
        kind = gym.envs.registration.load_env_creator(str(spec.entry_point))
        known = inspect.signature(kind).parameters
        _check_keys(self.settings, list(known))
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


@dataclass(frozen=True, kw_only=True)
class Rubric:
    """An assignment. docs/teaching.md explains each key."""

    title: str
    parts: list[Part]
    file: str = "agent.py"
    pass_mark: float = 0.7
    public_seed: int = 0
    built_in_agents: bool = False
    built_in_gp: bool = True
    preload: list[str] = field(default_factory=list)
    requirements: list[str] = field(default_factory=list)
    visibility: str = "visible"
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        _check_type("title", self.title, str, "text in quotes")
        _check_type("file", self.file, str, "text in quotes")
        if not (self.file.endswith(".py") and self.file.removesuffix(".py").isidentifier()):
            raise checks.refusal("file", self.file, "a module's file name, such as 'agent.py'")
        checks.number("pass_mark", self.pass_mark, 0, 1)
        checks.integer("public_seed", self.public_seed, low=0)
        checks.flag("built_in_agents", self.built_in_agents)
        checks.flag("built_in_gp", self.built_in_gp)
        checks.choice("visibility", self.visibility, VISIBILITIES)
        for key, names in [("preload", self.preload), ("requirements", self.requirements)]:
            _check_type(key, names, list, "a list of names")
            for name in names:
                _check_type(f"each entry of {key}", name, str, "text in quotes")
        names = [part.name for part in self.parts]
        if not names or len(set(names)) < len(names):
            raise checks.refusal("parts", names, "one or more, with different names")

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)


def read_rubric(path: str | os.PathLike[str]) -> Rubric:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is over a rubric's limit of {MAX_BYTES:,} bytes")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DataError(f"cannot read the rubric {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise DataError(f"the rubric {path} must be TOML, saved as UTF-8: {error}") from None
    with _located(str(path)):
        _check_keys(table, [entry.name for entry in dataclasses.fields(Rubric)])
        with _located("[limits]"):
            limits = _built(Limits, table.get("limits", {}))
        _check_type("parts", table.get("parts", []), list, "tables, each headed [[parts]]")
        parts = []
        for number, part in enumerate(table.get("parts", []), 1):
            with _located(f"part {number}"):
                parts.append(_built(Part, part))
        return _built(Rubric, table | {"limits": limits, "parts": parts})


def _built(kind: type[Table], table: Any) -> Table:
    _check_type("it", table, dict, "a table")
    parameters = inspect.signature(kind).parameters
    _check_keys(table, list(parameters))
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in table:
            raise SettingError(f"the key {name} is missing")
    return kind(**table)


def _check_keys(table: dict[str, Any], known: list[str]) -> None:
    """A misspelt key that was ignored would grade a class by the default."""
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, 1)
            advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
            raise SettingError(f"there is no key {key!r} here; {advice}")


def _check_type(name: str, value: object, kind: type, wanted: str) -> None:
    if not isinstance(value, kind):
        raise checks.refusal(name, value, wanted)


def _steps(task: Task) -> float:
    """The length of a run, or about the most that it can be."""
    if isinstance(task, FidelityTask):
        return task.max_queries
    return task.horizon or task.workers * (task.budget or 0)


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except BanditariumError as error:
        raise DataError(f"{where}: {error}") from None
