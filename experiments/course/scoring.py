"""From a part's runs to its points, and to advice on what went wrong."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from banditarium.arrays import Array
from banditarium.errors import SettingError
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.lockstep import Played, Team, play_part
from banditarium.experiments.course.rubric import Part
from banditarium.experiments.running.parsing import parse_agent

NO_PROGRESS = 0.25  # Within this of the baseline, the difference may well be luck.
ENOUGH_RUNS = 8  # With fewer, a pattern across runs may be chance.
GOOD_SHARE = 0.25  # So many runs at the reference's level show that a few bad ones set the mean.


@dataclass(frozen=True, eq=False)
class Mark:
    """The result of one part. `regret` and `progress` are None if it could not be played."""

    part: Part
    score: float
    feedback: str
    regret: float | None = None
    progress: float | None = None
    problem: str = ""

    @classmethod
    def failed(cls, part: Part, failure: Failure) -> "Mark":
        where = f" near step {failure.step}" if failure.step else ""
        feedback = f"Stopped{where}: {failure.problem}\n{failure.advice}"
        return cls(part, 0.0, feedback, problem=failure.problem)


class ProgressScale:
    """From the baseline's mean regret (0) to the reference's (1), on the graded instances."""

    def __init__(self, part: Part, seed: int) -> None:
        self.part = part
        baseline, reference = (
            play_part(part, seed, Team(partial(parse_agent, agent))).regrets
            for agent in (part.baseline, part.reference)
        )
        self._worst = float(baseline[np.isfinite(baseline)].max(initial=0))
        self.baseline = float(self._finite(baseline).mean())
        self.reference = float(self._finite(reference).mean())
        if not self.reference < self.baseline:
            raise SettingError(
                f"{part.name}: the reference must have less {part.metric} than the baseline, got "
                f"{self.reference:.3g} and {self.baseline:.3g}; change one, or play more runs"
            )

    def mark(self, played: Played) -> Mark:
        part = self.part
        regret = float(self._finite(played.regrets).mean())
        progress = self._progress(regret)
        credit = np.interp(progress, [part.no_marks_at, part.full_marks_at], [0, 1])
        lines = [
            f"Mean {part.metric.replace('_', ' ')} over {part.runs} runs: {regret:.3g} "
            f"(reference {self.reference:.3g}, baseline {self.baseline:.3g}).",
            f"Marks start below {self._regret_at(part.no_marks_at):.3g}, "
            f"and are full at {self._regret_at(part.full_marks_at):.3g} or less.",
        ]
        if credit < 1:
            lines += [self._diagnosis(played, progress), part.hint.strip()]
        score = round(float(credit) * part.points, 2)
        return Mark(part, score, "\n".join(filter(None, lines)), regret, progress)

    def _diagnosis(self, played: Played, progress: float) -> str:
        if unscored := np.count_nonzero(~np.isfinite(played.regrets)):
            return (
                f"In {unscored} runs no evaluation counted, so each is scored as the baseline's "
                "worst. Only a finished evaluation at the target fidelity counts."
            )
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
        matching = np.count_nonzero(played.regrets <= self.reference)
        if shows_patterns and matching >= GOOD_SHARE * self.part.runs:
            return (
                f"{matching} runs beat the reference's mean, but the worst has "
                f"{played.regrets.max():.3g}. The agent sometimes settles on a poor choice: "
                "it explores too little."
            )
        return "It learns, but slowly in most runs: it may explore too much, or in the wrong place."

    def _finite(self, regrets: Array) -> Array:
        """Simple regret is infinite in a run without a query that counts."""
        return np.where(np.isfinite(regrets), regrets, self._worst)

    def _progress(self, regret: float) -> float:
        return (self.baseline - regret) / (self.baseline - self.reference)

    def _regret_at(self, progress: float) -> float:
        return self.baseline - progress * (self.baseline - self.reference)
