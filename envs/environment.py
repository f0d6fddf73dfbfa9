"""The base of a user's own environment."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium.spaces import Dict, Discrete
from numpy.typing import ArrayLike

from banditarium import checks, spaces
from banditarium.arrays import Action, Info, Observation
from banditarium.envs.base import BanditEnv, Step, checked_horizon
from banditarium.errors import ObjectiveError, SettingError
from banditarium.problem import as_number
from banditarium.search_space import Bounds, SearchSpace
from banditarium.tasks import Arms, Encoding, Feedback, Schedule, Task

MAX_ARMS = MAX_FIELD_LENGTH = 10**7
# Stable-Baselines3 fails on an observation with one of the first, and uses the others in `info`.
TAKEN_FIELDS = {"values", "keys", "items", "type", "training"}
TAKEN_INFO = {"episode", "is_success", "final_obs", "reward", "cumulative_regret"}


class Round(NamedTuple):
    """What came of one choice.

    Attributes:
        regret: How much more the best choice earns in expectation, if that is known.
        observation: What the agent sees next: a value for each of the `observations`.
        info: Further facts, which the agent never sees. Each number becomes a curve.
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
        observations: The name and length of each array that the agent sees.
        reward_range: The lowest and highest reward, noise aside.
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
        fields = Dict({name: spaces.numbers(length) for name, length in self._lengths.items()})
        actions = Discrete(arms.count) if arms else spaces.box_actions(len(box or ()))
        self._set_task(
            Task(
                family=type(self).__name__,
                encoding=Encoding(actions, fields or Discrete(1)),
                arms=arms,
                bounds=box,
                schedule=Schedule(horizon=checked_horizon(horizon)),
                feedback=_feedback(reward_range, reward_family, noise),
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
        return self._observation(first), {}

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
        info = dict(result.info or ())
        if info and (taken := TAKEN_INFO & info.keys()):
            raise self._fault(f"the name {min(taken)!r} is taken in info")
        if self._round and (result.regret is None) != (self._regret is None):
            raise self._fault("regret must be given in every round, or in none")
        if result.regret is not None:
            regret = self._number("regret", result.regret)
            info["cumulative_regret"] = self._regret = (self._regret or 0.0) + regret
        self._round += 1
        return obs, reward, self._round == task.horizon, False, info

    def _observation(self, fields: Mapping[str, ArrayLike] | None) -> Observation:
        """Of fresh arrays, so that an agent cannot reach the environment's own."""
        if fields is None and not self._lengths:
            return 0
        if not isinstance(fields, Mapping) or fields.keys() != self._lengths.keys():
            names = list(self._lengths)
            raise self._fault(f"the observation must be a dict of {names}, got {fields!r}")
        obs = {name: np.array(field, np.float64, ndmin=1) for name, field in fields.items()}
        for name, length in self._lengths.items():
            if obs[name].shape != (length,):
                raise self._fault(f"{name!r} must have the shape {(length,)}, got {obs[name]!r}")
        return obs or 0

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
    return {
        name: checks.integer(f"the length of {name!r}", length, high=MAX_FIELD_LENGTH)
        for name, length in observations.items()
    }


def _feedback(
    ends: tuple[float, float] | None, family: str | None, noise: float | None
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
    return Feedback(
        reward_family=family,
        reward_range=ends or ((0.0, 1.0) if family == "bernoulli" else None),
        noise=None if noise is None else checks.noise(noise),
    )
