"""Telling the user's own modules from libraries, and sending them to other processes."""

import site
import sys
import sysconfig
from types import ModuleType
from typing import Any

import cloudpickle

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "banditarium"


def _is_users(module: ModuleType) -> bool:
    """Python source outside the installed packages."""
    attributes = getattr(module, "__dict__", {})  # A lazy module would load on a plain getattr.
    name, file = attributes.get("__name__", ""), attributes.get("__file__") or ""
    return file.endswith(".py") and not file.startswith(_LIBRARY_FOLDERS) and not is_ours(name)


def is_users_code(code: Any) -> bool:
    """Whether a function or class is from the user's own modules, a script or a notebook."""
    module = sys.modules.get(code.__module__)
    return module is None or code.__module__ == "__main__" or _is_users(module)


def pack(objects: list[Any]) -> list[bytes]:
    """Pickles that hold the user's code as it is in memory.

    A worker that imported it afresh would miss what the program has changed, and see later edits.
    """
    modules = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and _is_users(module) and module.__name__ == name
        if name not in cloudpickle.list_registry_pickle_by_value()
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return list(map(cloudpickle.dumps, objects))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
