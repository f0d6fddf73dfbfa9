"""A digest of settings and code that is the same in every process, to tell stored results apart."""

import dis
import hashlib
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

_LIBRARY_FOLDERS = tuple(
    {sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()}
)
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__"}
_CLASS_BOOKKEEPING |= {"__slotnames__", "__annotations__", "_abc_impl", "__dataclass_fields__"}


def fingerprint(*objects: Any) -> str:
    """Users' functions and classes count by their bytecode and whatever that refers to.

    So editing an agent, or a helper or constant that it uses, changes the digest; editing a comment
    or the plotting code below it does not.
    """
    digest = hashlib.sha256()
    for token in _tokens(objects, {}):
        digest.update(token if isinstance(token, bytes) else token.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


@cache
def own_code() -> str:
    """The digest of our own source that decides a run's numbers."""
    import banditarium

    digest = hashlib.sha256()
    core = Path(banditarium.__file__).parent
    files = [*core.glob("*.py"), *core.glob("kernels/*.py"), *core.glob("tasks/*.py")]
    for package in (banditarium.agents, banditarium.envs, banditarium.wrappers):
        files += Path(package.__path__[0]).rglob("*.py")
    for source in sorted(file.read_bytes() for file in files):
        digest.update(source)
    return digest.hexdigest()[:16]


def _tokens(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[str | bytes]:
    if value is None or isinstance(value, str | bytes | int | float | complex | range | np.generic):
        yield repr(value)
    elif isinstance(value, tuple | list):
        yield f"[{len(value)}"
        if isinstance(value, tuple) or _is_new(value, seen):
            for item in value:
                yield from _tokens(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(fingerprint(item) for item in value)
    elif not _is_new(value, seen):
        yield f"@{seen[id(value)][0]}"
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (f"{value.dtype}{value.shape}", value.tobytes())
    else:
        yield type(value).__name__
        yield from _tokens(_parts(value), seen)


def _is_new(value: Any, seen: dict[int, tuple[int, Any]]) -> bool:
    if id(value) in seen:
        return False
    seen[id(value)] = len(seen), value  # Held, so that its id is not reused.
    return True


def _parts(value: Any) -> Any:
    """What an object is made of."""
    if isinstance(value, dict | types.MappingProxyType):
        return sorted(value.items(), key=lambda item: fingerprint(item[0]))
    if isinstance(value, types.ModuleType):
        return value.__name__, _file_digest(getattr(value, "__file__", None))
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
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _definition(value: type | types.FunctionType) -> Any:
    module = sys.modules.get(value.__module__ or "")
    file = getattr(module, "__file__", None)
    is_function = isinstance(value, types.FunctionType)
    closure = (
        [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        if is_function
        else []
    )
    if str(value.__module__).partition(".")[0] in ("banditarium", "builtins"):
        return value.__module__, value.__qualname__, closure
    if value.__module__ != "__main__" and file and file.startswith(_LIBRARY_FOLDERS):
        return value.__module__, value.__qualname__, _file_digest(file)
    if isinstance(value, type):
        members = {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
        return value.__name__, value.__bases__, members
    used = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
    return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used


def _global_names(code: types.CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, types.CodeType):
            yield from _global_names(instruction.argval)


def _file_digest(file: str | None) -> bytes:
    is_source = file is not None and file.endswith(".py") and Path(file).is_file()
    return hashlib.sha256(Path(str(file)).read_bytes()).digest() if is_source else b""
