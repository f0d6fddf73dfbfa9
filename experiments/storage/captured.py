"""The data that the user's code holds or names, whose change one replayed run may not reveal."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from banditarium.user_code import is_users_code


def captured(objects: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """The plain values in the user's functions and classes, and in those that they name.

    Each function and class has an entry of its own too, so that none means no code of the user's.
    """
    todo, seen = [(each, False) for each in objects], set()
    while todo:
        code, is_method = todo.pop()
        if not isinstance(code, type | FunctionType) or code in seen or not is_users_code(code):
            continue
        seen.add(code)
        owner, is_class = code.__qualname__.rpartition("<locals>.")[2], isinstance(code, type)
        yield owner, None
        for name, value in _members(code) if isinstance(code, type) else _named(code, is_method):
            if not _is_plain(value):
                todo.append((value, is_class))
            elif not name.startswith("__"):
                yield f"{name} in {owner}", value


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    yield from (("", base) for base in kind.__bases__)
    for name, value in vars(kind).items():
        if name == "needs":  # The wording of an agent's refusal.
            continue
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        yield name, value.fget if isinstance(value, property) else value


def _named(function: FunctionType, is_method: bool) -> Iterator[tuple[str, Any]]:
    """Its attributes, defaults, closure and globals."""
    code, defaults = function.__code__, function.__defaults__ or ()
    yield from vars(function).items()
    yield from zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
    yield from (function.__kwdefaults__ or {}).items()
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            yield name, cell.cell_contents
    for name in sorted(_names(code) & function.__globals__.keys()):
        value = function.__globals__[name]
        # Attributes are among the names, and a method's `self.eps` is not a script's `eps`.
        if not is_method or callable(value) or (name.isupper() and len(name) > 1):
            yield name, value


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*map(_names, filter(inspect.iscode, code.co_consts)))


def _is_plain(value: Any) -> bool:
    """Lists and dicts are not: they are where programs keep logs and caches."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, int | float | complex | str | bytes | np.generic | None)
