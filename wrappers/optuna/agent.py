"""An Optuna sampler as an agent."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.trial import Trial, TrialState

from banditarium import checks
from banditarium.arrays import Action, Point
from banditarium.errors import SettingError
from banditarium.labels import brief
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query, Task
from banditarium.wrappers.optuna.distributions import nearest_value, to_distribution

SAME_POINT = 1e-5  # Well above what a trip through float32 actions and wrappers moves a coordinate.


class OptunaAgent(SearchAgent):
    """Play what an Optuna sampler suggests, at the target fidelity.

    The sampler sees the problem's own names and ranges. A choice is its index to it, unless
    it is among unordered texts.
    Constraints reach it through `Trial.set_constraint`.

    Args:
        sampler: A sampler's class, or a function that makes one. Each run calls it with `seed=`.
        options: More keywords for that call, such as `multivariate=True`.

    Attributes:
        study: Of the present run, with the function's own sign. Set by `reset`.
    """

    needs = "a search space, and no opponent"

    def __init__(self, sampler: Callable[..., BaseSampler], **options: Any) -> None:
        if not callable(sampler):
            wanted = "a class such as optuna.samplers.TPESampler, so that each run can seed its own"
            raise checks.refusal("sampler", sampler, wanted)
        if "seed" in options:
            raise SettingError("each run seeds its own sampler: pass seed= to play or compare")
        self.sampler, self.options = sampler, options
        self._new_sampler(0)  # Checks the keywords.

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and task.bounds is not None

    def setup(self) -> None:
        assert self.task.bounds is not None
        self._bounds = bounds = self.task.bounds
        self._space = dict(zip(bounds.labels, map(to_distribution, bounds), strict=True))
        self._sign = -1.0 if self.task.feedback.negated else 1.0
        self.study = _quiet_study(self._new_sampler(int(self.rng.integers(2**31))), self._sign)
        self._asked: list[tuple[Point, Trial]] = []

    def suggest(self, pending: Sequence[Query]) -> Query:
        self._give_up_all_but([query.point for query in pending])
        trial = self.study.ask(self._space)  # The study knows of its own running trials.
        self._asked.append((point := self._point_of(trial.params), trial))
        return Query(point)

    def observe(self, result: Evaluation) -> None:
        if result.is_at_target:  # A cheaper fidelity is another function.
            self.note_feasibility(result)
            self._tell(result)
        if not self.task.delayed:
            self._give_up_all_but([])

    def _tell(self, result: Evaluation) -> None:
        has_failed = result.failed or not math.isfinite(result.value)
        state = TrialState.FAIL if has_failed else TrialState.COMPLETE
        value = None if has_failed else self._sign * result.value
        constraints = {f"constraint{i}": float(c) for i, c in enumerate(result.constraints)}
        if has_failed:
            constraints = {}
        for index, (point, trial) in enumerate(self._asked):
            if abs(point - result.point).max() < SAME_POINT:
                del self._asked[index]
                for name, constraint in constraints.items():
                    trial.set_constraint(name, constraint)
                self.study.tell(trial, value, state)
                return
        parts = zip(self._space.items(), self._bounds.decode(np.asarray(result.point)), strict=True)
        params = {name: nearest_value(entry, number) for (name, entry), number in parts}
        self.study.add_trial(
            optuna.create_trial(
                state=state,
                value=value,
                params=params,
                distributions=self._space,
                constraints=constraints,
            )
        )

    def recommend(self) -> Action | None:
        """The feasible point with the best observed value, as Optuna's `best_params`."""
        if self.task.n_constraints:
            return self.best_feasible([], [])
        if not self.study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
            return None
        return self.task.action(self._point_of(self.study.best_params))

    def __repr__(self) -> str:
        options = "".join(f", {name}={brief(value)}" for name, value in self.options.items())
        return f"OptunaAgent({brief(self.sampler)}{options})"

    def _give_up_all_but(self, running: list[Point]) -> None:
        """A suggestion that was never played would stay running, and mislead the sampler."""
        asked, self._asked = self._asked, []
        points = np.reshape(running, (len(running), self.task.dim))
        for point, trial in asked:
            if (abs(points - point).max(axis=1) < SAME_POINT).any():
                self._asked.append((point, trial))
            else:
                self.study.tell(trial, state=TrialState.FAIL)

    def _new_sampler(self, seed: int) -> BaseSampler:
        sampler = self.sampler(seed=seed, **self.options)
        if not isinstance(sampler, BaseSampler):
            raise checks.refusal("what sampler(seed=) returns", sampler, "an Optuna sampler")
        return sampler

    def _point_of(self, params: dict[str, Any]) -> Point:
        numbers = [entry.to_internal_repr(params[name]) for name, entry in self._space.items()]
        for (name, entry), number in zip(self._space.items(), numbers, strict=True):
            if not math.isclose(
                entry.to_internal_repr(nearest_value(entry, number)), number, abs_tol=1e-12
            ):
                raise SettingError(
                    f"the sampler gave {name}={params[name]!r}, outside {entry}. It must give a "
                    "choice's index, such as 0, 1 or 2 for [16, 32, 64]"
                )
        return self._bounds.encode(np.array(numbers, float))


def _quiet_study(sampler: BaseSampler, sign: float) -> optuna.Study:
    """Optuna would announce the study of every run."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        study = optuna.create_study(
            sampler=sampler, direction="minimize" if sign < 0 else "maximize"
        )
    finally:
        optuna.logging.set_verbosity(verbosity)
    # A sampler that has used up its grid calls this, which raises outside `study.optimize`.
    study.stop = _play_on  # type: ignore[method-assign]
    return study


def _play_on() -> None:
    """The environment says when a run ends."""
