"""Actions of any space, checked, and as the plain numbers and lists that JSON can carry."""

import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from banditarium import spaces
from banditarium.arrays import Action
from banditarium.errors import ActionError


def action_checker(space: Space[Any]) -> Callable[[Any], Action]:
    """From an agent's action, or its JSON, to one that the environment can take."""
    if isinstance(space, Discrete) and space.start == 0:
        return partial(spaces.checked_arm, n_arms=int(space.n))
    if isinstance(space, Box) and space == spaces.box_actions(space.low.size):
        return partial(spaces.checked_point, size=space.low.size)
    return partial(_member, space)


def as_json(value: Any) -> Any:
    """For `json.dumps`, of what it does not know."""
    return np.asarray(value).tolist()


def _member(space: Space[Any], action: Any) -> Action:
    try:
        member = action
        if space.shape:
            member = np.array(action, ndmin=1).astype(space.dtype, casting="same_kind")
        if member in space:
            return member
    except (TypeError, ValueError, OverflowError):
        pass
    raise ActionError(f"action {reprlib.repr(action)} is not in {space}")
