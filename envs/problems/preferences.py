"""A duelling problem: who beats whom, and what each arm costs in regret."""

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import SettingError

MAX_ARMS = 1_000
TOLERANCE = 1e-6


def checked_preferences(preferences: ArrayLike) -> Array:
    """With 1/2 on the diagonal, where tables often have 0 or a blank."""
    table = checks.array("preferences", preferences, 2, max_size=MAX_ARMS**2, finite=False)
    if table.shape[0] != table.shape[1]:
        raise SettingError(f"preferences must be a square matrix, got the shape {table.shape}")
    checks.integer("the number of rows of preferences", len(table), high=MAX_ARMS)
    np.fill_diagonal(table, 0.5)
    for i, j in np.argwhere(~((table >= 0) & (table <= 1)))[:1]:
        raise checks.refusal(f"preferences[{i}, {j}]", float(table[i, j]), "a chance, from 0 to 1")
    for i, j in np.argwhere(np.abs(table + table.T - 1) > TOLERANCE)[:1]:
        raise SettingError(
            f"preferences[{i}, {j}] and preferences[{j}, {i}] must add up to 1, "
            f"got {table[i, j]:g} and {table[j, i]:g}"
        )
    return np.asarray(0.5 + (table - table.T) / 2)  # Or rounding could let both arms be ahead.


def bradley_terry(rng: np.random.Generator, n_arms: int) -> Array:
    """With strengths from N(0, 1), i beats j with chance 1 / (1 + exp(s_j - s_i))."""
    strengths = rng.standard_normal(n_arms)
    return np.asarray(1 / (1 + np.exp(strengths - strengths[:, None])))


def arm_regrets(preferences: Array) -> Array:
    """P(the Condorcet winner beats an arm) - 1/2. Without a winner, the gap in Copeland scores.

    A Copeland score is the share of the other arms that an arm beats.
    """
    beaten, others = (preferences > 0.5).sum(axis=1), len(preferences) - 1
    if beaten.max() == others:
        return np.asarray(preferences[beaten.argmax()] - 0.5)
    return np.asarray((beaten.max() - beaten) / others)
