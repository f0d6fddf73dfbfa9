"""Schedules for beta_t, which multiplies the variance in a confidence bound."""

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

from banditarium import checks
from banditarium.tasks import Task

Beta: TypeAlias = float | Literal["practical", "wide", "theory"] | Callable[[int], float]

FAILURE_PROBABILITY = 0.1
GRID_PER_AXIS = 100  # The theory's |X| on a box.


def checked_beta(beta: Beta) -> Beta:
    if isinstance(beta, str):
        checks.choice("beta (if not a number or a function)", beta, ["practical", "wide", "theory"])
    elif not callable(beta):
        checks.number("beta", beta, low=0)
    return beta


def beta_at(beta: Beta, t: int, task: Task) -> float:
    """The named schedules are:

    practical: 0.2 d log(2t + 1)
    wide:      0.5 d log(2t + 1), and at least 6
    theory:    2 log(|X| t^2 pi^2 / (6 delta))
    """
    if beta == "practical":
        return 0.2 * task.dim * math.log(2 * t + 1)
    if beta == "wide":
        return max(0.5 * task.dim * math.log(2 * t + 1), 6.0)
    if beta == "theory":
        log_size = math.log(task.n_arms) if task.n_arms else task.dim * math.log(GRID_PER_AXIS)
        return 2 * (log_size + math.log((t * math.pi) ** 2 / (6 * FAILURE_PROBABILITY)))
    return checks.number(f"beta({t})", beta(t), low=0) if callable(beta) else float(beta)
