"""Gradient ascent within [-1, 1]^d, from many starts at once."""

import numpy as np

from banditarium.agents.gp.acquisition import Acquisition
from banditarium.arrays import Array


def climb(
    acquisition: Acquisition, starts: Array, metric: Array, steps: int, first_step: Array | float
) -> tuple[Array, Array]:
    """The summits and their heights, by projected ascent with Barzilai-Borwein step sizes.

    Args:
        metric: The squared lengthscales, as a (d, d) matrix. They make the hills about round.
        first_step: In lengthscales.
    """
    points = starts.copy()
    heights, slopes = acquisition.with_gradient(points)
    rates = first_step / np.sqrt(np.abs(np.vecdot(slopes @ metric, slopes)) + 1e-200)

    def step() -> Array:
        # A slope into a wall would bend a slanted step the wrong way.
        is_free = points * np.sign(slopes) < 1
        return inside(points + (slopes * is_free) @ metric * (rates[:, None] * is_free))

    for _ in range(steps - 1):
        trials = step()
        trial_heights, trial_slopes = acquisition.with_gradient(trials)
        moves, better = trials - points, trial_heights > heights
        flattening = 1 - np.vecdot(moves, trial_slopes) / (np.vecdot(moves, slopes) + 1e-100)
        # The secant's step, but at most three times the last, or half of one that failed.
        rates /= np.maximum(flattening, np.where(better, 1 / 3, 2.0))
        np.copyto(points, trials, where=better[:, None])
        np.copyto(slopes, trial_slopes, where=better[:, None])
        np.maximum(heights, trial_heights, out=heights)
    trials = step()
    trial_heights = acquisition(trials)  # The last step needs no gradient.
    np.copyto(points, trials, where=(trial_heights > heights)[:, None])
    return points, np.maximum(heights, trial_heights)


def inside(points: Array) -> Array:
    """Clips in place."""
    return np.minimum(np.maximum(points, -1.0, out=points), 1.0, out=points)
