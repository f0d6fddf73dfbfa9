"""From a part's runs to its points, and to advice on what went wrong."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.lockstep import Played, environments, play_part
from banditarium.experiments.course.parts import BasePart, Part
from banditarium.experiments.course.team import Players, Team
from banditarium.experiments.running.play import seeded_globals

NO_PROGRESS = 0.25  # Within this of the baseline, the difference may well be luck.
ENOUGH_RUNS = 8  # With fewer, a pattern across runs may be chance.
GOOD_SHARE = 0.25  # So many runs at the reference's level show that a few bad ones set the mean.


@dataclass(frozen=True, eq=False)
class Mark:
    """The result of one part. `regret` is the mean of its metric, if it has one and was played."""

    part: BasePart
    score: float
    feedback: str
    regret: float | None = None
    progress: float | None = None
    problem: str = ""

    @property
    def is_full(self) -> bool:
        return self.score >= round(self.part.points, 2)

    @classmethod
    def failed(cls, part: BasePart, failure: Failure) -> "Mark":
        where = f" near step {failure.step}" if failure.step else ""
        feedback = f"Stopped{where}: {failure.problem}\n{failure.advice}"
        return cls(part, 0.0, feedback, problem=failure.problem)


class Judge(Protocol):
    """Marks one part of every submission, on one seed.

    Attributes:
        seconds_on_demand: Spent on the reference while judging. No later submission needs them.
    """

    seconds_on_demand: float

    @property
    def part(self) -> BasePart: ...

    def judge(self, players: Players) -> Mark: ...


class ProgressScale:
    """From the baseline's mean (0) to the reference's (1), on the graded instances."""

    seconds_on_demand = 0.0

    def __init__(self, part: Part, seed: int) -> None:
        self.part, self._seed, self.is_maximised = part, seed, part.is_maximised()
        self._envs: dict[int, list[Any]] = {}
        self._sign = -1 if self.is_maximised else 1  # Times a value, it gives a loss.
        baseline, reference = (self._play(text) for text in (part.baseline, part.reference))
        scored = baseline[np.isfinite(baseline)]
        self._worst = float(scored[np.argmax(self._sign * scored)]) if scored.size else 0.0
        self.baseline = float(self._finite(baseline).mean())
        self.reference = float(self._finite(reference).mean())
        if not self._sign * self.reference < self._sign * self.baseline:
            raise SettingError(
                f"{part.name}: the reference must have {'more' if self.is_maximised else 'less'} "
                f"{part.metric} than the baseline, got {self.reference:.3g} and "
                f"{self.baseline:.3g}; change one, play more runs, or set higher_is_better"
            )

    def judge(self, players: Players) -> Mark:
        return self.mark(self._played(players))

    def mark(self, played: Played) -> Mark:
        part = self.part
        mean = float(self._finite(played.values).mean())
        progress = self._progress(mean)
        credit = np.interp(progress, [part.no_marks_at, part.full_marks_at], [0, 1])
        past, better = ("above", "more") if self.is_maximised else ("below", "less")
        lines = [
            f"Mean {part.metric.removeprefix('mean_').replace('_', ' ')} over {part.runs} runs: "
            f"{mean:.3g} (reference {self.reference:.3g}, baseline {self.baseline:.3g}).",
            f"Marks start {past} {self._value_at(part.no_marks_at):.3g}, "
            f"and are full at {self._value_at(part.full_marks_at):.3g} or {better}.",
        ]
        if credit < 1:
            lines += [self._diagnosis(played, progress), part.hint.strip()]
        score = round(float(credit) * part.points, 2)
        return Mark(part, score, "\n".join(filter(None, lines)), mean, progress)

    def _played(self, players: Players) -> Played:
        """Each thread keeps its environments: making them anew could take longer than the runs."""
        if (thread := threading.get_ident()) not in self._envs:
            self._envs[thread] = environments(self.part)
        return play_part(self.part, self._seed, players, self._envs[thread])

    def _play(self, agent: str) -> Array:
        try:
            with seeded_globals(0):
                team = Team(partial(self.part.make_agent, agent))
                return self._played(team).values
        except Exception as error:
            raise SettingError(f"{self.part.name}: {agent} failed: {error}") from error

    def _diagnosis(self, played: Played, progress: float) -> str:
        if unscored := np.count_nonzero(~np.isfinite(played.values)):
            return (
                f"In {unscored} runs no evaluation counted, so each is scored as the baseline's "
                "worst. Only a finished evaluation at the target fidelity counts."
            )
        if not self.part.metric.endswith(("regret", "reward")):
            return ""  # What follows is about earning, which this metric may not measure.
        last, shows_patterns = played.last_actions, self.part.runs >= ENOUGH_RUNS
        if shows_patterns and last.count(last[0]) == len(last):
            return (
                "Every run ended on the same action, though the best one differs from run to run. "
                "It has to be learned from the rewards; check too how ties are broken."
            )
        if progress < -NO_PROGRESS:
            return (
                "That is worse than the baseline. Rewards are maximised, so look for a flipped "
                "sign, or for a rule that repeats its first choice for ever."
            )
        if progress < NO_PROGRESS:
            return (
                "That is about the baseline's level. Check that `update` stores what was seen, "
                "and that `act` uses it to prefer high values."
            )
        losses = self._sign * played.values
        matching = np.count_nonzero(losses <= self._sign * self.reference)
        if shows_patterns and matching >= GOOD_SHARE * self.part.runs:
            return (
                f"{matching} runs beat the reference's mean, but the worst has "
                f"{played.values[losses.argmax()]:.3g}. The agent sometimes settles on a poor "
                "choice: it explores too little."
            )
        return "It learns, but slowly in most runs: it may explore too much, or in the wrong place."

    def _finite(self, values: Array) -> Array:
        """Simple regret is infinite in a run without a query that counts."""
        return np.where(np.isfinite(values), values, self._worst)

    def _progress(self, value: float) -> float:
        return (self.baseline - value) / (self.baseline - self.reference)

    def _value_at(self, progress: float) -> float:
        return self.baseline - progress * (self.baseline - self.reference)
