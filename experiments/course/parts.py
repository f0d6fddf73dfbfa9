"""A part of an assignment: a class of the submission, where it plays, and against what."""

import difflib
import inspect
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import field
from itertools import islice
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from pydantic import ConfigDict, Field, StrictBool
from pydantic.dataclasses import dataclass

from banditarium import checks, wrappers
from banditarium.agent import Agent
from banditarium.envs.objective import ObjectiveEnv
from banditarium.errors import BanditariumError, SettingError
from banditarium.experiments.course import handout_rules
from banditarium.experiments.course.lockstep import (
    RECOMMENDATION,
    final_metrics,
    recommendation_regret,
)
from banditarium.experiments.course.material import Material, check_shareable, is_location
from banditarium.experiments.episode import steps
from banditarium.experiments.running.parsing import parse_agent, parse_call, parse_env
from banditarium.tasks import task_of

# Far past any real assignment: these catch a slip of the hand before it takes hours.
MAX_RUNS = 10_000
MAX_STEPS = 10**7
SAMPLES = 200

# A misspelt key that was ignored would grade a class by the default.
CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)
Positive = Annotated[float, Field(strict=True, gt=0)]
Progress = Annotated[float, Field(strict=True, ge=-10, le=10)]  # Refuses 80 written for 0.8.


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class BasePart:
    """docs/teaching.md explains each key. `material` is no key: it comes with the rubric's file."""

    name: str
    agent: str
    points: Annotated[Positive, Field(le=10**6)]
    env: str
    reference: str
    settings: dict[str, Any] = field(default_factory=dict)
    wrappers: list[str] = field(default_factory=list)
    hint: str = ""
    material: Material = field(default_factory=Material, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.agent.isidentifier():
            raise checks.refusal("agent", self.agent, "the name of a class")
        for key in ("executor", "render_mode"):
            if key in self.settings:
                raise SettingError(f"settings cannot hold {key}: grading is simulated and unseen")
        with _blamed_on("env"), self.make_env() as env:
            obs, _ = env.reset(seed=0)
            task, problem = task_of(env), getattr(env.unwrapped, "problem", None)
            check_shareable((task, obs), getattr(problem, "function", env))
        with _blamed_on("reference"):
            self.make_agent(self.reference).reset(task, 0)

    def make_env(self) -> gym.Env[Any, Any]:
        """Randomised unless the settings say otherwise, so that no optimum can be memorised."""
        if ".py" in self.env:
            kind = self.material.find(self.env)
        else:
            spec = gym.spec(parse_env(self.env))
            kind = gym.envs.registration.load_env_creator(str(spec.entry_point))
        known = inspect.signature(kind).parameters
        takes_any = any(keyword.kind is keyword.VAR_KEYWORD for keyword in known.values())
        settings: dict[str, Any] = {"randomize": True} if "randomize" in known else {}
        for key, value in self.settings.items():
            if key not in known and not takes_any:
                raise SettingError(no_such_key(key, known))
            settings[key] = self.material.find(value) if is_location(value) else value
        env = kind(**settings)
        for text in self.wrappers:
            name, values, keywords = parse_call("each wrapper", text)
            if ".py" in name:
                wrapper = self.material.find(name)
            else:
                wrapper = getattr(wrappers, checks.choice("each wrapper", name, wrappers.__all__))
            env = wrapper(env, *values, **keywords)
        if not isinstance(env, gym.Env):
            raise checks.refusal("what it makes", env, "a Gymnasium environment")
        if isinstance(env.unwrapped, ObjectiveEnv):
            env.unwrapped.source.is_cheap = True  # Or else no class could be graded on it.
        return env

    def make_agent(self, text: str) -> Agent:
        """The reference or the baseline, from its text."""
        name, values, keywords = parse_call("it", text)
        if name.startswith("handout:"):
            rule = checks.choice("its rule", name.removeprefix("handout:"), handout_rules.RULES)
            return handout_rules.RULES[rule]()
        if ".py" not in name:
            return parse_agent(text)
        agent = self.material.find(name)(*values, **keywords)
        if not isinstance(agent, Agent):
            raise checks.refusal(name, agent, "a subclass of banditarium.Agent")
        return agent


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class Part(BasePart):
    """Marks for results.

    The mean of the metric is placed on a scale of progress: 0 is the baseline's and 1 the
    reference's. Credit rises in a straight line from `no_marks_at` to `full_marks_at`.
    """

    baseline: str = "random"
    metric: str = "cumulative_regret"
    higher_is_better: StrictBool | None = None
    runs: Annotated[int, Field(strict=True, ge=2, le=MAX_RUNS)] = 50
    no_marks_at: Progress = 0.4
    full_marks_at: Progress = 0.8

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.full_marks_at <= self.no_marks_at:
            wanted = f"over no_marks_at, {self.no_marks_at}"
            raise checks.refusal("full_marks_at", self.full_marks_at, wanted)
        if self.metric == "cpu_seconds":
            raise SettingError("cpu_seconds would differ at each grading: set [limits] seconds")
        first, again = self._rehearse(), self._rehearse()
        checks.choice("metric", self.metric, list(first))
        if not np.array_equal(first["total_reward"], again["total_reward"], equal_nan=True):
            raise SettingError(
                "one seed gave two different runs, so students would not meet the same instances. "
                "The environment must draw from its np_random, and the baseline from its rng"
            )

    def is_maximised(self) -> bool:
        if self.higher_is_better is not None:
            return self.higher_is_better
        if self.metric in ("best_value", "true_value"):
            return not task_of(self.make_env()).feedback.negated
        return self.metric == "optimal" or self.metric.endswith("reward")

    def _rehearse(self) -> dict[str, Any]:
        """The metrics of one run. It finds a fault now, and not half-way through a class."""
        with self.make_env() as env:
            obs, _ = env.reset(seed=0)
            task, most, total = task_of(env), MAX_STEPS // self.runs, 0.0
            checks.number("runs times steps", self.runs * (task.horizon or 0), high=MAX_STEPS)
            with _blamed_on("baseline"):
                agent = self.make_agent(self.baseline)
                agent.reset(task, 0)
            with _blamed_on("a run of the baseline"):
                for length, action, reward, info, done in islice(steps(env, agent, obs), most):
                    total += reward
                    if done:
                        metrics = final_metrics(env, info, reward, total, length)
                        regret = recommendation_regret(env, action)
                        return metrics if regret is None else metrics | {RECOMMENDATION: regret}
        raise SettingError(f"runs times steps must be at most {MAX_STEPS:,}")


@dataclass(frozen=True, kw_only=True, config=CONFIG)
class MethodPart(BasePart):
    """Marks for following the reference's rule on scripted histories."""

    rule: Literal["deterministic", "random"]
    histories: Annotated[int, Field(strict=True, ge=1, le=MAX_RUNS)] = 8
    steps: Annotated[int, Field(strict=True, ge=1)] = 20
    samples: Annotated[int, Field(strict=True, ge=30)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rule == "deterministic":
            checks.unused("with a deterministic rule", samples=self.samples)
        size = self.histories * self.steps * self.sample_count
        checks.integer("histories times steps times samples", size, high=MAX_STEPS)

    @property
    def sample_count(self) -> int:
        return self.samples or (SAMPLES if self.rule == "random" else 1)


def no_such_key(key: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(key.lower(), known, 1)
    advice = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
    return f"there is no key {key!r} here; {advice}"


@contextmanager
def _blamed_on(key: str) -> Iterator[None]:
    try:
        yield
    except BanditariumError as error:
        raise SettingError(f"{key}: {str(error).removeprefix('--agent ')}") from error
    except Exception as error:
        raise SettingError(f"{key}: {type(error).__name__}: {error}") from error
