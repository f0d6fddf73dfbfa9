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


def is_library_file(file: str | None) -> bool:
    """Anything but Python source outside the installed packages."""
    return not (file and file.endswith(".py")) or file.startswith(_LIBRARY_FOLDERS)


def is_users(module: ModuleType) -> bool:
    attributes = getattr(module, "__dict__", {})  # A lazy module would load on a plain getattr.
    return not is_ours(attributes.get("__name__", "")) and not is_library_file(
        attributes.get("__file__")
    )


def pack(objects: list[Any]) -> list[bytes]:
    """Pickles that hold the user's code as it is in memory.

    A worker that imported it afresh would miss what the program has changed, and see later edits.
    """
    modules = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and is_users(module) and module.__name__ == name
        if name not in cloudpickle.list_registry_pickle_by_value()
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return list(map(cloudpickle.dumps, objects))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
