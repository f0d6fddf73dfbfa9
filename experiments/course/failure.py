"""Why a submission could not be played, in words for its author."""

MAX_TEXT = 2_000


class Failure(Exception):
    """Costs the submission a part's points, and never stops the grader.

    Attributes:
        problem: One line, for the class's table.
        advice: What to do about it, with the student's own traceback if there is one.
        step: Where in the runs it happened; 0 before the first.
    """

    def __init__(self, problem: str, advice: str) -> None:
        super().__init__(problem)
        self.problem = printable(" ".join(problem.split())[:300])
        self.advice = printable(advice[-MAX_TEXT:])
        self.step = 0


def printable(text: str) -> str:
    """Students' text reaches the instructor's terminal, which would obey control characters."""
    return "".join(c if c.isprintable() or c in "\n\t" else "?" for c in text)
