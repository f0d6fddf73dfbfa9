"""The fields and methods that every family's task offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from banditarium.arrays import Action, Array, Observation, Point

if TYPE_CHECKING:
    from gymnasium import Space
    from numpy.typing import ArrayLike

    from banditarium.kernels import Kernel

NO_FIDELITY: Array = np.empty(0)


class Evaluation(NamedTuple):
    """One result, at the point and fidelity really evaluated, both in [-1, 1]."""

    point: Point
    value: float
    fidelity: Array = NO_FIDELITY
    failed: bool = False


class Prior(NamedTuple):
    """The GP from which an environment drew its truth. `noise` is a standard deviation."""

    kernel: Kernel
    noise: float
    mean: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(ABC):
    """What an agent may know. It holds no truth and no path back to the environment.

    Points and fidelities are in the action's coordinates, [-1, 1], in every field and method.

    Attributes:
        n_arms: The number of actions; 0 if they are continuous.
        dim: The length of a point; 0 for arms without features.
        fidelity_dim: The length of a fidelity.
        horizon: The number of steps, where that ends the episode.
        budget: The total cost or time, where that ends the episode.
        workers: How many evaluations run at once.
        features: The point of each arm, shape (n_arms, dim).
        reward_family: "gaussian", "bernoulli" or "poisson", where the rewards are one of these.
        reward_range: The lowest and highest reward, noise aside, where they are known.
        noise: The standard deviation of Gaussian rewards from arms or games, where it is known.
        prior: The GP that the truth was drawn from, if it was.
        delayed: Whether a reward can belong to an earlier action than the one just played.
        runs: The shape of a batch of runs played at once; () for a single run.
    """

    family: ClassVar[str]

    action_space: Space[Any]
    observation_space: Space[Any]
    n_arms: int = 0
    dim: int = 0
    fidelity_dim: int = 0
    horizon: int | None = None
    budget: float | None = None
    workers: int = 1
    features: Array | None = None
    reward_family: str | None = None
    reward_range: tuple[float, float] | None = None
    noise: float | None = None
    prior: Prior | None = None
    delayed: bool = False
    runs: tuple[int, ...] = ()

    @property
    def description(self) -> str:
        """What an agent's refusal calls this task."""
        return f"a {self.family} task"

    @abstractmethod
    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        """The results that a step brought back."""

    @abstractmethod
    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        """The valid action nearest to a point, at the target fidelity unless one is given."""

    @abstractmethod
    def to_natural(self, point: ArrayLike) -> Array:
        """The point in the problem's own units."""

    def pending(self, obs: Observation) -> Array:
        """The points still being evaluated, shape (n, dim)."""
        return np.empty((0, self.dim))

    def cost(self, fidelity: ArrayLike | None = None) -> float:
        """The price of a query, at the target fidelity unless one is given."""
        return 1.0
