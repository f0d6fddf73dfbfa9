"""DiscreteFidelity"""

import numbers
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, read_only
from banditarium.tasks import FidelityTask, Task
from banditarium.tasks.box import clipped
from banditarium.wrappers.base import BanditActionWrapper, Env
from banditarium.wrappers.task import Translation

MAX_LEVELS = 1_000


@dataclass(frozen=True, eq=False)
class Levels(Translation):
    """The last coordinate of an action picks a row of `fidelities`, each with an equal share."""

    dim: int
    fidelities: Array

    def inner_action(self, action: Action) -> Action:
        coordinates, count = spaces.checked_point(action, self.dim + 1), len(self.fidelities)
        level = min(int((coordinates[-1] + 1) / 2 * count), count - 1)
        return np.concatenate([coordinates[:-1], self.fidelities[level]])

    def action(self, inner: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        centre = (2 * self._nearest(fidelity) + 1) / len(self.fidelities) - 1
        return np.append(clipped("point", point, self.dim), centre).astype(np.float32)

    def cost(self, inner: Task, fidelity: ArrayLike | None) -> float:
        return inner.cost(self.fidelities[self._nearest(fidelity)])

    def _nearest(self, fidelity: ArrayLike | None) -> int:
        if fidelity is None:
            return len(self.fidelities) - 1
        offsets = self.fidelities - clipped("fidelity", fidelity, self.fidelities.shape[1])
        return int(np.vecdot(offsets, offsets).argmin())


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

    def __init__(self, env: Env, levels: int | ArrayLike = 3) -> None:
        super().__init__(env, levels=levels)
        task = self.inner_task
        if not isinstance(task, FidelityTask):
            raise self._refusal("a bare multi-fidelity bandit")
        snapped = np.unique([task.snap_fidelity(z) for z in _candidates(task, levels)], axis=0)
        cheaper = sorted((z for z in snapped if z.min() < 1), key=task.cost)
        fidelities = read_only(np.array([*cheaper, np.ones(task.fidelity_dim)]))
        self.levels = task.fidelities.decode(fidelities)
        self.action_space = spaces.box_actions(task.dim + 1)
        self.translation = Levels(task.dim, fidelities)


def _candidates(task: FidelityTask, levels: int | ArrayLike) -> Array:
    size, ranges = task.fidelity_dim, task.fidelities
    if isinstance(levels, numbers.Real):
        count = checks.integer("levels", levels, high=MAX_LEVELS)
        return np.linspace(np.ones(size), -np.ones(size), count)
    given = checks.array("levels", levels, 1, 2, max_size=MAX_LEVELS * size)
    checks.integer("the number of levels", len(given), high=MAX_LEVELS)
    given = given.reshape(len(given), -1)
    if given.shape[1] != size or ((given < ranges.low) | (given > ranges.high)).any():
        raise checks.refusal("levels", levels, f"a list of fidelities, each within {ranges}")
    return ranges.encode(given)
