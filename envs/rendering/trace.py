"""The part of an episode that pictures show."""

from collections import Counter, deque
from typing import Any, NamedTuple

import numpy as np

from banditarium.arrays import Action, Array, Info, Observation

RECENT_STEPS = 2_000


class Record(NamedTuple):
    number: int
    action: Action
    obs: Observation
    reward: float
    info: Info


class Trace:
    """The latest steps, and totals for each arm over all of them.

    Attributes:
        records: They start with the reset, as number 0, until it is pushed out.
    """

    def __init__(self, obs: Observation, info: Info, has_arms: bool) -> None:
        self.records = deque([Record(0, None, obs, 0.0, info)], maxlen=RECENT_STEPS)
        self.pulls: Counter[int] = Counter()
        self.earned: dict[int, float] = {}
        self._has_arms = has_arms

    def add(self, action: Action, obs: Observation, reward: float, info: Info) -> None:
        action = np.array(action).tolist() if self._has_arms else np.array(action, float, ndmin=1)
        self.records.append(Record(self.last.number + 1, action, obs, reward, info))
        for arm, earned in zip(self.last_arms, (reward, 1 - reward), strict=False):
            self.pulls[arm] += 1
            self.earned[arm] = self.earned.get(arm, 0.0) + earned

    @property
    def last_arms(self) -> list[int]:
        """The last step's arm, or the two of a duel, in which the second earns the rest of 1."""
        return np.ravel(self.last.action).tolist() if self._has_arms and self.last.number else []

    @property
    def last(self) -> Record:
        return self.records[-1]

    @property
    def steps(self) -> list[Record]:
        return [record for record in self.records if record.number]

    def column(self, key: str) -> Any:
        """One entry of `info`, step by step."""
        return np.array([record.info[key] for record in self.steps])

    @property
    def numbers(self) -> Array:
        return np.array([record.number for record in self.steps], dtype=np.float64)
