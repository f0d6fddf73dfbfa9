"""The one kind of task."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Space
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Action, Array, Observation
from banditarium.errors import ActionError, TaskError
from banditarium.problem import as_measured, as_number
from banditarium.search_space import Natural, SearchSpace
from banditarium.spaces import clipped
from banditarium.tasks.encoding import Encoding
from banditarium.tasks.fidelity import Fidelity
from banditarium.tasks.parts import Arms, Feedback, Prior, Schedule
from banditarium.tasks.records import NO_FIDELITY, Evaluation, Queries, Query

if TYPE_CHECKING:
    from banditarium.kernels import Kernel


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """What an agent may know. It holds no truth and no path back to the environment.

    Points and fidelities are in the action's coordinates, [-1, 1], in every field and method.

    Attributes:
        family: A name for people. Code asks for the parts that it needs.
        arms, bounds: The domain, which is one or the other.
        prior: The GP that the truth was drawn from, if it was. In a game it is over `outcomes`.
        is_scrambled: Whether the environment secretly flips and permutes the coordinates, so that
            `to_natural` is not where the function is evaluated.
        metric: The key of `info` by which runs are ranked.
        axis: What curves run against: "step", or a key of `info` that never falls.
        runs: The shape of a batch of runs played at once; () for a single run.
    """

    family: str
    encoding: Encoding
    arms: Arms | None = None
    bounds: SearchSpace | None = None
    fidelity: Fidelity | None = None
    schedule: Schedule = Schedule()  # noqa: RUF009
    feedback: Feedback = Feedback()  # noqa: RUF009
    prior: Prior | None = None
    is_scrambled: bool = False
    metric: str = "cumulative_regret"
    axis: str = "step"
    runs: tuple[int, ...] = ()

    # Short names for what the parts say. They are plain attributes, since agents read them in
    # every step.
    action_space: Space[Any] = field(init=False, repr=False)
    observation_space: Space[Any] = field(init=False, repr=False)
    n_arms: int = field(init=False, repr=False)
    duels: bool = field(init=False, repr=False)
    features: Array | None = field(init=False, repr=False)
    dim: int = field(init=False, repr=False)
    fidelity_dim: int = field(init=False, repr=False)
    fidelity_kernel: Kernel | None = field(init=False, repr=False)
    horizon: int | None = field(init=False, repr=False)
    budget: float | None = field(init=False, repr=False)
    workers: int = field(init=False, repr=False)
    delayed: bool = field(init=False, repr=False)
    reward_family: str | None = field(init=False, repr=False)
    reward_range: tuple[float, float] | None = field(init=False, repr=False)
    noise: float | None = field(init=False, repr=False)
    n_constraints: int = field(init=False, repr=False)
    safe_point: Array | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        arms, fidelity, schedule, feedback = self.arms, self.fidelity, self.schedule, self.feedback
        if (arms is None) == (self.bounds is None):
            raise TaskError("a task must have either arms or bounds")
        features = arms.features if arms else None
        dim = len(self.bounds or ()) if features is None else features.shape[1]
        short_names = {
            "action_space": self.encoding.action_space,
            "observation_space": self.encoding.observation_space,
            "n_arms": arms.count if arms else 0,
            "duels": bool(arms and arms.paired),
            "features": features,
            "dim": feedback.context_dim or dim,
            "fidelity_dim": len(fidelity.ranges) if fidelity else 0,
            "fidelity_kernel": fidelity.kernel if fidelity else None,
            "horizon": schedule.horizon,
            "budget": (fidelity and fidelity.budget) or schedule.time_budget,
            "workers": schedule.workers,
            "delayed": schedule.delayed,
            "reward_family": feedback.reward_family,
            "reward_range": feedback.reward_range,
            "noise": feedback.noise,
            "n_constraints": feedback.constraints.count if feedback.constraints else 0,
            "safe_point": feedback.constraints.safe_point if feedback.constraints else None,
        }
        for name, value in short_names.items():
            object.__setattr__(self, name, value)

    @property
    def description(self) -> str:
        """What a refusal calls this task."""
        facts = [f"{self.reward_family or 'other'} rewards"] if self.arms else []
        facts += ["no arm features"] * (self.arms is not None and not self.dim)
        facts += ["delayed results"] * (self.delayed and self.workers == 1)
        if self.duels:
            facts = ["pairs of arms as actions"]
        details = f" with {' and '.join(facts)}" if facts else ""
        article = "an" if self.family.lower().startswith(tuple("aeiou")) else "a"
        return f"{article} {self.family} task{details}{self.encoding.remark}"

    @property
    def cells(self) -> int:
        """About how many numbers a round on arms takes, by which a batch of runs is sized."""
        return self.n_arms * (self.n_arms if self.duels else 1 + self.feedback.context_dim)

    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        """The valid action nearest to a point, at the target fidelity unless one is given."""
        return self.encoding.action(self, point, fidelity)

    def query(self, action: Action) -> Query:
        """The point and fidelity at which an action is really evaluated."""
        return self.encoding.query(self, action)

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        """The results that a step brought back."""
        return self.encoding.evaluations(self, action, reward, next_obs)

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        """The arm of each of those results; of a duel, the first."""
        return self.encoding.arms_pulled(action, next_obs)

    def running(self, obs: Observation) -> Queries:
        """The queries whose results are still to come."""
        return self.encoding.running(self, obs)

    def pending(self, obs: Observation) -> Array:
        """The points of those queries, (n, dim)."""
        return self.running(obs).points

    def read(self, obs: Observation) -> Observation:
        """The environment's own observation, out of whatever a wrapper has made of it."""
        return self.encoding.read(obs)

    def shows(self, name: str) -> bool:
        """Whether `read` gives this field."""
        return self.encoding.shows(name)

    def cost(self, fidelity: ArrayLike | None = None) -> float:
        """The price of a query, at the target fidelity unless one is given."""
        if self.fidelity is None:
            return 1.0
        if fidelity is None:
            return self.fidelity.target_cost
        return self.fidelity.cost(clipped("fidelity", fidelity, self.fidelity_dim))

    def target_queries_left(self, obs: Observation) -> float:
        """How many target queries the rest of a cost budget would buy, fractions included."""
        if self.fidelity is None or self.fidelity.budget is None:
            raise TaskError(f"{self.description} has no budget of cost")
        return float(self.read(obs)["budget_left"][0]) * self.fidelity.budget / self.cost()

    def outcomes(self, points: Array, action: Action, next_obs: Observation) -> Array:
        """In a game, what each own point's payoff would have depended on in the last round."""
        if self.feedback.opponent is None:
            raise TaskError(f"{self.description} has no opponent")
        return self.feedback.opponent.outcomes(points, action, self.read(next_obs)["opponent"])

    def to_natural(self, point: ArrayLike) -> Natural:
        """The point in the problem's own units. A whole action or a stack of points works too."""
        points = np.array(point, dtype=np.float64, ndmin=1 if self.bounds else 0)
        if self.bounds is None:
            natural = self.arms.natural_features if self.arms else None
            return points if natural is None else np.array(natural[self.action(point)])
        if points.shape[-1] not in (self.dim, self.dim + self.fidelity_dim):
            raise ActionError(f"a point has {self.dim} coordinates, got {point!r}")
        return self.bounds.natural(self.bounds.decode(points[..., : self.dim]))

    def evaluation(self, x: Natural, value: Any, z: Natural = None) -> Evaluation:
        """A result from elsewhere, for `observe`. x, z and the value are the function's own.

        With constraints, the value is the pair that the function returns.
        """
        if self.bounds is None:
            raise TaskError(f"{self.description} has no search space: use Evaluation(point, value)")
        if self.is_scrambled:
            raise TaskError("with randomize=True, an agent cannot know the function's own points")
        fidelity = NO_FIDELITY if self.fidelity is None else np.ones(self.fidelity_dim)
        if z is not None:
            if self.fidelity is None:
                raise checks.refusal("z", z, "None on a task without fidelities")
            ranges = self.fidelity.ranges
            fidelity = self.fidelity.snap(ranges.encode(ranges.numbers(z)))
        constraints: tuple[float, ...] = ()
        if self.n_constraints:
            value, constraints = as_measured(value, self.n_constraints)
        value = as_number("the objective", value) * (-1 if self.feedback.negated else 1)
        failed = not abs(value) <= LARGEST_VALUE
        point = self.bounds.encode(self.bounds.numbers(x))
        return Evaluation(point, value, fidelity, failed, np.where(failed, 0.0, constraints))

    @cached_property
    def no_queries(self) -> Queries:
        """What is running when nothing is."""
        return Queries(np.empty((0, self.dim + self.fidelity_dim)), self.dim)
