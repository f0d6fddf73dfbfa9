"""The labelled environments and agents of a comparison."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from banditarium import checks
from banditarium.agent import Agent, as_new
from banditarium.envs.problems.suites import SUITES
from banditarium.errors import SettingError
from banditarium.experiments.running.seats import AllSeats, is_parallel
from banditarium.experiments.storage.manifest import Swept
from banditarium.labels import brief


@dataclass(frozen=True)
class AgentEntry:
    label: str
    agent: Agent
    swept: Swept | None = None


@dataclass(frozen=True)
class EnvEntry:
    """`source` is an id or its spec, a function that makes an environment, or one to copy."""

    label: str
    source: str | EnvSpec | Callable[..., gym.Env[Any, Any]] | gym.Env[Any, Any]
    keywords: dict[str, Any] = field(default_factory=dict)
    swept: Swept | None = None

    def make(self) -> gym.Env[Any, Any]:
        if isinstance(self.source, str | EnvSpec):
            return gym.make(self.source, **self.keywords)
        env = self.source(**self.keywords) if callable(self.source) else copy.deepcopy(self.source)
        if is_parallel(env):
            return AllSeats(env)
        if not isinstance(env, gym.Env):
            raise checks.refusal(f"what {self.label} returns", env, "a Gymnasium environment")
        return env

    def resolved(self, env: gym.Env[Any, Any]) -> "EnvEntry":
        """With the spec in place of the id, which the user may have registered in this process.

        Or with `env` itself, which was made from this entry, if copying it is quicker.
        """
        if not isinstance(self.source, str) or env.spec is None:
            return self
        if getattr(env.unwrapped, "is_slow_to_make", False):
            return replace(self, source=env)
        spec = gym.spec(env.spec.id)
        if isinstance(spec.entry_point, str):
            creator: Any = load_env_creator(spec.entry_point)
            spec = replace(spec, entry_point=creator)
        return replace(self, source=spec)


def suite(name: str, env: str = "ContinuousBandit-v0", /, **keywords: Any) -> list[EnvEntry]:
    """An environment for each problem of a suite, to go among `compare`'s.

    The name alone does the same, where the environment is the default.

    Args:
        name: "bbob", "constrained", "tables", or one collection of tables: "hpolib", "hpobench"
            or "nasbench201".
        keywords: For all of them, such as `dim=5` or `workers=4`.
    """
    return [
        EnvEntry(call_text(problem, keywords), env, keywords | {"problem": problem})
        for problem in SUITES[checks.choice("the suite", name, SUITES)]
    ]


def describe(agent: Agent) -> str:
    """A dataclass's own repr shows memory addresses, and fields that only a run sets."""
    return Agent.__repr__(agent) if is_dataclass(agent) else repr(agent)


def agent_entries(agents: Any) -> list[AgentEntry]:
    """From an agent, a list of agents and sweeps, or a dict from label to agent."""
    entries = []
    for label, agent in _flattened(agents):
        if isinstance(agent, Agent):
            name = getattr(agent, "name", None)
            agent = AgentEntry(name if isinstance(name, str) else describe(agent), as_new(agent))
        if not isinstance(agent, AgentEntry):
            raise checks.refusal("each agent", agent, "an instance of a subclass of Agent")
        entries.append(agent if label is None else replace(agent, label=label))
    return _distinct("agents", entries)


def env_entries(envs: Any, shared: Mapping[str, Any]) -> list[EnvEntry]:
    """From an id, an (id, keywords) pair, a function, an environment, or a list or dict."""
    entries = []
    for label, env in _flattened(envs):
        if _is_pair(env):
            env = EnvEntry(call_text(_label_of(env[0]), env[1]), env[0], dict(env[1]))
        elif is_made(env):
            if shared:
                raise SettingError("env_kwargs cannot change an environment that is already made")
            env = EnvEntry(name_of(env), env)
        elif isinstance(env, str) or callable(env):
            env = EnvEntry(_label_of(env), env)
        if not isinstance(env, EnvEntry):
            raise checks.refusal(
                "each env", env, "an id, an (id, keywords) pair, a function or an environment"
            )
        label = env.label if label is None else label
        entries.append(replace(env, label=label, keywords={**shared, **env.keywords}))
    return _distinct("env", entries)


def _flattened(items: Any, label: str | None = None) -> Iterable[tuple[str | None, Any]]:
    if isinstance(items, Mapping):
        for key, item in items.items():
            yield from _flattened(item, str(key))
    elif isinstance(items, str) and items in SUITES:
        yield from _flattened(suite(items), label)
    elif _is_pair(items) and items[0] in SUITES:
        yield from _flattened(suite(items[0], **items[1]), label)
    elif isinstance(items, Iterable) and not isinstance(items, str) and not _is_pair(items):
        for item in items:
            yield from _flattened(item, label and f"{label}: {getattr(item, 'label', item)}")
    else:
        yield label, items


def _distinct(name: str, entries: list[Any]) -> list[Any]:
    """Number the labels that repeat."""
    if not entries:
        raise checks.refusal(name, entries, "at least one")
    taken: Counter[str] = Counter()
    result = []
    for entry in entries:
        label = entry.label
        while taken[label]:
            taken[entry.label] += 1
            label = f"{entry.label} ({taken[entry.label]})"
        taken[label] += 1
        result.append(replace(entry, label=label))
    return result


def is_made(env: Any) -> bool:
    return isinstance(env, gym.Env) or (is_parallel(env) and not callable(env))


def name_of(env: Any) -> str:
    spec = getattr(env, "spec", None)
    return str(spec.id) if spec else type(env.unwrapped).__name__


def _label_of(source: str | Callable[..., Any]) -> str:
    return source if isinstance(source, str) else getattr(source, "__name__", "env")


def _is_pair(item: Any) -> bool:
    is_two = isinstance(item, tuple | list) and len(item) == 2
    return is_two and isinstance(item[0], str | type) and isinstance(item[1], Mapping)


def call_text(
    name: str, keywords: Mapping[str, Any], texts: Mapping[str, str] | None = None
) -> str:
    texts = {key: brief(value) for key, value in keywords.items()} | dict(texts or {})
    arguments = ", ".join(f"{key}={texts[key]}" for key in keywords)
    return f"{name}({arguments})" if arguments else name
