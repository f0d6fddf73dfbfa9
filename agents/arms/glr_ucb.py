"""KL-UCB for arms that change abruptly."""

import math
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.kl_ucb import KLUCB
from banditarium.arrays import Action, Indices, Observation

TEST_EVERY = 5
SPLITS_PER_OCTAVE = 4
MAX_SPLITS = 2 * 10**8


class GLRUCB(KLUCB):
    """KL-UCB that forgets everything when it detects a change (GLR-klUCB; Besson et al., 2022).

    With an arm's n rewards split after the first s, it restarts if, for some s,
    s KL(mean of the first, mean) + (n - s) KL(mean of the rest, mean) > ln(3 n^1.5 / delta).

    It tests at every fifth reward. The splits are multiples of 5: all of the last 40 rewards', and
    4 more for each doubling of the distance back. So a test costs O(log T), where all would cost n.

    Args:
        delta: The chance of a false alarm; by default 1 / sqrt(T).
        exploration: The share of rounds in which it pulls the arms in turn, to see changes in those
            that it has given up. By default sqrt(ln T / T).

    Attributes:
        restarts: How many there have been.
    """

    batched = True

    def __init__(self, delta: float | None = None, *, exploration: float | None = None) -> None:
        super().__init__()
        self.delta = None if delta is None else checks.positive("delta", delta, 1)
        self.exploration = exploration
        if exploration is not None:
            self.exploration = checks.number("exploration", exploration, 0, 1)

    def setup(self) -> None:
        super().setup()
        horizon = self.task.horizon or 1
        self._delta = self.delta or horizon**-0.5
        share = self.exploration
        share = math.sqrt(math.log(horizon) / horizon) if share is None else share
        self._cycle = math.floor(self.task.n_arms / max(share, 1e-12))
        # Slot (j, i) keeps the latest split that is (2 i + 1) 2^j tests, modulo its period.
        octaves = 2 ** np.arange((horizon // TEST_EVERY + 1).bit_length())
        self._phases = np.outer(octaves, 2 * np.arange(SPLITS_PER_OCTAVE) + 1).ravel()
        self._masks = (2 * SPLITS_PER_OCTAVE * octaves - 1).repeat(SPLITS_PER_OCTAVE)
        checks.integer("arms * splits", self.counts.size * len(self._masks), high=MAX_SPLITS)
        self._first_means = np.zeros((self.counts.size, len(self._masks)))
        self.restarts = np.zeros(self.task.runs, np.int64)

    def act(self, obs: Observation) -> Action:
        turn = self._cycle - 1 - self.t % self._cycle
        return turn + 0 * self._offsets if turn < self.task.n_arms else super().act(obs)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        super().learn(cell, reward, count, mean)
        is_due = count % TEST_EVERY == 0
        if self.task.runs or is_due:
            cells = np.extract(is_due, cell)
            if len(changed := cells[self._has_changed(cells)]):
                self._restart(changed % self._stride)

    def _has_changed(self, cells: Indices) -> Any:
        n, mean = self.counts.ravel()[cells, None], self.means.ravel()[cells, None]
        tests_ago = (n.astype(np.intp) // TEST_EVERY - self._phases) & self._masks
        self._first_means[cells] = first = np.where(tests_ago, self._first_means[cells], mean)
        # A split at either end, as in a slot that is not filled yet, gives no evidence.
        s = np.maximum(n - TEST_EVERY * tests_ago, 0)
        rest = mean + (mean - first) * s / np.maximum(n - s, 1)
        evidence = self._divergence.evidence(s, first, n - s, rest).max(axis=1)
        return evidence > np.log(3 * n[:, 0] ** 1.5 / self._delta)

    def _restart(self, runs: Indices) -> None:
        for table in (self.counts, self.means, self._pulls):
            table.reshape(len(table), -1)[:, runs] = 0
        self._began_at.ravel()[runs] = self.t
        self.restarts.ravel()[runs] += 1
        self._refresh_at = 0.0
