"""A digest of settings and code that is the same in every process, to tell stored results apart."""

import dis
import hashlib
import importlib.util
import sys
import types
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from banditarium.user_code import _LIBRARY_FOLDERS, is_ours
from banditarium.user_code import _is_users as is_users

# What Python keeps in a class or a module for itself.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "_abc_impl", "__dataclass_fields__", "__builtins__", "__cached__"),
    *("__file__", "__loader__", "__path__", "__spec__", "__warningregistry__"),
}
_PLAIN = (type(None), str, bytes, int, float, complex, range, np.generic)

Seen: TypeAlias = dict[int, tuple[int, Any]]


def is_library_file(file: str) -> bool:
    return not file.endswith(".py") or file.startswith(_LIBRARY_FOLDERS)


def fingerprint(*objects: Any) -> str:
    """Users' functions and classes count by their bytecode and whatever that refers to.

    So editing an agent, or a helper or constant that it uses, changes the digest; editing a comment
    or the plotting code below it does not.
    """
    return _digest(objects, {})


@cache
def own_code() -> str:
    """The digest of our version, and of the source that decides a run's numbers."""
    import banditarium

    core, here = Path(banditarium.__file__).parent, Path(__file__).parent
    files = [*core.glob("*.py"), *core.glob("kernels/*.py"), *core.glob("tasks/*.py")]
    files += [here.parent / "running" / name for name in ("play.py", "recording.py")]
    for package in (banditarium.agents, banditarium.envs, banditarium.wrappers):
        files += Path(package.__path__[0]).rglob("*.py")
    return fingerprint(version("banditarium"), sorted(_file_digest(str(file)) for file in files))


def _digest(value: Any, seen: Seen) -> str:
    digest = hashlib.sha256()
    for token in _tokens(value, seen):
        digest.update(token if isinstance(token, bytes) else token.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _sort_key(value: Any, seen: Seen) -> str:
    """For members of sets and keys of dicts, whose order can differ between processes."""
    return repr(value) if isinstance(value, _PLAIN) else _digest(value, dict(seen))


def _tokens(value: Any, seen: Seen) -> Iterator[str | bytes]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, tuple | list):
        yield f"[{len(value)}"
        if isinstance(value, tuple) or _is_new(value, seen):
            for item in value:
                yield from _tokens(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(_sort_key(item, seen) for item in value)
    elif not _is_new(value, seen):
        yield f"@{seen[id(value)][0]}"
    elif isinstance(value, dict | types.MappingProxyType):
        yield from _tokens(sorted(value.items(), key=lambda item: _sort_key(item[0], seen)), seen)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    else:
        yield type(value).__name__
        yield from _tokens(_parts(value), seen)


def _is_new(value: Any, seen: Seen) -> bool:
    if id(value) in seen:
        return False
    seen[id(value)] = len(seen), value  # Held, so that its id is not reused.
    return True


def _parts(value: Any) -> Any:
    """What an object is made of."""
    if isinstance(value, types.ModuleType):
        if is_users(value):
            return _members(value)
        return value.__name__, _file_digest(vars(value).get("__file__"))
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, type | types.FunctionType):
        return _definition(value)
    if isinstance(value, classmethod | staticmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget, value.fset
    if value is np.random.mtrand._rand:  # Frozen SciPy distributions hold the global generator.
        return None
    if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
        return value.detach().cpu().numpy()  # A pickled tensor holds its memory address.
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Locks, files and the like carry no setting.
        return None
    if isinstance(reduced, str):  # Pickled by name, as a cached function is.
        return reduced, getattr(value, "__wrapped__", None)
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _members(value: Any) -> dict[str, Any]:
    return {name: member for name, member in vars(value).items() if name not in _BOOKKEEPING}


def _definition(value: type | types.FunctionType) -> Any:
    cells = () if isinstance(value, type) else value.__closure__ or ()
    closure = [cell.cell_contents for cell in cells]
    home = str(value.__module__)
    file = getattr(sys.modules.get(home), "__file__", None)
    if is_ours(home) or home == "builtins":
        return home, value.__qualname__, closure
    if home != "__main__" and file and is_library_file(file):
        return home, value.__qualname__, _file_digest(file)
    if isinstance(value, type):
        return value.__name__, value.__bases__, _members(value)
    used = dict(_references(value.__code__, value.__globals__))
    return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used


def _references(code: types.CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The globals that the code reads, and the source of the user's modules that it imports."""
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield name, namespace.get(name)
        elif instruction.opname == "IMPORT_NAME" and name and not is_ours(name):
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec and spec.origin and not is_library_file(spec.origin):
                source = Path(spec.origin)
                files = source.parent.rglob("*.py") if source.stem == "__init__" else [source]
                yield f"import {name}", sorted(_file_digest(str(file)) for file in files)
        elif isinstance(name, types.CodeType):
            yield from _references(name, namespace)


def _file_digest(file: str | None) -> bytes:
    is_source = file is not None and file.endswith(".py") and Path(file).is_file()
    return hashlib.sha256(Path(str(file)).read_bytes()).digest() if is_source else b""
