"""Names for the array types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

Point: TypeAlias = Array
"""One point, shape (d,), in the action's coordinates [-1, 1]."""

Action: TypeAlias = Any
"""An arm's index or a float32 array, as the task's action space says."""

Observation: TypeAlias = Any
Info: TypeAlias = dict[str, Any]


LARGEST_VALUE = float(np.finfo(np.float32).max)
"""The bound of every observed number, since policies compute in float32."""


def read_only(array: ArrayLike, dtype: Any = np.float64) -> NDArray[Any]:
    """A copy that refuses writes, for arrays that environments and agents share."""
    copy = np.array(array, dtype=dtype)
    copy.flags.writeable = False
    return copy


class ReadOnlyArrays:
    """Keeps an object's arrays read-only in its copies and pickles, where NumPy would not."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
