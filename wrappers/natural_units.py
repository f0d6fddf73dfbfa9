"""NaturalUnits"""

from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from banditarium.arrays import Action
from banditarium.errors import ActionError
from banditarium.search_space import SearchSpace
from banditarium.tasks import Task
from banditarium.wrappers.base import BanditActionWrapper, Env
from banditarium.wrappers.layer import Layer


@dataclass(frozen=True, eq=False)
class NaturalEncoding(Layer):
    """An action holds the number of a value from each of `ranges`."""

    ranges: SearchSpace

    def inner_action(self, action: Action) -> Action:
        low, high = self.ranges.low, self.ranges.high
        try:
            values = np.array(action, dtype=np.float64, ndmin=1)
        except (TypeError, ValueError):
            values = np.empty(0)
        if values.shape != low.shape or not ((low <= values) & (values <= high)).all():
            raise ActionError(f"action {action!r} is not in Box({low}, {high})")
        return self.ranges.encode(values)

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        return self.ranges.decode(self.inner.action(task, point, fidelity).astype(np.float64))


class NaturalUnits(BanditActionWrapper):
    """Take actions in the problem's own units, for people and for other libraries' optimisers.

    Action: a point, then any fidelity, in a float64 Box of the problem's bounds. Discrete
    values are rounded, and a choice is its index. Points in observations and in the task stay in
    [-1, 1].

    Both checkers advise against an action space that is not [-1, 1]: train policies without this.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        task = self.inner_task
        if task.bounds is None:
            raise self._refusal("a search space")
        self._check_plain_actions("an environment")
        entries = [*task.bounds, *(task.fidelity.ranges if task.fidelity else ())]
        ranges = SearchSpace("bounds", {str(axis): entry for axis, entry in enumerate(entries)})
        actions = Box(ranges.low, ranges.high, dtype=np.float64)
        self._layer = NaturalEncoding(actions, env.observation_space, task.encoding, ranges)
        self._replace(self._layer)
