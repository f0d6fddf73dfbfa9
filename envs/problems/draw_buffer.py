"""Draws from a frozen SciPy distribution, fetched in bulk."""

from typing import Any

import numpy as np

from banditarium.arrays import Array

LARGEST_REFILL = 4096


class DrawBuffer:
    """One call of SciPy's `rvs` costs as much as thousands of draws, so many are drawn at once."""

    def __init__(self, distribution: Any, rng: np.random.Generator) -> None:
        self._distribution, self._rng = distribution, rng
        self._draws: Array = np.empty(0)
        self._used = 0

    def one(self) -> float:
        return float(self.many(1)[0])

    def many(self, count: int) -> Array:
        if self._used + count > len(self._draws):
            size = max(count, min(64 + 4 * len(self._draws), LARGEST_REFILL))
            draws = self._distribution.rvs(size=size, random_state=self._rng)
            self._draws = np.asarray(draws, float)
            self._used = 0
        self._used += count
        return self._draws[self._used - count : self._used]
