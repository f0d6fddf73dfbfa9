"""Digests of settings, the same in every process, for what one replayed run might not reveal.

Settings are data. Code counts by its name alone, so its text may change while its behaviour stays.
"""

import hashlib
import inspect
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from banditarium.agent import Agent
from banditarium.experiments.storage.captured import captured
from banditarium.registry import ENVIRONMENTS
from banditarium.user_code import is_users_code

LONGEST_RECIPE = 10_000  # Characters. People read the manifest.
_CONSTANTS = (type(None), bool, int, float, str, tuple, np.generic, np.ndarray)


class Details(NamedTuple):
    """Digests of the data in the user's code and objects, and that code, which is never stored."""

    digests: dict[str, str]
    code: set[CodeType]


def agent_digests(agent: Agent) -> dict[str, str]:
    return {name: digest(value) for name, value in _agent_settings(agent).items()}


def env_digests(env: gym.Env[Any, Any], keywords: Mapping[str, Any]) -> dict[str, str]:
    return {name: digest(value) for name, value in _env_settings(env, keywords).items()}


def agent_details(agent: Agent) -> Details:
    return _details(_agent_settings(agent))


def env_details(env: gym.Env[Any, Any], keywords: Mapping[str, Any]) -> Details:
    return _details([_env_settings(env, keywords), *map(type, _layers(env))])


def env_recipe(env: gym.Env[Any, Any]) -> list[Any] | None:
    if env.spec is not None and env.spec.id in ENVIRONMENTS:
        with suppress(TypeError, ValueError):
            text = json.dumps([env.spec.id, env.spec.kwargs], allow_nan=False)
            return json.loads(text) if len(text) <= LONGEST_RECIPE else None
    return None


def _details(settings: Any) -> Details:
    seen: dict[int, tuple[str, Any]] = {}
    _text(settings, seen)
    parts = [part for _, part in seen.values()]
    found: dict[str, list[str]] = defaultdict(list)
    held = captured(parts)
    for code, values in held.items():
        owner = code.__qualname__.rpartition("<locals>.")[2]
        found[owner] = []  # So that no details at all means no code of the user's.
        for name, value in values:
            found[f"{name} in {owner}"].append(_text(value, seen))
    for part in parts:
        kind: Any = type(part)
        if is_users_code(kind) and kind.__getstate__ is object.__getstate__:
            for name, value in getattr(part, "__dict__", {}).items():
                if _is_setting(part, name):
                    found[f"{kind.__name__}.{name}"].append(_text(value, seen))
    digests = {name: digest(sorted(texts)) for name, texts in found.items()}
    return Details(digests, {each.__code__ for each in held if isinstance(each, FunctionType)})


def _agent_settings(agent: Agent) -> dict[str, Any]:
    """By name: its attributes, and the constants in its class."""
    settings = {"class": type(agent)}
    for name, value in inspect.getmembers_static(agent):
        if inspect.ismemberdescriptor(value):  # A slot.
            value = getattr(agent, name, None)
        elif name not in vars(agent) and not isinstance(value, _CONSTANTS):
            continue
        if _is_setting(agent, name) and name != "needs":  # The wording of a refusal.
            settings[name] = value
    return settings


def _env_settings(env: gym.Env[Any, Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """By name: the keywords of a new environment and of its wrappers, and the files it has read."""
    core, spec = env.unwrapped, env.spec
    settings: dict[str, Any]
    if spec is None:
        settings = {name: value for name, value in vars(core).items() if name[0] != "_"}
        settings["class"] = type(core)
        if wrappers := _layers(env)[:-1]:  # What a spec would hold of them.
            settings["wrappers"] = [(type(w), vars(w).get("_saved_kwargs")) for w in wrappers]
    else:
        settings = {"id": spec.id, "max_episode_steps": spec.max_episode_steps, **spec.kwargs}
        settings["wrappers"] = [(layer.name, layer.kwargs) for layer in spec.additional_wrappers]
    settings |= {**keywords, "data": (settings.get("data"), getattr(core, "data", None))}
    settings["executor"] = getattr(core, "is_real", False)  # Which one makes no difference.
    return settings


def _layers(env: gym.Env[Any, Any]) -> list[gym.Env[Any, Any]]:
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]


def digest(value: Any) -> str:
    return _hashed(_text(value, {}).encode())


def _text(value: Any, seen: dict[int, tuple[str, Any]]) -> str:
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.15g}"  # Without the last bits, in which two machines' exp() may differ.
    if isinstance(value, str | int | complex | gym.Space | None):
        return repr(value)
    if isinstance(value, bytes | bytearray):
        return _hashed(value)
    if id(value) not in seen:
        seen[id(value)] = "cycle", value  # Held, so that its id is not reused.
        texts = [_text(part, seen) for part in _parts(value)]
        is_unordered = isinstance(value, set | frozenset)
        seen[id(value)] = _hashed(repr(sorted(texts) if is_unordered else texts).encode()), value
    return seen[id(value)][0]


def _parts(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return value
    if isinstance(value, Mapping):
        return value.items()  # In order, since a program can depend on that.
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, FunctionType):
        return value.__name__, value.__defaults__, value.__kwdefaults__
    if isinstance(value, type | ModuleType | BuiltinFunctionType):
        return [value.__name__]
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return []  # SciPy's distributions hold the global one. Any replay reveals another stream.
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return [value.detach().cpu().numpy()]  # A pickled tensor holds its memory address.
    try:
        reduced = value.__reduce_ex__(4)  # What pickle would keep of it.
    except Exception:  # Locks, files and the like carry no setting.
        return [type(value)]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if len(parts) > 2 and isinstance(state := parts[2], dict):
        parts[2] = {
            name: state[name] for name in sorted(state, key=str) if _is_setting(value, name)
        }
    return parts


def _is_setting(owner: object, name: object) -> bool:
    """Neither Python's bookkeeping, such as a docstring, nor a value cached on first use."""
    is_cached = isinstance(getattr(type(owner), str(name), None), cached_property)
    return not (is_cached or str(name).startswith("__"))


def _hashed(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
