"""The data that the user's code holds or names, whose change one replayed run may not reveal."""

import dis
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from banditarium.user_code import is_users_code

MOST_CELLS = 100_000  # Of one array. A whole data set is slow to read, and may not fit in memory.


def captured(objects: Iterable[Any]) -> dict[Any, list[tuple[str, Any]]]:
    """The user's functions and classes, and those that they name, each with its plain values."""
    todo = list(objects)
    found: dict[Any, list[tuple[str, Any]]] = {}
    while todo:
        code = todo.pop()
        if not isinstance(code, type | FunctionType) or code in found or not is_users_code(code):
            continue
        found[code] = []
        for name, value in _members(code) if isinstance(code, type) else _named(code):
            if not _is_plain(value):  # A decorator such as `functools.cache` hides its function.
                todo += value, inspect.getattr_static(value, "__wrapped__", None)
            elif not name.startswith("__"):
                found[code].append((name, _thinned(value)))
    return found


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    yield from (("", base) for base in kind.__bases__)
    for name, value in vars(kind).items():
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        if name != "needs":  # The wording of an agent's refusal.
            yield name, value.fget if isinstance(value, property) else value


def _named(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Its attributes, defaults, closure and globals. What it assigns is state, and is left out."""
    code, defaults = function.__code__, function.__defaults__ or ()
    uses = set(_uses(code))
    yield from (item for item in vars(function).items() if ("STORE_ATTR", item[0]) not in uses)
    yield from zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if ("STORE_DEREF", name) not in uses:
            with suppress(ValueError):  # Not yet assigned.
                yield name, cell.cell_contents
    for use, name in sorted(uses):
        is_read = use == "LOAD_GLOBAL" and ("STORE_GLOBAL", name) not in uses
        if is_read and name in function.__globals__:
            yield name, function.__globals__[name]


def _uses(code: CodeType) -> Iterator[tuple[str, str]]:
    """How it uses each name. `co_names` alone would take `x.size` for a script's `size`."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _uses(step.argval)
        elif isinstance(step.argval, str):
            yield step.opname, step.argval


def _is_plain(value: Any) -> bool:
    """Lists and dicts are not: they are where programs keep logs and caches."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, int | float | complex | str | bytes | np.generic | None)


def _thinned(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_thinned, value))
    if isinstance(value, np.ndarray) and value.size > MOST_CELLS:
        return value.shape, value.flat[np.linspace(0, value.size - 1, MOST_CELLS, dtype=int)]
    return value
