"""The base class of every agent."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np

from banditarium import seeding
from banditarium.arrays import Action, Observation
from banditarium.errors import TaskError
from banditarium.labels import brief
from banditarium.reuse import FirstStart
from banditarium.tasks import Task

SomeAgent = TypeVar("SomeAgent", bound="Agent")


class Agent(ABC):
    """Subclass this and write `act` and `update`. Per-run state belongs in `setup`.

    Attributes:
        task: What the agent may know about the environment. Set by `reset`.
        rng: The agent's own random stream. Set by `reset`.
        needs: What `plays` asks for, in words for its refusal.
    """

    task: Task
    rng: np.random.Generator
    needs: ClassVar[str] = ""

    def reset(self, task: Task, seed: int | None = None) -> None:
        """Start a run: set `task` and `rng`, then call `setup`."""
        check_plays(self, task)
        before, seed = dict(vars(self)), seeding.resolve(seed)
        self.task = task
        self.rng = seeding.stream(seed, "agent")
        self.setup()
        if "_first_start" not in before:
            self._first_start = FirstStart(self, before, seed)

    @classmethod
    def plays(cls, task: Task) -> bool:
        """Whether this kind of agent can play the task."""
        return True

    @classmethod
    def cells(cls, task: Task) -> int:
        """For a batched agent: about how many numbers a round takes, if over `task.cells`."""
        return 0

    def setup(self) -> None:  # noqa: B027  (optional)
        """Create the state of one run."""

    @abstractmethod
    def act(self, obs: Observation) -> Action:
        """Choose the next action."""

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:  # noqa: B027
        """Learn from the step just taken."""

    def recommend(self) -> Action | None:
        """The action now believed best, or None from an agent that keeps no such belief."""
        return None

    def pulls_to_stop(self) -> Any:
        """The round in which it became sure of `recommend()`, or inf. None without such a rule."""
        return None

    def __repr__(self) -> str:
        """The class name, with the constructor's keywords that differ from their defaults."""
        defaults: dict[str, object] = {}
        for base in type(self).__mro__:
            for name, parameter in inspect.signature(base.__init__).parameters.items():  # type: ignore[misc]
                defaults.setdefault(name, parameter.default)
        changed = [
            f"{name}={brief(vars(self)[name])}"
            for name, default in defaults.items()
            if name in vars(self) and brief(vars(self)[name]) != brief(default)
        ]
        return type(self).__name__ + (f"({', '.join(changed)})" if changed else "")


def check_plays(agent: Agent, task: Task) -> None:
    if not type(agent).plays(task):
        able = sorted({other.__name__ for other in _built_in(Agent) if other.plays(task)})
        advice = f"Agents that can: {', '.join(able)}" if able else "No built-in agent can"
        needs = f": it needs {agent.needs}" if agent.needs else ""
        raise TaskError(f"{type(agent).__name__} cannot play {task.description}{needs}. {advice}.")


def as_new(agent: Agent) -> Agent:
    """The agent without what playing has added to it. It may be the agent itself."""
    return agent._first_start.rewound(agent) if "_first_start" in vars(agent) else agent


def own_copy(agent: SomeAgent) -> SomeAgent:
    """Of an agent in mid-run, to be reset. What `__init__` made, such as a model, is not shared."""
    twin, settings = copy.copy(agent), agent._first_start.settings & vars(agent).keys()
    vars(twin).update(copy.deepcopy({name: vars(agent)[name] for name in settings}))
    return twin


def _built_in(base: Any) -> Iterator[type[Agent]]:
    for agent in base.__subclasses__():
        if agent.__module__.startswith("banditarium.agents.") and not inspect.isabstract(agent):
            yield agent
        yield from _built_in(agent)
