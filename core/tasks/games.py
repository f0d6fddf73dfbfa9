"""Tasks in which the reward also depends on what others do."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from banditarium.arrays import Action, Array, Observation
from banditarium.tasks.arms import ArmTask
from banditarium.tasks.base import Evaluation, Task
from banditarium.tasks.box import BoxTask

if TYPE_CHECKING:
    from banditarium.kernels import Kernel


@dataclass(frozen=True, kw_only=True, eq=False)
class GameTask(Task):
    """One player's view of a repeated game. Its `prior` is over the rows of `outcomes`.

    Attributes:
        full_feedback: Whether `obs["payoffs"]` gives the payoff of every own action.
        outcome_dim: The length of a row of `outcomes`.
        kernel: Without a prior, the kind of kernel that suits the payoffs, if that is known.
    """

    family: ClassVar[str] = "game"

    horizon: int
    reward_range: tuple[float, float]
    noise: float
    full_feedback: bool
    outcome_dim: int
    kernel: "Kernel | None" = None

    @property
    def description(self) -> str:
        feedback = "full" if self.full_feedback else "bandit"
        return f"a {'finite' if self.n_arms else 'continuous'} game with feedback={feedback!r}"

    @abstractmethod
    def outcomes(self, points: Array, action: Action, next_obs: Observation) -> Array:
        """For each own point, what the payoff would have depended on in the round just played."""


@dataclass(frozen=True, kw_only=True, eq=False)
class MatrixGameTask(GameTask, ArmTask):
    """A finite game of two players. An action's feature is its index, scaled to [-1, 1]."""

    opponent_features: Array

    def outcomes(self, points: Array, action: Action, next_obs: Observation) -> Array:
        return _beside(points, self.opponent_features[next_obs["opponent"]])


@dataclass(frozen=True, kw_only=True, eq=False)
class BoxGameTask(GameTask, BoxTask):
    """A game of two players with continuous actions."""

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        return [Evaluation(self.bounds.snap(np.asarray(action).reshape(-1)), reward)]

    def outcomes(self, points: Array, action: Action, next_obs: Observation) -> Array:
        return _beside(points, next_obs["opponent"])


@dataclass(frozen=True, kw_only=True, eq=False)
class RoutingTask(GameTask, ArmTask):
    """A driver's choice of route. A route's features say which of the driver's links it uses.

    Attributes:
        demand: The load that the driver puts on a link.
        capacities: Of those links.
    """

    features: Array
    demand: float
    capacities: Array

    def outcomes(self, points: Array, action: Action, next_obs: Observation) -> Array:
        """The links used, then the total load on every link as a share of its capacity."""
        loads = next_obs["opponent"] + self.demand * (points - self.features[action])
        return np.hstack([points, loads / self.capacities])


def _beside(points: Array, opponent: Array) -> Array:
    rows = np.empty((len(points), points.shape[1] + len(opponent)))
    rows[:, : points.shape[1]], rows[:, points.shape[1] :] = points, opponent
    return rows
