"""What the environments that search a `Problem` share."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import MultiBinary

from banditarium import spaces
from banditarium.arrays import LARGEST_VALUE, Action, Array, Info, Observation, Point
from banditarium.envs.base import BanditEnv, Step
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.problems.source import ProblemSource, Scramble
from banditarium.envs.scoreboard import Outcome, Scoreboard, breaks_any, shown
from banditarium.problem import Measured
from banditarium.tasks import Encoding, Evaluation, Feedback, Task
from banditarium.tasks.encoding import no_step_error
from banditarium.tasks.records import NO_CONSTRAINTS, NO_FIDELITY


class ObjectiveEnv(BanditEnv):
    """Attributes, from the first reset on:

    problem: This episode's.
    scoreboard: Its record so far.
    """

    def __init__(
        self, source: ProblemSource, instance_seed: int | None, render_mode: str | None
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.source = source

    def step(self, action: Action) -> Step:
        result = super().step(action)
        if result[2]:
            self.scoreboard.check_ending()
        return result

    def resume(self, earlier: EvaluationLog) -> tuple[Observation, Info, bool]:
        """Straight after `reset`: take these evaluations for the start of the episode.

        Returns what `reset` does, and whether they have used up the budget.
        """
        columns = (
            earlier.values,
            earlier.constraints,
            earlier.at_target,
            earlier.costs / self.task.cost(),
        )
        rows = zip(earlier.xs, *(column.tolist() for column in columns), strict=True)
        for x, value, constraints, at_target, share in rows:
            self.scoreboard.record(x, value, tuple(constraints), at_target, share)
        self._running = not self._count_earlier(earlier)
        return *self._opening(), not self._running

    def locate(self, point: Point) -> Array:
        """Where the function is evaluated for an agent's point, in the search space's numbers."""
        return self.source.bounds.decode(point if self._scramble is None else self._scramble(point))

    def recommendation_regret(self, action: Action) -> float | None:
        if not self.source.is_cheap or self.scoreboard.ceiling is None:
            return None
        value, constraints = self.problem.measure(self.locate(self.task.query(action).point))
        counts = abs(value) <= LARGEST_VALUE and not breaks_any(constraints)
        return self.scoreboard.regret(self.scoreboard.sign * value) if counts else math.inf

    @abstractmethod
    def _count_earlier(self, earlier: EvaluationLog) -> bool:
        """Charge these evaluations to the budget, and say whether it is used up."""

    @abstractmethod
    def _opening(self) -> tuple[Observation, Info]:
        """The observation and info before the first step."""

    def _set_search_task(self, **parts: Any) -> None:
        source = self.source
        feedback = Feedback(negated=source.minimize, constraints=source.constraints)
        is_scrambled = source.randomize and source.prior is None  # A GP sample is new anyway.
        self._set_task(
            Task(
                bounds=source.bounds,
                feedback=feedback,
                prior=source.prior,
                is_scrambled=is_scrambled,
                metric="simple_regret",
                **parts,
            )
        )

    def _draw_problem(self, instance_rng: np.random.Generator) -> None:
        self.problem = self.source.draw(instance_rng)
        is_scrambled = self.task.is_scrambled
        self._scramble = Scramble(self.problem.bounds, instance_rng) if is_scrambled else None
        self.scoreboard = Scoreboard(
            self.problem, self.source.noise, self._noise_rng, self.source.replicate
        )

    def _measure(self, x: Array, **columns: Any) -> Measured:
        """An exception goes into the run's log as a failure, or a resumed run would repeat it."""
        problem, z = self.problem, columns.get("z")
        try:
            return problem.measure(x, z)
        except Exception as error:
            if (log := self.scoreboard.log) is not None:
                log.add(x, math.nan, (math.nan,) * problem.constraints, columns)
            fidelity = "" if z is None else f" and {problem.fidelities.natural(z)}"
            with suppress(AttributeError):  # An exception can be frozen.
                error.add_note(f"The objective was given {problem.bounds.natural(x)}{fidelity}.")
            raise

    def _centre(self) -> Array:
        """What `info["x"]` holds before the first query, so that it has one shape throughout."""
        return self.source.bounds.decode(np.zeros(self.task.dim))

    def _no_outcome(self) -> Outcome:
        return Outcome(0.0, 0.0, False, (0.0,) * self.task.n_constraints)

    def _result_fields(self) -> dict[str, Any]:
        """The spaces of what `observe` gives."""
        fields: dict[str, Any] = {"value": spaces.numbers(), "failed": MultiBinary(1)}
        if part := self.source.constraints:
            fields["constraints"] = spaces.numbers(part.count)
        return fields

    def _describe(self, x: Array, outcome: Outcome) -> Info:
        return {
            "x": shown(self.source.bounds, x),
            "true_value": self.scoreboard.own(outcome.true_value),
            "failed": outcome.failed,
        }


@dataclass(frozen=True, eq=False)
class OneValueEncoding(Encoding):
    """Each step's result is in the observation. `countdown` is a field that starts at 1."""

    countdown: str

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        if next_obs[self.countdown][0] == 1:
            raise no_step_error()
        point, fidelity = self.query(task, action)
        value, failed = float(next_obs["value"][0]), bool(next_obs["failed"][0])
        fidelity = NO_FIDELITY if fidelity is None else fidelity
        constraints = np.array(next_obs["constraints"]) if task.n_constraints else NO_CONSTRAINTS
        return [Evaluation(point, value, fidelity, failed, constraints)]


def observe(outcome: Outcome) -> Observation:
    """The fields that both sequential families show."""
    obs = {"value": np.array([outcome.value]), "failed": np.array([outcome.failed], dtype=np.int8)}
    if outcome.constraints:
        obs["constraints"] = np.array(outcome.constraints)
    return obs
