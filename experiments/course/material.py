"""The instructor's own Python files, and keeping what is in them from students."""

import importlib.util
import io
import re
import sys
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium as gym

from banditarium import checks
from banditarium.agent import Agent
from banditarium.errors import SettingError
from banditarium.problem import Problem

_LOCATION = re.compile(r"(.+\.py):(\w+)")
_PRIVATE = (gym.Env, Agent, Problem)


def is_location(value: object) -> bool:
    return isinstance(value, str) and _LOCATION.fullmatch(value) is not None


class Material:
    """Finds `file.py:name`, from the rubric's folder. Each file is run once.

    Its modules stay out of `sys.modules`, so two rubrics may each have a `solution.py`, and what a
    task needs of them is pickled by value, for a process that cannot import them.
    """

    def __init__(self, folder: Path = Path()) -> None:
        self.folder = folder.resolve()
        self._named: dict[Path, ModuleType] = {}
        self._modules: dict[str, ModuleType] = {}
        self._found: dict[str, Any] = {}

    def find(self, location: str) -> Any:
        if location not in self._found:
            match = _LOCATION.fullmatch(location)
            if not match or Path(match[1]).is_absolute():
                raise checks.refusal(
                    "it", location, "like 'file.py:Name', from the rubric's folder"
                )
            module = self._module((self.folder / match[1]).resolve())
            if match[2] not in vars(module):
                raise SettingError(f"{match[1]} defines no {match[2]}")
            self._found[location] = vars(module)[match[2]]
        return self._found[location]

    def files(self) -> set[Path]:
        """Those that were named, and the neighbours that they import, even inside a function."""
        files = set()
        for file in self._named:
            finder = ModuleFinder([str(file.parent)])
            finder.run_script(str(file))
            files |= {vars(module)["__file__"] for module in finder.modules.values()}
        return set(map(Path, files - {None}))

    def _module(self, file: Path) -> ModuleType:
        if not file.is_file():
            raise SettingError(
                f"there is no file {file}. If it is the instructor's own, only they can grade "
                "with this rubric"
            )
        for module in self._modules.values():
            if module.__file__ == str(file):
                self._named[file] = module
        if file not in self._named:
            self._named[file] = self._run(file)
        return self._named[file]

    def _run(self, file: Path) -> ModuleType:
        folder, before = str(file.parent), dict(sys.modules)
        # A file that is named like a library must not take its place.
        name = f"<{file.stem}>" if file.stem in before else file.stem
        spec: Any = importlib.util.spec_from_file_location(name, file)
        module = importlib.util.module_from_spec(spec)
        sys.modules.update(self._modules | {name: module})
        sys.path.insert(0, folder)
        try:
            spec.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            raise SettingError(f"{file.name} failed: {type(error).__name__}: {error}") from error
        finally:
            sys.path.remove(folder)
            if folder not in sys.path:
                sys.path.append(folder)  # For imports inside functions.
            for key in sys.modules.keys() - before.keys():
                origin = getattr(sys.modules[key], "__dict__", {}).get("__file__") or ""
                own = Path(folder, key.partition(".")[0])
                is_own = origin == f"{own}.py" or Path(origin).is_relative_to(own)
                if is_own or key == name or key in self._modules:
                    self._modules[key] = sys.modules.pop(key)
        return module


def check_shareable(message: Any, objective: Any) -> None:
    """A task goes to the student's process, with its cost function and all that this refers to."""
    _Inspector(objective).dump(message)


class _Inspector(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, objective: Any) -> None:
        super().__init__(io.BytesIO())
        self._objective = objective

    def reducer_override(self, value: Any) -> Any:
        kind = value if isinstance(value, type) else type(value)
        is_whole_file = kind is ModuleType and value.__name__ not in sys.modules
        if value is self._objective or issubclass(kind, _PRIVATE) or is_whole_file:
            raise SettingError(
                f"the task refers to {getattr(value, '__name__', kind.__name__)}, which would so "
                "reach the students' process. Its cost function and encoding must stand alone"
            )
        return super().reducer_override(value)
