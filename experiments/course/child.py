"""The inside of a submission's process: it loads the student's file and answers the grader.

Requests come as pickles from the grader, which is trusted. Replies go back as lines of JSON.
"""

import builtins
import importlib.util
import json
import os
import pickle
import random
import sys
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from banditarium import pools
from banditarium.agent import Agent
from banditarium.experiments.course.actions import as_json
from banditarium.experiments.course.confinement import Confinement
from banditarium.experiments.course.explaining import explained
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.team import Team

_BUILT_INS, _HANDOUT_RULES = "banditarium.agents.", "banditarium.experiments.course.handout_rules"


class LoadedSubmission:
    """Each public method is a request that the grader can make."""

    folder = Path()

    def __init__(self, grader: int) -> None:
        self._grader = grader

    def confine(self, confinement: Confinement | None, folder: Path) -> list[str]:
        """The first request. Landlock would not hold a thread that had started before it."""
        if confinement is None:
            pools.exit_with(self._grader)
            return []
        return confinement.apply(folder)

    def load(self, file: Path, built_in_agents: bool, built_in_gp: bool) -> None:
        self.folder = file.parent
        os.chdir(file.parent)
        sys.path.insert(0, str(file.parent))
        sys.argv = [file.name]
        builtins.input = _refuse_input
        _forbid_built_ins(Agent, (_HANDOUT_RULES, *[_BUILT_INS] * (not built_in_agents)))
        if not built_in_gp:
            from banditarium.agents.gp import GaussianProcess, Posterior

            _forbid_built_ins(GaussianProcess, (_BUILT_INS,))
            _forbid_built_ins(Posterior, (_BUILT_INS,))
        _seed_globals()
        spec: Any = importlib.util.spec_from_file_location(file.stem, file)
        self._module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)

    def choose(self, name: str) -> None:
        kind = getattr(self._module, name, None)
        if not (isinstance(kind, type) and issubclass(kind, Agent)):
            raise Failure(
                f"there is no agent named {name}",
                f"Define `class {name}(bt.Agent)` at the top level of your file.",
            )
        _seed_globals()
        self._team = Team(kind)

    def ask_team(self, method: str, *arguments: Any) -> Any:
        return getattr(self._team, method)(*arguments)


def serve(grader: int) -> None:
    """Talk over what were standard input and output, which the student's code must not reach."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    submission, printed = LoadedSubmission(grader), sys.stdout
    reply: Any = None  # The first says that the process is ready.
    while True:
        replies.write(json.dumps(reply, default=as_json).encode() + b"\n")
        replies.flush()
        if not requests.peek(1):
            return
        method, arguments = pickle.load(requests)
        try:
            reply = getattr(submission, method)(*arguments)
        except BaseException as error:
            failure = explained(error, submission.folder)
            reply = {"problem": failure.problem, "advice": failure.advice}
        if not printed.closed:
            printed.flush()


def _refuse_input(prompt: object = "") -> NoReturn:
    raise Failure("it called input()", "Nobody types during grading: read `self.task` instead.")


def _forbid_built_ins(base: Any, modules: tuple[str, ...]) -> None:
    """Refusing to create the objects catches an alias, a subclass and a helper inside alike."""

    def create(kind: type, /, *arguments: Any, **keywords: Any) -> Any:
        for parent in kind.__mro__:
            if parent.__module__.startswith(modules):
                raise Failure(
                    f"it uses the built-in {parent.__name__}",
                    "This assignment asks you to write that yourself.",
                )
        return object.__new__(kind)

    base.__new__ = staticmethod(create)


def _seed_globals() -> None:
    """An agent that ignores `self.rng` still gets the same grade each time."""
    np.random.seed(0)  # noqa: NPY002
    random.seed(0)
