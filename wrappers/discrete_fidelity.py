"""DiscreteFidelity"""

import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, read_only
from banditarium.errors import SettingError
from banditarium.search_space import SearchSpace
from banditarium.tasks import Fidelity, Task
from banditarium.wrappers.base import BanditActionWrapper, Env
from banditarium.wrappers.layer import Layer

MAX_LEVELS = 1_000


@dataclass(frozen=True, eq=False)
class LevelEncoding(Layer):
    """The last coordinate of an action picks one of the levels, each with an equal share."""

    dim: int
    fidelity: Fidelity

    def inner_action(self, action: Action) -> Action:
        coordinates, levels = spaces.checked_point(action, self.dim + 1), self._levels
        level = min(int((coordinates[-1] + 1) / 2 * len(levels)), len(levels) - 1)
        return np.concatenate([coordinates[:-1], levels[level]])

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        level = len(self._levels) - 1
        if fidelity is not None:
            level = self.fidelity.nearest_level(
                spaces.clipped("fidelity", fidelity, task.fidelity_dim)
            )
        centre = (2 * level + 1) / len(self._levels) - 1
        return np.append(spaces.clipped("point", point, self.dim), centre).astype(np.float32)

    @property
    def _levels(self) -> Array:
        assert self.fidelity.levels is not None
        return self.fidelity.levels


class DiscreteFidelity(BanditActionWrapper):
    """Offer a few fidelities, since a fresh policy almost never hits the target's corner.

    Action: a point, then one number, in `Box(-1, 1, (d + 1,))`. The number's range is cut into
    equal parts, one for each level, from the cheapest up to the target.

    Args:
        levels: How many, evenly spread from the lowest corner to the target; or the fidelities
            themselves, in natural units. The target is always one, and equal ones are merged.

    Attributes:
        levels: The fidelities in natural units, one row each, cheapest first.
    """

    def __init__(self, env: Env, levels: Any = 3) -> None:
        super().__init__(env, levels=levels)
        task = self.inner_task
        if (part := task.fidelity) is None:
            raise self._refusal("fidelities")
        self._check_plain_actions("an environment")
        snapped = np.unique([part.snap(z) for z in _candidates(part.ranges, levels)], axis=0)
        cheaper = sorted((z for z in snapped if z.min() < 1), key=task.cost)
        fidelities = read_only([*cheaper, np.ones(task.fidelity_dim)])
        self.levels = part.ranges.natural(part.ranges.decode(fidelities))
        part, actions = replace(part, levels=fidelities), spaces.box_actions(task.dim + 1)
        self._layer = LevelEncoding(actions, env.observation_space, task.encoding, task.dim, part)
        self._replace(self._layer, fidelity=part)


def _candidates(ranges: SearchSpace, levels: Any) -> Array:
    size = len(ranges)
    if isinstance(levels, numbers.Real):
        count = checks.integer("levels", levels, high=MAX_LEVELS)
        return np.linspace(np.ones(size), -np.ones(size), count)
    if isinstance(levels, str) or not isinstance(levels, Collection):
        raise checks.refusal("levels", levels, "a count, or a list of fidelities")
    checks.integer("the number of levels", len(levels), high=MAX_LEVELS)
    # With one fidelity, a level may be its bare value.
    points = [
        z if isinstance(z, Mapping | list | tuple | np.ndarray) or size > 1 else [z] for z in levels
    ]
    try:
        return ranges.encode(np.array([ranges.numbers(z) for z in points]))
    except SettingError as error:
        raise SettingError(f"levels: {error}") from None
