"""Spaces in the forms that both Gymnasium and Stable-Baselines3 accept, and fast action checks."""

import math
import operator
import reprlib

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from banditarium.arrays import LARGEST_VALUE, Action, Array
from banditarium.errors import ActionError

RESOLUTION = 1e-7  # Actions are float32, so they cannot tell nearer coordinates apart.


def box_actions(size: int) -> Box:
    return Box(-1, 1, (size,), np.float32)


def numbers(size: int = 1, low: float = -LARGEST_VALUE, high: float = LARGEST_VALUE) -> Box:
    """An observation field. Infinite bounds warn, and the float64 maximum breaks `sample()`."""
    return Box(low, high, (size,), np.float64)


def fraction() -> Box:
    return numbers(1, 0, 1)


def checked_arm(action: Action, n_arms: int) -> int:
    """The arm's index, from an integer, a NumPy integer or a 0-d integer array."""
    try:
        arm = operator.index(action)
    except TypeError:
        arm = -1
    if not 0 <= arm < n_arms:
        raise ActionError(f"action {reprlib.repr(action)} is not in Discrete({n_arms})")
    return arm


def checked_pair(action: Action, n_arms: int) -> tuple[int, int]:
    """Two arms' indices, from a list, a tuple or an array of integers."""
    try:
        first, second = action if isinstance(action, list | tuple) else action.tolist()
        return checked_arm(first, n_arms), checked_arm(second, n_arms)
    except (ActionError, AttributeError, TypeError, ValueError):
        space = f"MultiDiscrete([{n_arms}, {n_arms}])"
        raise ActionError(f"action {reprlib.repr(action)} is not in {space}") from None


def checked_point(action: Action, size: int) -> Array:
    """The action as a fresh float64 vector."""
    try:
        point = np.array(action, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        point = np.empty(0)
    if point.shape != (size,) or not np.maximum.reduce(np.abs(point)) <= 1:
        raise ActionError(f"action {action!r} is not in Box(-1, 1, ({size},))")
    return point


def clipped(name: str, coordinates: ArrayLike, size: int) -> Array:
    """A flat copy within [-1, 1]."""
    flat: Array = np.asarray(coordinates, dtype=np.float64).reshape(-1)
    flat = np.minimum(np.maximum(flat, -1.0), 1.0)
    if flat.size != size or math.isnan(flat.dot(flat)):  # The quickest way to find a NaN.
        raise ActionError(f"a {name} must be {size} numbers, got {coordinates!r}")
    return flat
