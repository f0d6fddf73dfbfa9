"""From the `problem=` keyword and its companions to each episode's objective."""

import math
import re
from typing import TYPE_CHECKING

import numpy as np

from banditarium import checks
from banditarium.arrays import Point, read_only
from banditarium.envs.problems.bbob import BBOBInstances
from banditarium.envs.problems.named import NAMED
from banditarium.envs.problems.suites import BBOB, LIMITED_TABLES, TABLES
from banditarium.envs.problems.tuning_tables import TuningTable
from banditarium.errors import ObjectiveError, SettingError
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace
from banditarium.tasks import Constraints, Fidelity, Prior

if TYPE_CHECKING:
    from banditarium.envs.problems.gp_sample import GPSamples
    from banditarium.envs.problems.safe_sample import SafeSamples

GP_SAMPLE, SAFE_SAMPLE = "gp-sample", "safe-gp-sample"
DEFAULT_DIM = 2


class ProblemSource:
    """What is the same in every episode (bounds, costs, noise), and a way to draw the rest.

    Attributes:
        is_cheap: Whether the function may be called for pictures and for regret.
        table: The recorded results behind the problem, if there are any.
        replicate: Gives an observed value in the place of Gaussian noise.
        constraints: The task's part.
    """

    _origin: "Problem | GPSamples | SafeSamples | BBOBInstances"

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
        self.prior: Prior | None = None
        self.table: TuningTable | None = None
        self._given, self._fidelity_kernel = problem, None
        name, usual_variance = problem if isinstance(problem, str) else "", 0.0
        bbob = re.fullmatch(r"(bbob-f\d+)(?:-i([1-9]\d*))?", name)
        if name != GP_SAMPLE:
            checks.unused(
                f"unless problem={GP_SAMPLE!r}", fidelity_lengthscale=fidelity_lengthscale
            )
            if not bbob and name != SAFE_SAMPLE:
                checks.unused("on a problem of a fixed dimension", dim=dim)
        dim = DEFAULT_DIM if dim is None else dim
        if isinstance(problem, Problem):
            self._origin = problem
        elif name in NAMED:
            self._origin, usual_variance = NAMED[name]
        elif name in TABLES or name in LIMITED_TABLES:
            self.table = TuningTable(name)
            self._origin = self.table.problem()
        elif bbob and bbob[1] in BBOB:
            self._origin = BBOBInstances(BBOB[bbob[1]], int(bbob[2]) if bbob[2] else None, dim)
        elif name == GP_SAMPLE:
            from banditarium.envs.problems import gp_sample  # Loads SciPy, which others can spare.

            length = 1.0 if fidelity_lengthscale is None else fidelity_lengthscale
            self._origin = samples = gp_sample.GPSamples(dim, length)
            self._fidelity_kernel, usual_variance = (
                samples.fidelity_kernel,
                gp_sample.NOISE_VARIANCE,
            )
        elif name == SAFE_SAMPLE:
            from banditarium.envs.problems import safe_sample

            self._origin = pairs = safe_sample.SafeSamples(dim)
            usual_variance = safe_sample.NOISE_VARIANCE
        else:
            known = ", ".join(map(repr, [*NAMED, GP_SAMPLE, SAFE_SAMPLE, *TABLES, *LIMITED_TABLES]))
            raise checks.refusal(
                "problem", problem, f"a Problem, {known}, or 'bbob-f1' to 'bbob-f24'"
            )
        self.noise = checks.noise(math.sqrt(usual_variance) if noise is None else noise)
        self.replicate = self.table.one_seed if self.table and noise is None else None
        self.bounds, self.minimize = self._origin.bounds, self._origin.minimize
        if name == GP_SAMPLE:
            self.prior = Prior(samples.kernel, self.noise)
        self.constraints = self._constraints()
        if name == SAFE_SAMPLE:
            self.prior, self.constraints = Prior(pairs.kernel, self.noise), pairs.constraints

    def draw(self, rng: np.random.Generator) -> Problem:
        return self._origin if isinstance(self._origin, Problem) else self._origin.draw(rng)

    def fidelity(self) -> Fidelity:
        """The task's part, without a budget. A bad cost function fails here, before any query."""
        origin = self._origin
        if isinstance(origin, BBOBInstances) or origin.cost is None:
            raise checks.refusal("problem", self._given, "one that has fidelities")
        part, size = (
            Fidelity(origin.fidelities, origin.cost, kernel=self._fidelity_kernel),
            len(origin.fidelities),
        )
        try:
            for level in (-1.0, 0.0):
                for probe in [np.full(size, level), *np.where(np.eye(size), level, 1.0)]:
                    part.cost(probe)
        except ObjectiveError as error:
            raise SettingError(str(error)) from None
        return part

    def _constraints(self) -> Constraints | None:
        origin = self._origin
        if not isinstance(origin, Problem) or not origin.constraints:
            return None
        if origin.safe_point is None:
            return Constraints(origin.constraints)
        if self.randomize:
            raise SettingError("randomize=True would hide the safe_point: leave out one of them")
        return Constraints(origin.constraints, read_only(self.bounds.encode(origin.safe_point)))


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
