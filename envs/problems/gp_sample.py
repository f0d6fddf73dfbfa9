"""Objectives drawn from a Gaussian process over point and fidelity."""

import copy
import math
from functools import partial

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.blas import one_thread
from banditarium.envs.problems.extremes import polished_peak, spread_best
from banditarium.envs.problems.objectives import power_cost
from banditarium.kernels import SquaredExponential
from banditarium.problem import Problem
from banditarium.search_space import SearchSpace

MAX_DIM = 20
NOISE_VARIANCE = 0.05
FEATURES = 512  # Random cosines in a draw: its covariance is then within about 5% of the kernel's.


class GPSamples:
    """Draws functions on [-1, 1]^dim with one fidelity in [0, 1], from a unit-variance SE kernel.

    `fidelity_lengthscale` is in the fidelity's own units: at 1 cheap queries say much about the
    target, at 0.01 nothing.
    """

    minimize = False

    def __init__(self, dim: int, fidelity_lengthscale: float) -> None:
        self.dim = checks.integer("dim", dim, high=MAX_DIM)
        self.lengthscale = 0.3 * math.sqrt(self.dim)
        self.kernel = SquaredExponential([self.lengthscale] * self.dim, axes=range(self.dim))
        # In the action's coordinates the fidelity spans twice as much.
        self.fidelity_kernel = SquaredExponential(
            2 * checks.positive("fidelity_lengthscale", fidelity_lengthscale), axes=[self.dim]
        )
        self.bounds = SearchSpace("bounds", [(-1, 1)] * self.dim)
        self.fidelities = SearchSpace("fidelities", [(0, 1)])
        self.cost = partial(power_cost, 0.2, 6.0, (2,))

    @one_thread
    def draw(self, rng: np.random.Generator) -> Problem:
        # A product of SE kernels is one itself, which needs half as many cosines.
        joint = SquaredExponential((self.kernel * self.fidelity_kernel).lengthscales(self.dim + 1))
        rough = joint.draw(copy.deepcopy(rng), self.dim + 1, FEATURES, np.float32)
        sample = joint.draw(rng, self.dim + 1, FEATURES)

        def gp_sample(x: Array, z: Array) -> float:
            return float(sample(np.append(x, 2 * z - 1)[None])[0])

        def at_target(sign: float, x: Array) -> tuple[float, Array]:
            value, gradient = sample.with_gradient(np.append(x, 1.0)[None])
            return sign * float(value[0]), sign * gradient[0, :-1]

        # Peaks often lie on a face of the box, so the search overshoots it and clips.
        points = rng.uniform(-1.15, 1.15, (min(500 * self.dim**2, 20_000), self.dim)).clip(-1, 1)
        targets = np.column_stack([points, np.ones(len(points))])
        values = np.concatenate([rough(part) for part in np.array_split(targets, 4 * self.dim)])

        def extreme(sign: float) -> float:
            starts = spread_best(points, sign * values, self.dim * (self.dim + 2), self.lengthscale)
            return sign * polished_peak(partial(at_target, sign), starts)

        return Problem(
            gp_sample,
            self.bounds.ranges,
            fidelities=self.fidelities.ranges,
            cost=self.cost,
            maximum=extreme(1.0),
            minimum=extreme(-1.0),
        )
