"""The base of a user's own environment."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium.spaces import Dict, Discrete
from numpy.typing import ArrayLike

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.base import BanditEnv, Step, checked_horizon
from banditarium.envs.problems.arms import MAX_ARMS
from banditarium.errors import ObjectiveError, SettingError
from banditarium.problem import as_number
from banditarium.search_space import Bounds, SearchSpace
from banditarium.tasks import Arms, Encoding, Feedback, Schedule, Task

MAX_FIELD_LENGTH = MAX_ARMS
# Stable-Baselines3 fails on an observation with one of the first, and uses the others in `info`.
TAKEN_FIELDS = {"values", "keys", "items", "type", "training"}
TAKEN_INFO = {"episode", "is_success", "final_obs"}
# The columns and plots of results.
TAKEN_INFO |= {"env", "agent", "run", "step", "reward", "total_reward", "mean_reward", "study"}
TAKEN_INFO |= {"rank", "targets", "cpu_seconds", "cumulative_regret", "recommendation_regret"}


class Round(NamedTuple):
    """What came of one choice.

    Attributes:
        regret: How much more the best choice earns in expectation, if that is known.
        observation: What the agent sees next: a value for each of the `observations`.
        info: Further facts, which the agent never sees. A number that every round gives becomes
            a curve.
    """

    reward: float
    regret: float | None = None
    observation: Mapping[str, ArrayLike] | None = None
    info: Mapping[str, Any] | None = None


class Environment(BanditEnv):
    """Subclass this, and write `respond`. What is random in an instance belongs in `draw`.

    Args:
        horizon: The number of rounds.
        n_arms: For a choice among so many arms.
        bounds: Or for a choice of a point: a list or dict of ranges, as a `Problem` takes.
        observations: The name and length of each array that the agent sees. With `n_arms`, one
            named "context" makes a contextual bandit, and is repeated as "played_context".
        reward_range: The lowest and highest reward, Gaussian noise aside. Others are refused.
        reward_family: "bernoulli", "gaussian" or "poisson", if the rewards are one of these.
        noise: The standard deviation of Gaussian rewards, if agents may know it.
        instance_seed: Makes `draw` give the same instance at every reset.
        render_mode: "rgb_array", "human" or "ansi".
    """

    scene = "curves:CurvesScene"

    def __init__(
        self,
        *,
        horizon: int,
        n_arms: int | None = None,
        bounds: Bounds | None = None,
        observations: Mapping[str, int] | None = None,
        reward_range: tuple[float, float] | None = None,
        reward_family: str | None = None,
        noise: float | None = None,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(instance_seed, render_mode)
        if (n_arms is None) == (bounds is None):
            raise SettingError("an Environment takes either n_arms or bounds")
        arms = None if n_arms is None else Arms(checks.integer("n_arms", n_arms, high=MAX_ARMS))
        box = None if bounds is None else SearchSpace("bounds", bounds)
        if box is not None and not box:
            raise checks.refusal("bounds", bounds, "one range or more")
        self._lengths = _checked_lengths({} if observations is None else observations)
        self._context_dim = context_dim = self._lengths.get("context", 0) if arms else 0
        lengths = self._lengths | ({"played_context": context_dim} if context_dim else {})
        fields = Dict({name: spaces.numbers(length) for name, length in lengths.items()})
        feedback = _feedback(reward_range, reward_family, noise, context_dim)
        self._support = _support(feedback)
        actions = Discrete(arms.count) if arms else spaces.box_actions(len(box or ()))
        self._set_task(
            Task(
                family=type(self).__name__,
                encoding=Encoding(actions, fields or Discrete(1)),
                arms=arms,
                bounds=box,
                schedule=Schedule(horizon=checked_horizon(horizon)),
                feedback=feedback,
            )
        )

    if not TYPE_CHECKING:  # A visible __getattr__ would hide misspelt names from type checkers.

        def __getattr__(self, name):
            """These are the first to be missed if `__init__` was skipped."""
            if name in ("task", "instance_seed", "_viewer"):
                raise SettingError(f"{type(self).__name__}.__init__ must call super().__init__()")
            return object.__getattribute__(self, name)

    def draw(self, rng: np.random.Generator) -> Mapping[str, ArrayLike] | None:
        """Begin an episode. May return the first observation, which is otherwise all zeros."""
        return None

    @abstractmethod
    def respond(self, choice: Any, rng: np.random.Generator) -> Round:
        """Play one round. The choice is a valid arm, or a point in the units of `bounds`."""

    @property
    def round(self) -> int:
        """How many rounds of this episode have been played."""
        return self._round

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._round = 0
        self._regret: float | None = None
        if (first := self.draw(instance_rng)) is None:
            first = {name: np.zeros(length) for name, length in self._lengths.items()}
        self._context = np.zeros(self._context_dim)
        return self._with_played_context(self._observation(first)), {}

    def _step(self, action: Action) -> Step:
        task = self.task
        if task.bounds is None:
            choice = spaces.checked_arm(action, task.n_arms)
        else:
            choice = task.bounds.natural(task.bounds.decode(spaces.checked_point(action, task.dim)))
        result = self.respond(choice, self._noise_rng)
        if not isinstance(result, Round):
            raise self._fault(f"respond must return a Round, got {result!r}")
        reward, obs = self._number("reward", result.reward), self._observation(result.observation)
        low, high = self._support
        if not low <= reward <= high:
            raise self._fault(
                f"the reward must be from {low:g} to {high:g}, as reward_range and reward_family "
                f"tell the agents, got {reward}"
            )
        if not isinstance(result.info, dict | None | Mapping):
            raise self._fault(f"info must be a dict, got {result.info!r}")
        info = dict(result.info or ())
        if info and (taken := TAKEN_INFO & info.keys()):
            raise self._fault(f"the name {min(taken)!r} is taken in info")
        if self._round and (result.regret is None) != (self._regret is None):
            raise self._fault("regret must be given in every round, or in none")
        if result.regret is not None:
            regret = self._number("regret", result.regret)
            info["cumulative_regret"] = self._regret = (self._regret or 0.0) + regret
        self._round += 1
        return self._with_played_context(obs), reward, self._round == task.horizon, False, info

    def _observation(self, fields: Mapping[str, ArrayLike] | None) -> Observation:
        """Of fresh arrays, so that an agent cannot reach the environment's own."""
        if fields is None and not self._lengths:
            return 0
        if not isinstance(fields, Mapping) or fields.keys() != self._lengths.keys():
            names = list(self._lengths)
            raise self._fault(f"the observation must be a dict of {names}, got {fields!r}")
        return {name: self._field(name, fields[name]) for name in self._lengths} or 0

    def _field(self, name: str, value: ArrayLike) -> Array:
        try:
            field = np.array(value, np.float64, ndmin=1)
        except (TypeError, ValueError):
            raise self._fault(f"{name!r} must hold numbers, got {value!r}") from None
        if field.shape != (shape := (self._lengths[name],)):
            raise self._fault(f"{name!r} must have the shape {shape}, got {field!r}")
        if not math.isfinite(field.dot(field)):  # Several times faster than np.isfinite.
            raise self._fault(f"{name!r} must be finite, got {field!r}")
        return field

    def _with_played_context(self, obs: Observation) -> Observation:
        if self._context_dim:
            obs["played_context"], self._context = self._context, obs["context"].copy()
        return obs

    def _number(self, name: str, value: Any) -> float:
        number = value if type(value) is float else as_number(f"{self.task.family}'s {name}", value)
        if not math.isfinite(number):
            raise self._fault(f"the {name} must be finite, got {number}")
        return number

    def _fault(self, problem: str) -> ObjectiveError:
        return ObjectiveError(f"in {self.task.family}, {problem}")


def _checked_lengths(observations: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(observations, Mapping) or not all(isinstance(n, str) for n in observations):
        raise checks.refusal("observations", observations, "a dict from names to lengths")
    if taken := TAKEN_FIELDS & observations.keys():
        raise SettingError(f"Stable-Baselines3 fails on an observation named {min(taken)!r}")
    if "played_context" in observations:
        raise SettingError("leave 'played_context' out of observations: it is added to 'context'")
    return {
        name: checks.integer(f"the length of {name!r}", length, high=MAX_FIELD_LENGTH)
        for name, length in observations.items()
    }


def _feedback(
    ends: tuple[float, float] | None, family: str | None, noise: float | None, context_dim: int
) -> Feedback:
    if family is not None:
        checks.choice("reward_family", family, ["bernoulli", "gaussian", "poisson"])
    if family != "gaussian":
        checks.unused("unless reward_family='gaussian'", noise=noise)
    if ends is not None:
        given = checks.array("reward_range", ends, 1).tolist()
        if len(given) != 2 or given[0] >= given[1]:
            raise checks.refusal("reward_range", ends, "(low, high), with low < high")
        ends = given[0], given[1]
        if family == "bernoulli" and ends != (0, 1):
            raise checks.refusal("reward_range", ends, "(0, 1) with reward_family='bernoulli'")
    return Feedback(
        reward_family=family,
        reward_range=ends or ((0.0, 1.0) if family == "bernoulli" else None),
        noise=None if noise is None else checks.noise(noise),
        context_dim=context_dim,
    )


def _support(feedback: Feedback) -> tuple[float, float]:
    """The rewards that agents are prepared for. Gaussian noise can carry one past any range."""
    if feedback.reward_range is None or feedback.reward_family == "gaussian":
        return 0.0 if feedback.reward_family == "poisson" else -math.inf, math.inf
    low, high = feedback.reward_range
    rounding = 1e-6 * (high - low) * (feedback.reward_family is None)
    return low - rounding, high + rounding
