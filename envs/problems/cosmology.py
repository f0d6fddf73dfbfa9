"""The likelihood of a cosmology, given supernovae, at two fidelities."""

import itertools
import math
from functools import lru_cache, partial

import numpy as np
from scipy.optimize import minimize

from banditarium.arrays import Array
from banditarium.problem import Problem
from banditarium.ranges import Range
from banditarium.search_space import SearchSpace

LIGHT_SPEED = 299_792.458  # km/s
BOUNDS = SearchSpace("bounds", [(60, 80), (0, 1), (0, 1)])
FINEST_GRID = 10**6
SEARCH_GRID = 4_000
SMALLEST_SHARE = 50 / 192


def distance_moduli(cosmology: Array, redshifts: Array, grid_size: int) -> Array:
    """5 log10(d_L / Mpc) + 25 in the Robertson-Walker metric, by the trapezoid rule."""
    hubble, matter, dark_energy = cosmology.tolist()
    curvature = 1 - matter - dark_energy

    def integrand(stretch: Array) -> Array:
        """1 / E(z), of stretch = 1 + z. In place, because the grid can be a million long."""
        result: Array = matter * stretch
        result += curvature
        result *= stretch
        result *= stretch
        result += dark_energy
        np.reciprocal(np.sqrt(result, out=result), out=result)
        return result

    step = redshifts.max() / (grid_size - 1)
    heights = integrand(np.linspace(1, 1 + redshifts.max(), grid_size))
    node = (redshifts / step).astype(np.intp)
    at_node = heights[node]
    # One running sum serves all supernovae; each adds its own last, partial step.
    comoving = step * (np.cumsum(heights, out=heights)[node] - (1 + at_node) / 2)
    comoving += (redshifts - node * step) * (at_node + integrand(1 + redshifts)) / 2
    root = math.sqrt(abs(curvature))
    if root > 0:
        comoving = (np.sinh if curvature > 0 else np.sin)(root * comoving) / root
    moduli: Array = 5 * np.log10(LIGHT_SPEED / hubble * (1 + redshifts) * comoving) + 25
    return moduli


def log_likelihood(rows: Array, cosmology: Array, fidelity: Array) -> float:
    """The mean over the first N supernovae, on a grid of G points, with fidelity = (N, G)."""
    count, grid_size = map(int, fidelity)
    redshifts, moduli, errors = rows[:count].T
    residuals = (moduli - distance_moduli(cosmology, redshifts, grid_size)) / errors
    return -float(np.mean(residuals**2 / 2 + np.log(errors * math.sqrt(2 * math.pi))))


def supernova_problem(rows: Array) -> Problem:
    return _cached_problem(np.ascontiguousarray(rows, dtype=np.float64).tobytes())


@lru_cache(maxsize=4)  # Finding the extremes takes longer than a whole run.
def _cached_problem(table: bytes) -> Problem:
    rows = _representative_order(np.frombuffer(table).reshape(-1, 3))
    count = len(rows)
    likelihood = partial(log_likelihood, rows)

    def extreme(sign: float, start: Array) -> float:
        def loss(point: Array) -> float:
            return -sign * likelihood(BOUNDS.decode(point), np.array([count, SEARCH_GRID]))

        found = minimize(loss, start, method="L-BFGS-B", bounds=[(-1, 1)] * 3, tol=1e-14)
        return likelihood(BOUNDS.decode(found.x), np.array([count, FINEST_GRID]))

    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=3)))
    worst = min(corners, key=lambda c: likelihood(BOUNDS.decode(c), np.array([count, SEARCH_GRID])))
    return Problem(
        likelihood,
        BOUNDS.ranges,
        fidelities=[
            Range(round(SMALLEST_SHARE * count), count, integer=True),
            Range(100, FINEST_GRID, log=True, integer=True),
        ],
        cost=partial(_cost, count),
        maximum=extreme(1.0, np.zeros(3)),
        minimum=extreme(-1.0, worst),
    )


def _cost(count: int, fidelity: Array) -> float:
    return float(fidelity[0] * fidelity[1] / (count * FINEST_GRID))


def _representative_order(rows: Array) -> Array:
    """Reorder so that the first N span all redshifts evenly, however the file was sorted."""
    by_redshift = rows[np.lexsort(rows.T[::-1])]
    golden_ratio = (math.sqrt(5) - 1) / 2
    return by_redshift[np.argsort(np.arange(len(rows)) * golden_ratio % 1)]
