"""Why a submission could not be played, in words for its author."""

MAX_PROBLEM = 300  # Characters: a cell of the class's table.
MAX_ADVICE = 2_000  # About ten frames of a traceback, the innermost.


class Failure(Exception):
    """Costs the submission a part's points, and never stops the grader.

    Attributes:
        problem: One line, for the class's table.
        advice: What to do about it, with the student's own traceback if there is one.
        step: Where in the runs it happened; 0 before the first.
    """

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(problem)
        self.problem = printable(" ".join(problem.split())[:MAX_PROBLEM])
        self.advice = printable(advice[-MAX_ADVICE:])
        self.step = 0


def illegal_action(error: Exception) -> Failure:
    return Failure(
        f"illegal action: {error}",
        "`act` must return a member of `self.task.action_space`: an arm's index, from 0 to "
        "n_arms - 1, or on a box an array within [-1, 1], which `self.task.action(point)` makes.",
    )


def printable(text: str) -> str:
    """Students' text reaches the instructor's terminal, which would obey control characters."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)
