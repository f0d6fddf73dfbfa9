"""NaturalUnits"""

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from banditarium.arrays import Action
from banditarium.errors import ActionError
from banditarium.ranges import Coordinates
from banditarium.tasks import BoxTask, FidelityTask, Task
from banditarium.wrappers.base import BanditActionWrapper, Env
from banditarium.wrappers.task import Translation, WrappedTask


class Units(Translation):
    """An action holds one value from each of `ranges`."""

    def __init__(self, ranges: Coordinates) -> None:
        self.ranges = ranges
        self._is_integer = np.array([entry.integer for entry in ranges.ranges])

    def inner_action(self, action: Action) -> Action:
        low, high = self.ranges.low, self.ranges.high
        try:
            values = np.array(action, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != low.shape or not ((low <= values) & (values <= high)).all():
            raise ActionError(f"action {action!r} is not in Box({low}, {high})")
        return self.ranges.encode(np.where(self._is_integer, np.rint(values), values))

    def action(self, inner: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        return self.ranges.decode(inner.action(point, fidelity).astype(np.float64))


class NaturalUnits(BanditActionWrapper):
    """Take actions in the problem's own units, for people and for other libraries' optimisers.

    Action: a point, then any fidelity, in a float64 Box of the problem's bounds. Integer
    coordinates are rounded. Points in observations and in the task stay in [-1, 1].

    Both checkers advise against an action space that is not [-1, 1]: train policies without this.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        task = self.inner_task
        if not isinstance(task, BoxTask) or isinstance(task, WrappedTask):
            raise self._refusal("a bare environment with continuous actions")
        fidelities = task.fidelities.ranges if isinstance(task, FidelityTask) else ()
        ranges = Coordinates("bounds", task.bounds.ranges + fidelities)
        self.action_space = Box(ranges.low, ranges.high, dtype=np.float64)
        self.translation = Units(ranges)
