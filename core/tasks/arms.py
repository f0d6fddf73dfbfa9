"""Tasks with finitely many arms."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Array, Observation
from banditarium.errors import ActionError
from banditarium.tasks.base import Evaluation, Task
from banditarium.tasks.box import clipped


@dataclass(frozen=True, kw_only=True, eq=False)
class ArmTask(Task):
    """A K-armed bandit. The point of an arm without features is its index.

    Attributes:
        natural_features: The user's own features, of which `features` is a rescaled copy.
    """

    family: ClassVar[str] = "K-armed"

    horizon: int
    natural_features: Array | None = None

    @property
    def description(self) -> str:
        rewards = f"{self.reward_family or 'other'} rewards"
        return f"a {self.family} task with {rewards} and {'' if self.dim else 'no '}arm features"

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        point = np.array([float(action)]) if self.features is None else self.features[action]
        return [Evaluation(point, reward)]

    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        if self.features is None:
            if np.size(point) != 1 or np.isnan(point).any():
                raise ActionError(f"without features, an arm's point is its index, got {point!r}")
            return int(np.clip(np.rint(point), 0, self.n_arms - 1).item())
        offsets = self.features - clipped("point", point, self.dim)
        return int(np.vecdot(offsets, offsets).argmin())

    def to_natural(self, point: ArrayLike) -> Array:
        if self.natural_features is None:
            return np.array(point, dtype=np.float64)
        return np.array(self.natural_features[self.action(point)])


@dataclass(frozen=True, kw_only=True, eq=False)
class ContextTask(ArmTask):
    """A contextual bandit. `dim` is the length of a context, which is an evaluation's point."""

    family: ClassVar[str] = "contextual"

    @property
    def description(self) -> str:
        return "a contextual task"

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        return [Evaluation(next_obs["played_context"], reward)]
