"""Marks for the method: does a submission follow the reference's rule on scripted histories?"""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from banditarium import seeding
from banditarium.arrays import Action
from banditarium.errors import SettingError
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.histories import History, brief, script
from banditarium.experiments.course.lockstep import runs_at_once
from banditarium.experiments.course.parts import MethodPart
from banditarium.experiments.course.scoring import Mark
from banditarium.experiments.course.tallies import Tally, pooled_chance, region_name, regions
from banditarium.experiments.course.team import Players, Team
from banditarium.experiments.running.play import seeded_globals

TIE_TRIES = 30  # A reference that tosses a coin agrees with itself so often once in 500 million.
SAME_POINT = 1e-4  # Far over the rounding of a float32 action.
FALSE_ALARM = 1e-6  # The chance that a right random rule is marked wrong.
CLEAR = 1e-4  # Once the rules are known to differ, the evidence that one history needs to show it.
FIRST_LOOK = 10  # So few samples already expose most slips.


@dataclass(frozen=True, eq=False)
class Difference:
    history: History
    length: int
    what: str


class RuleCheck(ABC):
    """All of a part's points, or none. Several threads may share it."""

    def __init__(self, part: MethodPart, seed: int, is_secret: bool) -> None:
        self.part, self._is_secret = part, is_secret
        self._known: dict[tuple[History, range], list[list[Action]]] = {}
        self._lock, self.seconds_on_demand = threading.Lock(), 0.0
        try:
            with seeded_globals(0):
                self.histories = [script(part, seed, number) for number in range(part.histories)]
        except Exception as error:
            raise self._reference_failed(error) from error
        self.questions = sum(len(history.steps) + 1 for history in self.histories)
        if 2 * self._settled() < self.questions:
            raise SettingError(
                f"{part.name}: the reference leaves most choices open, so wrong work would get "
                'full marks. If it draws its actions at random, write rule = "random"'
            )
        self.seconds_on_demand = 0.0

    def judge(self, players: Players) -> Mark:
        part, difference = self.part, self._difference(players)
        if difference is None:
            return Mark(part, part.points, f"It follows the rule in all {self.questions} states.")
        if self._is_secret:
            lines = ["It departs from the rule. Only a public or practice seed shows where."]
        else:
            lines = [
                f"It departs from the rule, at the earliest in round {difference.length + 1}:",
                difference.history.told(difference.length),
                difference.what,
            ]
        lines += [
            part.hint.strip(),
            "Check too that `update` learns from the action that it is given.",
        ]
        return Mark(part, 0.0, "\n".join(filter(None, lines)))

    @abstractmethod
    def _settled(self) -> int:
        """In how many states the reference says what is right."""

    @abstractmethod
    def _difference(self, players: Players) -> Difference | None:
        """After the shortest history that shows one."""

    def _expected(self, history: History, runs: range) -> list[list[Action]]:
        """The reference's actions in each state. A class needs them only once."""
        with self._lock:
            if (history, runs) not in self._known:
                team = Team(partial(self.part.make_agent, self.part.reference), may_pass=True)
                first = seeding.derive(history.seed, "reference")  # Far from a submission's.
                own = range(first + runs.start, first + runs.stop)
                started = time.perf_counter()
                try:
                    with seeded_globals(own.start):
                        self._known[history, runs] = list(_answers(team, [history] * len(own), own))
                except Exception as error:
                    raise self._reference_failed(error) from error
                self.seconds_on_demand += time.perf_counter() - started
            return self._known[history, runs]

    def _reference_failed(self, error: Exception) -> SettingError:
        return SettingError(f"{self.part.name}: {self.part.reference} failed: {error}")


class ChoiceCheck(RuleCheck):
    """The same action, in every state where the reference is sure of its own."""

    @cached_property
    def _choices(self) -> dict[History, list[Action]]:
        """None where two tries show that it is not."""
        tries = {history: self._expected(history, range(2)) for history in self.histories}
        return {h: [a[0] if _agree(a) else None for a in states] for h, states in tries.items()}

    def _settled(self) -> int:
        return sum(choice is not None for choice in chain.from_iterable(self._choices.values()))

    def _difference(self, players: Players) -> Difference | None:
        at_once = runs_at_once(self.histories[0].task)
        batches = [self.histories[i : i + at_once] for i in range(0, len(self.histories), at_once)]
        found = filter(None, (self._earliest(players, batch) for batch in batches))
        return min(found, key=lambda difference: difference.length, default=None)

    def _earliest(self, players: Players, histories: list[History]) -> Difference | None:
        for length, actions in enumerate(_answers(players, histories, range(len(histories)))):
            going = [history for history in histories if length <= len(history.steps)]
            for history, action in zip(going, actions, strict=True):
                right = self._choices[history][length]
                if right is None or (isinstance(right, int) and action == right):
                    continue
                if _agree([right, action]):
                    continue
                if _agree(self._expected(history, range(TIE_TRIES))[length]):
                    what = f"The rule then plays {brief(right)}; yours played {brief(action)}."
                    return Difference(history, length, what)
        return None


class DrawCheck(RuleCheck):
    """The same distribution of actions. Each sample is a new agent, with a seed of its own."""

    def _settled(self) -> int:
        firsts = [self._expected(h, self._blocks(h)[0]) for h in self.histories]
        return sum(map(_is_given, chain.from_iterable(firsts)))

    def _difference(self, players: Players) -> Difference | None:
        samples = [_Sample(history) for history in self.histories]
        looks, differs = len(self._blocks(self.histories[0])), False
        for look in range(looks):
            blocks = {history: self._blocks(history)[look] for history in self.histories}
            theirs = _answers_by_history(players, blocks)
            for sample in samples:
                history = sample.history
                sample.extend(theirs[history], self._expected(history, blocks[history]))
            draws = [state for sample in samples for state in sample.draws()]
            states = draws + [state for sample in samples for state in sample.repeats()]
            lone = len(states) * min(state.tally.chance() for state in states)
            pooled = pooled_chance([state.tally for state in draws])
            lasting = pooled_chance([sample.overall() for sample in samples if sample.settled()])
            differs |= 3 * looks * min(lone, pooled, lasting) < FALSE_ALARM
            if differs and self._is_secret:  # More samples would only improve the feedback.
                break
        if not differs:
            return None
        state = min(states, key=lambda state: (max(state.tally.chance(), CLEAR), state.length))
        return Difference(state.history, state.length, state.told())

    def _blocks(self, history: History) -> list[range]:
        """The seeds of its agents. No other history has them, so the samples are independent."""
        count = self.part.sample_count
        first = self.histories.index(history) * count
        at_once = runs_at_once(history.task)
        ends = [first + min(FIRST_LOOK, at_once)]
        while (done := ends[-1] - first) < count:
            ends.append(first + min(2 * done, done + at_once, count))
        return list(map(range, [first, *ends], ends))


@dataclass(frozen=True, eq=False)
class _State:
    history: History
    length: int
    tally: Tally
    deed: Callable[[Any], str]

    def told(self) -> str:
        counts = self.tally.counts
        worst = np.argmax((counts[0] - counts[1]) ** 2 / counts.sum(axis=0))
        (theirs, ours), tries = counts[:, worst], counts[0].sum()
        return (
            f"The rule then {self.deed(self.tally.kinds[worst])} in {ours} of {tries} tries; "
            f"yours did so in {theirs}."
        )


class _Sample:
    """What the submission and the reference did along one history."""

    def __init__(self, history: History) -> None:
        self.history, self._space = history, history.task.action_space
        self._numbers: dict[tuple[int, ...], int] = {}
        # (2, states, agents): the number of each action's region, or -1 where none is asked for.
        self._played = np.empty((2, len(history.steps) + 1, 0), np.intp)

    def extend(self, theirs: list[list[Action]], ours: list[list[Action]]) -> None:
        block = [[self._numbered(actions) for actions in side] for side in (theirs, ours)]
        self._played = np.concatenate([self._played, block], axis=2)

    def draws(self) -> Iterator[_State]:
        names = list(self._numbers)

        def deed(number: int) -> str:
            return f"played {region_name(np.array(names[number]), self._space)}"

        for length in self.settled():
            yield _State(self.history, length, Tally.of(*self._played[:, length]), deed)

    def overall(self) -> Tally:
        """A small bias that lasts shows best in all the states together."""
        return Tally.of(*self._played[:, self.settled()].reshape(2, -1))

    def repeats(self) -> Iterator[_State]:
        """A draw that is kept for several steps looks right in each of them alone."""

        def deed(is_same: bool) -> str:
            return f"{'kept to' if is_same else 'moved away from'} its own last choice"

        settled = self.settled()
        for length in (length for length in settled if length - 1 in settled):
            is_same = self._played[:, length] == self._played[:, length - 1]
            yield _State(self.history, length, Tally.of(*is_same), deed)

    def settled(self) -> list[int]:
        return [int(length) for length in np.flatnonzero(self._played[1].min(axis=1) >= 0)]

    def _numbered(self, actions: list[Action]) -> list[int]:
        if not _is_given(actions):
            return [-1] * len(actions)
        numbers, rows = self._numbers, regions(actions, self._space).tolist()
        return [numbers.setdefault(tuple(row), len(numbers)) for row in rows]


def rule_check(part: MethodPart, seed: int, is_secret: bool) -> RuleCheck:
    return (DrawCheck if part.rule == "random" else ChoiceCheck)(part, seed, is_secret)


def _answers(
    players: Players, histories: list[History], runs: Sequence[int]
) -> Iterator[list[Action]]:
    """In each state, the action of every agent whose history is that long.

    A step is sent only after the answer before it, since it may hold the reference's.
    """
    scripts, length = [history.pickles for history in histories], 0
    try:
        yield players.begin_histories(runs, [h.task for h in histories], [s[0] for s in scripts])
        for length in range(1, max(map(len, scripts))):
            steps = [s[length] if length < len(s) else None for s in scripts if length <= len(s)]
            yield players.show(steps)
    except Failure as failure:
        failure.step = length + 1
        raise


def _answers_by_history(
    players: Players, blocks: dict[History, range]
) -> dict[History, list[list[Action]]]:
    """Equal blocks of agents, as many at once as may be: messages cost more than steps."""
    histories = list(blocks)
    size = len(blocks[histories[0]])
    at_once = runs_at_once(histories[0].task) // size
    answers: dict[History, list[list[Action]]] = {history: [] for history in histories}
    for start in range(0, len(histories), at_once):
        batch = histories[start : start + at_once]
        shown, runs = zip(*((h, run) for h in batch for run in blocks[h]), strict=True)
        for length, actions in enumerate(_answers(players, list(shown), runs)):
            for place, history in enumerate(h for h in batch if length <= len(h.steps)):
                answers[history].append(actions[place * size : (place + 1) * size])
    return answers


def _is_given(actions: list[Action]) -> bool:
    return all(action is not None for action in actions)


def _agree(actions: list[Action]) -> bool:
    if not _is_given(actions):
        return False
    return bool(np.ptp(np.array(actions, np.float64), axis=0).max() <= SAME_POINT)
