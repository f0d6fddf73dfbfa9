"""From the `problem=` keyword and its companions to each episode's objective."""

import copy
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array, Indices
from banditarium.envs.problems.named import NAMED
from banditarium.errors import SettingError
from banditarium.problem import Problem
from banditarium.ranges import Coordinates
from banditarium.tasks import Prior

if TYPE_CHECKING:
    from banditarium.envs.problems.gp_sample import GPSamples

GP_SAMPLE = "gp-sample"


class ProblemSource:
    """What is the same in every episode (bounds, costs, noise), and a way to draw the rest."""

    _origin: "Problem | GPSamples"

    def __init__(
        self,
        problem: str | Problem,
        noise: float | None,
        randomize: bool,
        dim: int | None,
        fidelity_lengthscale: float | None,
    ) -> None:
        self.randomize = checks.flag("randomize", randomize)
        self.is_cheap = not isinstance(problem, Problem)
        if self.is_cheap:
            checks.choice("problem (if not a Problem)", problem, [*NAMED, GP_SAMPLE])
        if problem != GP_SAMPLE and (dim, fidelity_lengthscale) != (None, None):
            raise SettingError(
                f"dim={dim} and fidelity_lengthscale={fidelity_lengthscale} apply only to "
                f"problem={GP_SAMPLE!r}, got problem={problem!r}"
            )
        if isinstance(problem, Problem):
            self._origin, noise_variance = problem, 0.0
        elif problem == GP_SAMPLE:
            from banditarium.envs.problems import gp_sample  # Loads SciPy, which others can spare.

            self._origin = gp_sample.GPSamples(
                2 if dim is None else dim,
                1.0 if fidelity_lengthscale is None else fidelity_lengthscale,
            )
            noise_variance = gp_sample.NOISE_VARIANCE
        else:
            self._origin, noise_variance = NAMED[problem]
        self.noise = checks.noise(math.sqrt(noise_variance) if noise is None else noise)
        self.bounds: Coordinates = self._origin.bounds
        self.fidelities: Coordinates = self._origin.fidelities
        self.cost = self._origin.cost
        self.prior, self.fidelity_kernel = None, None
        if not isinstance(self._origin, Problem):
            self.prior = Prior(self._origin.kernel, self.noise)
            self.fidelity_kernel = self._origin.fidelity_kernel

    def draw(self, rng: np.random.Generator) -> Problem:
        if not isinstance(self._origin, Problem):
            return self._origin.draw(rng)
        return scrambled(self._origin, rng) if self.randomize else self._origin


def scrambled(problem: Problem, rng: np.random.Generator) -> Problem:
    """The problem with its coordinates flipped and permuted at random.

    The scramble hides inside the function. In `to_natural` an agent could read it off.
    """
    ranges = problem.bounds.ranges
    # An integer coordinate stays in place: another axis need not offer all of its values.
    movable = np.flatnonzero([not entry.integer for entry in ranges])
    order = np.arange(len(ranges))
    order[movable] = rng.permutation(movable)
    signs = rng.choice([-1.0, 1.0], len(ranges))
    signs[[entry.integer and entry.log for entry in ranges]] = 1.0
    result = copy.copy(problem)
    result.function = partial(_call_scrambled, problem, order, signs)
    return result


def _call_scrambled(problem: Problem, order: Indices, signs: Array, x: Array, *z: Array) -> Any:
    return problem.function(problem.bounds.decode(signs * problem.bounds.encode(x)[order]), *z)
