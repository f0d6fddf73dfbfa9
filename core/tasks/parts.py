"""The parts of a task that are plain facts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Array, ReadOnlyArrays
from banditarium.errors import ActionError
from banditarium.spaces import clipped

if TYPE_CHECKING:
    from banditarium.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Arms(ReadOnlyArrays):
    """A finite domain. The point of an arm without features is its index.

    Attributes:
        features: The point of each arm, (count, dim).
        natural_features: The user's own, of which `features` is a rescaled copy.
        paired: Whether an action is two arms, which duel.
    """

    count: int
    features: Array | None = None
    natural_features: Array | None = None
    paired: bool = False

    def nearest(self, point: ArrayLike) -> int:
        """The arm whose features, or else whose index, is nearest."""
        if self.features is None:
            if np.size(point) != 1 or np.isnan(point).any():
                raise ActionError(f"without features, an arm's point is its index, got {point!r}")
            return int(np.clip(np.rint(point), 0, self.count - 1).item())
        offsets = self.features - clipped("point", point, self.features.shape[1])
        return int(np.vecdot(offsets, offsets).argmin())


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """When results come back, and when the episode ends. By default, one at a time.

    Attributes:
        horizon: The most steps.
        time_budget: The deadline on the workers' clock.
        workers: How many evaluations run at once.
        synchronous: Whether the workers wait for each other.
        delayed: Whether a step can bring back other results than its own action's.
    """

    horizon: int | None = None
    time_budget: float | None = None
    workers: int = 1
    synchronous: bool = False
    delayed: bool = False


@dataclass(frozen=True, eq=False)
class Opponent(ReadOnlyArrays):
    """The other side of a game, whose last move is the observation's `opponent`.

    Attributes:
        outcome_dim: The length of a row of `outcomes`.
        features: The point of each of its moves, if they are finitely many.
        kernel: Without a prior, the kind of kernel that suits the payoffs, if that is known.
    """

    outcome_dim: int
    features: Array | None = None
    kernel: Kernel | None = None

    def outcomes(self, points: Array, action: Action, move: Any) -> Array:
        """Each own point beside the opponent's: what a payoff depends on."""
        rows = np.empty((len(points), self.outcome_dim))
        rows[:, : points.shape[1]] = points
        rows[:, points.shape[1] :] = move if self.features is None else self.features[move]
        return rows


@dataclass(frozen=True, eq=False)
class Constraints(ReadOnlyArrays):
    """Numbers that come with each value. A point is feasible where all are at most 0.

    Attributes:
        safe_point: One that is known to be feasible.
        prior: The GP that each was drawn from, if they were.
    """

    count: int
    safe_point: Array | None = None
    prior: Prior | None = None


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """What is known of the rewards, and what else a step shows.

    Attributes:
        reward_family: "gaussian", "bernoulli" or "poisson", where the rewards are one of these.
        reward_range: The lowest and highest reward, noise aside.
        noise: The standard deviation of Gaussian rewards from arms or games.
        negated: Whether values are those of a function to minimise, with their sign changed.
        context_dim: The length of an evaluation's point, where each round shows it: as the
            observation's `context`, or as an arm's part of its `features`.
    """

    reward_family: str | None = None
    reward_range: tuple[float, float] | None = None
    noise: float | None = None
    negated: bool = False
    context_dim: int = 0
    opponent: Opponent | None = None
    constraints: Constraints | None = None


class Prior(NamedTuple):
    """The GP from which an environment drew its truth. `noise` is a standard deviation."""

    kernel: Kernel
    noise: float
    mean: float = 0.0
