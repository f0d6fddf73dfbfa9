"""Finding the highest score near one point, however small and slanted its surroundings are."""

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.climbing import climb, inside
from banditarium.agents.gp.local_model import FEW_AXES
from banditarium.arrays import Array, Point
from banditarium.search_space import SearchSpace

BANDS, CANDIDATES_PER_BAND = 4, 10
STEPS, STEPS_ON_FEW_AXES = 2, 4  # More find higher scores, but no better points.
REACH = 2.0  # Of the distance within which the data determine a slope.
_RADII = np.geomspace(0.02, 1.0, BANDS * CANDIDATES_PER_BAND)
_BAND_STARTS = np.arange(BANDS) * CANDIDATES_PER_BAND


def maximise_nearby(
    acquisition: Acquisition,
    points: Array,
    strides: Array,
    radius: float,
    bounds: SearchSpace,
    rng: np.random.Generator,
) -> tuple[Point, float]:
    """The best point found, and its score. One climber starts from each band of distances.

    Args:
        points: The data, in order of distance from the first, around which the search is.
        strides: Rows at right angles, each one lengthscale long, that span the moves allowed.
        radius: The longest move allowed.
    """
    size = len(strides)
    offset = points[min(size + 2, len(points) - 1)] - points[0]
    reach = REACH * np.linalg.norm(strides @ offset / np.vecdot(strides, strides))
    radii = _RADII * (min(reach, 2.0) or 0.1)
    moves = rng.standard_normal((len(radii), size)) * (radii / size**0.5)[:, None]
    moves = moves @ strides
    moves *= min(1.0, radius / np.sqrt(np.vecdot(moves, moves).max()))
    candidates = inside(points[0] + moves)
    starts = acquisition(candidates).reshape(BANDS, -1).argmax(axis=1) + _BAND_STARTS
    metric = strides.T @ strides
    steps = STEPS if size > FEW_AXES else STEPS_ON_FEW_AXES
    summits, heights = climb(acquisition, candidates[starts], metric, steps, radii[starts] / 2)
    moves = summits - points[0]
    lengths = np.sqrt(np.vecdot(moves, moves))
    if lengths.max() > radius:
        summits = points[0] + moves * (radius / np.maximum(lengths, radius))[:, None]
        heights = acquisition(summits)
    if bounds.rounds:
        summits = bounds.snap(np.concatenate([summits, candidates]))
        heights = acquisition(summits)
    return summits[heights.argmax()], float(heights.max())
