"""What a study's trials say: the search space, where each trial is, and what it is worth."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from statistics import median

from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from banditarium.wrappers.optuna.distributions import is_searchable, is_within, spanning

Space = dict[str, BaseDistribution]

CLAIM = "banditarium:point"
"""The system attribute with the agent's whole suggestion, as numbers.

Other processes see it at once, while a trial's parameters appear only as its objective asks.
"""

SETTLED = 3  # Trials in a row with one range: it was edited, and does not vary with the others.
RECENT, MOST_EDITS = 30, 2  # With more changes in so many trials, such a row is only chance.


def space_of(trials: Sequence[FrozenTrial]) -> Space:
    """Every parameter that any trial has, over its present range or all the ranges it has had."""
    space = {}
    for name in sorted(set().union(*(trial.distributions for trial in trials))):
        latest = next(history := _distributions_of(name, trials))
        space[name] = spanning(latest, list(history)) if varies(name, trials) else latest
    return {name: entry for name, entry in space.items() if is_searchable(entry)}


def varies(name: str, trials: Sequence[FrozenTrial]) -> bool:
    """Whether the parameter's range seems to depend on the others' values."""
    changes = [a != b for a, b in pairwise(islice(_distributions_of(name, trials), RECENT))]
    return any(changes[: SETTLED - 1]) or sum(changes) > MOST_EDITS


def _distributions_of(name: str, trials: Sequence[FrozenTrial]) -> Iterator[BaseDistribution]:
    """The newest first."""
    return (trial.distributions[name] for trial in reversed(trials) if name in trial.distributions)


def constraint_names(trials: Sequence[FrozenTrial]) -> list[str]:
    """Of every constraint that a trial has set."""
    return sorted({name for trial in trials for name in trial.constraints})


def given_numbers(trial: FrozenTrial, space: Space) -> dict[str, float]:
    """Of the values that the objective has got or, if they were enqueued, will get."""
    values = trial.system_attrs.get("fixed_params", {}) if is_running(trial) else {}
    numbers = {}
    for name, value in (values | trial.params).items():
        if name in space:
            numbers[name] = math.inf  # Outside the space, unless it has a number there.
            with suppress(ValueError):
                numbers[name] = space[name].to_internal_repr(value)
    return numbers


def numbers_asked_for(trial: FrozenTrial, space: Space) -> dict[str, float]:
    """Where an agent is told that the trial was.

    A coordinate that the trial ignored, or clipped to a narrower range, stays as suggested. So the
    agent learns that it makes no difference there, and does not ask for it again.
    """
    numbers = given_numbers(trial, space)
    for name, number in trial.system_attrs.get(CLAIM, {}).items():
        if name in space and is_within(space[name], number):
            own = trial.distributions.get(name)
            if name not in numbers or (own is not None and not is_within(own, number)):
                numbers[name] = number
    return numbers


def is_running(trial: FrozenTrial) -> bool:
    return trial.state == TrialState.RUNNING


def final_value(trial: FrozenTrial, trials: Sequence[FrozenTrial], sign: float) -> float:
    """The value of a finished trial, or NaN. `sign` is that of the direction that is better.

    A pruned trial's last report is moved by what complete trials gained after that step. It was
    stopped for being behind, so it never counts as better than their median.
    """
    if trial.state == TrialState.COMPLETE and trial.value is not None:
        return trial.value
    if trial.state != TrialState.PRUNED or (step := trial.last_step) is None:
        return math.nan
    finals: list[float] = []
    gains: list[float] = []
    for other in trials:
        if other.state == TrialState.COMPLETE and math.isfinite(other.values[0]):
            finals.append(other.values[0])
            gains.append(finals[-1] - other.intermediate_values.get(step, math.nan))
    value = trial.intermediate_values[step] + median(list(filter(math.isfinite, gains)) or [0.0])
    if math.isfinite(value) and finals:
        return sign * min(sign * value, sign * median(finals))
    return value
