"""The 24 noiseless functions of the BBOB suite (Hansen et al.), as `ioh` computes them."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace

MAX_DIM = 100  # The suite was made for up to 40.
# Instances 1 to 5 are those on which our agents' defaults are tuned, so they are never drawn.
DRAWN_INSTANCES = 6, 10_000


class BBOBInstances:
    """One function to minimise on [-5, 5]^dim. Each instance shifts and rotates it another way."""

    minimize = True

    def __init__(self, function: int, instance: int | None, dim: int) -> None:
        checks.extra("benchmarks", "ioh", "the BBOB functions")
        self._function = function
        self._instance = instance and checks.integer("the instance", instance, high=10**6)
        self._dim = checks.integer("dim", dim, 2, MAX_DIM)
        self.bounds = SearchSpace("bounds", [(-5, 5)] * self._dim)

    def draw(self, rng: np.random.Generator) -> Problem:
        key = self._function, self._instance or int(rng.integers(*DRAWN_INSTANCES)), self._dim
        minimum = _built(*key).optimum.y
        return Problem(partial(_value, key), self.bounds, minimize=True, minimum=minimum)


def _value(key: tuple[int, int, int], x: Array) -> float:
    return float(_built(*key)(x))


@lru_cache(maxsize=128)  # Kept out of the problem, which must pickle.
def _built(function: int, instance: int, dim: int) -> Any:
    import ioh

    return ioh.get_problem(function, instance=instance, dimension=dim)
