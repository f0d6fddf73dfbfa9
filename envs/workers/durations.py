"""How long a simulated job takes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.envs.problems.draw_buffer import DrawBuffer
from banditarium.errors import ObjectiveError
from banditarium.problem import as_number
from banditarium.search_space import SearchSpace

# Each has mean 1.
NAMED: dict[str, Callable[[np.random.Generator], float]] = {
    "constant": lambda rng: 1.0,
    "uniform": lambda rng: 2 * (1 - rng.random()),
    "half-normal": lambda rng: math.sqrt(math.pi / 2) * abs(rng.standard_normal()),
    "exponential": lambda rng: rng.standard_exponential(),
    "pareto": lambda rng: 2 / 3 * (1 + rng.pareto(3)),
}


class Durations:
    """A name, a frozen SciPy distribution, or a function of the point as the objective gets it."""

    def __init__(self, durations: Any, bounds: SearchSpace) -> None:
        self._rule, self._bounds = durations, bounds
        self._is_distribution = not isinstance(durations, str) and (
            not callable(durations) or hasattr(durations, "rvs")
        )
        if isinstance(durations, str):
            checks.choice("durations", durations, NAMED)
        elif self._is_distribution:
            try:
                shortest, _ = durations.support()[0], durations.rvs
            except (AttributeError, TypeError):
                wanted = "a name, a frozen SciPy distribution or a function of the point"
                raise checks.refusal("durations", durations, wanted) from None
            if not shortest >= 0:
                raise checks.refusal("the shortest of durations", float(shortest), "at least 0")

    def begin(self, rng: np.random.Generator) -> None:
        self._rng, self._buffer = rng, DrawBuffer(self._rule, rng)

    def __call__(self, x: Array) -> float:
        if isinstance(self._rule, str):
            return NAMED[self._rule](self._rng)
        if self._is_distribution:
            return self._buffer.one()
        duration = as_number("durations", self._bounds.call(self._rule, x))
        if not duration > 0:
            raise ObjectiveError(
                f"durations must be positive, got {duration} at x={self._bounds.natural(x)}"
            )
        return duration
