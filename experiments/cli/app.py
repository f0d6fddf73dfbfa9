"""The commands, and how their errors reach the user."""

import io
import os
import sys

import gymnasium as gym
import typer

from banditarium.errors import BanditariumError
from banditarium.experiments.cli import comparisons, course

app = typer.Typer(
    help="Bandit environments and agents: compare them, report on them, and grade them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(comparisons.demo)
app.command("list")(comparisons.list_all)
app.command()(comparisons.run)
app.command()(comparisons.report)
app.command()(comparisons.reproduce)
app.command()(course.assignment)
app.command()(course.grade)
app.command()(course.check)


def main() -> None:
    """Errors are one line on standard error. BANDITARIUM_DEBUG=1 shows the traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name must not crash a narrow console.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(prog_name="banditarium", standalone_mode=False))
    except Exception as error:
        if os.environ.get("BANDITARIUM_DEBUG"):
            raise
        if hasattr(error, "format_message"):  # A usage error, or the help that stands in for one.
            message = error.format_message()
            print(message if len(sys.argv) == 1 else f"error: {message}", file=sys.stderr)
            sys.exit(2)
        is_ours = isinstance(error, BanditariumError | gym.error.Error)
        message = str(error) if is_ours else f"{type(error).__name__}: {error}"
        sys.exit(f"error: {' '.join(message.split())}")
