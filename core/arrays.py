"""Names for the array types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

Point: TypeAlias = Array
"""One point, shape (d,), in the action's coordinates [-1, 1]."""

Action: TypeAlias = Any
"""An arm's index or a float32 array, as the task's action space says."""

Observation: TypeAlias = Any
Info: TypeAlias = dict[str, Any]


def read_only(array: Array) -> Array:
    """A copy that refuses writes, for arrays that environments and agents share."""
    copy = np.array(array, dtype=np.float64)
    copy.flags.writeable = False
    return copy
