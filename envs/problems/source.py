"""From the `problem=` keyword and its companions to each episode's objective."""

import math
from typing import TYPE_CHECKING

import numpy as np

from banditarium import checks
from banditarium.arrays import Point
from banditarium.envs.problems.named import NAMED
from banditarium.errors import ObjectiveError, SettingError
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace
from banditarium.tasks import Fidelity, Prior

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
        if problem != GP_SAMPLE:
            reason = f"unless problem={GP_SAMPLE!r}"
            checks.unused(reason, dim=dim, fidelity_lengthscale=fidelity_lengthscale)
        self._given = problem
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
        self.bounds: SearchSpace = self._origin.bounds
        self.minimize, self.prior = False, None
        if isinstance(self._origin, Problem):
            self.minimize = self._origin.minimize
        else:
            self.prior = Prior(self._origin.kernel, self.noise)

    def draw(self, rng: np.random.Generator) -> Problem:
        return self._origin if isinstance(self._origin, Problem) else self._origin.draw(rng)

    def fidelity(self) -> Fidelity:
        """The task's part, without a budget. A bad cost function fails here, before any query."""
        origin = self._origin
        if origin.cost is None:
            raise checks.refusal("problem", self._given, "one that has fidelities")
        kernel = None if isinstance(origin, Problem) else origin.fidelity_kernel
        part, size = Fidelity(origin.fidelities, origin.cost, kernel=kernel), len(origin.fidelities)
        try:
            for level in (-1.0, 0.0):
                for probe in [np.full(size, level), *np.where(np.eye(size), level, 1.0)]:
                    part.cost(probe)
        except ObjectiveError as error:
            raise SettingError(str(error)) from None
        return part


class Scramble:
    """Flips and permutes coordinates. In the task's `to_natural`, an agent could read it off."""

    def __init__(self, bounds: SearchSpace, rng: np.random.Generator) -> None:
        self._bounds = bounds
        # A discrete coordinate stays in place: another axis need not offer all of its values.
        movable = np.flatnonzero(~bounds.is_discrete)
        self._order = np.arange(len(bounds))
        self._order[movable] = rng.permutation(movable)
        self._signs = rng.choice([-1.0, 1.0], len(bounds))
        self._signs[[bool(entry.spacing) and entry.log for entry in bounds.ranges]] = 1.0

    def __call__(self, point: Point) -> Point:
        scrambled: Point = self._signs * self._bounds.snap(point)[self._order]
        return scrambled
