"""From an error in a submission's process to words for its author."""

import os
import traceback
from pathlib import Path

from banditarium.errors import ActionError
from banditarium.experiments.course.failure import Failure, illegal_action

_FROM_A_NOTEBOOK = "This line works only in a notebook: remove it, or submit the .ipynb itself."


def explained(error: BaseException, folder: Path) -> Failure:
    problem = f"{type(error).__name__}: {error}"
    if isinstance(getattr(error, "reason", None), PermissionError):  # As urllib wraps it.
        error = PermissionError().with_traceback(error.__traceback__)
    match error:
        case Failure():
            problem, advice = error.problem, error.advice
        case NameError(name="get_ipython") | ModuleNotFoundError(name="google" | "google.colab"):
            advice = _FROM_A_NOTEBOOK
        case SyntaxError():
            file = Path(error.filename or "").name
            problem = f"syntax error in {file}, line {error.lineno}: {error.msg}"
            advice = f"    {(error.text or '').strip()}\nPython cannot read the file as it is."
            if (error.text or "").lstrip().startswith(("!", "%")):
                advice += f" {_FROM_A_NOTEBOOK}"
            elif "codec" in error.msg or "encoding" in error.msg:
                advice += " In your editor choose Save As, and the encoding UTF-8."
        case SystemExit():
            problem = "it called sys.exit()"
            advice = 'Remove the call, or put it under `if __name__ == "__main__":`.'
        case MemoryError():
            problem, advice = "it asked for more memory than there is", "Check the array's shape."
        case ActionError():
            failure = illegal_action(error)
            problem, advice = failure.problem, failure.advice
        case NotImplementedError():
            problem, advice = "it is not written yet", "Replace this `raise` with your code."
        case PermissionError():
            advice = (
                "A submission may read its own files and the installed packages, and write in its "
                "own folder. It can open no connection, and reach no other process."
            )
        case ModuleNotFoundError() | FileNotFoundError():
            advice = "A file is graded alone. If it needs others, submit the folder with them all."
        case _:
            advice = "Play the agent with `bt.play` to debug it."
    prefix = f"{folder}{os.sep}"  # A temporary copy, whose name would mean nothing to the student.
    frames = traceback.extract_tb(error.__traceback__)
    own = traceback.format_list([frame for frame in frames if frame.filename.startswith(prefix)])
    return Failure(problem.replace(prefix, ""), "".join([*own, advice]).replace(prefix, ""))
