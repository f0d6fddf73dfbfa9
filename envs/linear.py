"""LinearBandit-v0"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from banditarium import checks, seeding
from banditarium.arrays import Action, Array, Observation, read_only
from banditarium.envs.arms_env import ArmsEnv
from banditarium.envs.base import checked_horizon, instance_stream
from banditarium.envs.problems.arms import ArmProblem
from banditarium.envs.problems.rewards import Rewards
from banditarium.envs.problems.rounds import LinearArms, unit_vectors
from banditarium.envs.rounds_testbed import RoundsTestbed, observation_space
from banditarium.envs.testbed import ArmTestbed, Testbed
from banditarium.search_space import MAX_DIMENSIONS
from banditarium.tasks import Arms, Encoding, Evaluation, Feedback, Schedule, Task

DEFAULT_ARMS = 50
DEFAULT_DIM = 5
MAX_FEATURES = 10**7  # Arms times dimensions.


class ChangingEncoding(Encoding):
    """A result's point is the features that the arm had when it was pulled."""

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        return [Evaluation(next_obs["played_features"], reward)]


class LinearBandit(ArmsEnv):
    """Pull one of K arms, whose means are theta . features, with one unknown theta for all.

    Action: an arm, in `Discrete(K)`.
    Observation: always 0, since the features are `task.features`. With `changing`: `features`,
    K * dim numbers, arm after arm, for the next move; and `played_features`, the last move's.
    Reward: the arm's mean, plus Gaussian noise.
    Info: `optimal`, `true_value`, `simple_regret` and `cumulative_regret`.

    Args:
        n_arms: 50, or as many as `features` has.
        dim: 5, or as many as `features` or `theta` has.
        features: The user's own, one row for each arm. Agents see each column divided by its
            largest magnitude. By default unit vectors, the same in every episode.
        theta: The user's own. By default each reset draws it from N(0, I), for the features that
            agents see.
        changing: Each round has new arms: random unit vectors, or `n_arms` rows of `features`,
            drawn with replacement.
        noise: A standard deviation.
        randomize: Shuffle the arms at each reset, where they and `theta` are fixed.
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        dim: int | None = None,
        features: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        changing: bool = False,
        noise: float = 0.5,
        horizon: int = 1_000,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.changing, self.noise = checks.flag("changing", changing), checks.noise(noise)
        self.horizon = checked_horizon(horizon)
        natural = None if features is None else _table(features)
        given = None if theta is None else checks.array("theta", theta, 1)
        n_arms, dim = _sizes(n_arms, dim, natural, given, self.changing)
        self._units = np.ones(dim)
        if natural is not None:
            largest = np.abs(natural).max(axis=0)
            self._units = np.where(largest > 0, largest, 1.0)
        elif not changing:
            natural = unit_vectors(seeding.stream(0, "features"), n_arms, dim)
        if given is not None:
            with np.errstate(over="ignore"):
                given = given * self._units
                checks.number("theta . features", np.abs(given).sum(), high=Rewards.mean_range[1])
        scaled = None if natural is None else read_only(natural / self._units)
        self._linear = linear = LinearArms(n_arms, dim, scaled, given)
        shuffles = checks.flag("randomize", randomize) and given is not None and not changing
        if changing:
            arms = Arms(n_arms)
            encoding: Encoding = ChangingEncoding(Discrete(n_arms), observation_space(linear))
        else:
            assert natural is not None
            arms = Arms(n_arms, scaled, read_only(natural))
            encoding = Encoding(Discrete(n_arms), Discrete(1))
            means: Any = linear.fixed_means if given is None else natural / self._units @ given
            self._fixed = ArmProblem(n_arms, means, "gaussian", noise, horizon, 0.0, shuffles)
        self.unshuffled = arms if shuffles else None
        self._set_task(
            Task(
                family="linear",
                encoding=encoding,
                arms=arms,
                schedule=Schedule(horizon=self.horizon),
                feedback=Feedback(
                    reward_family="gaussian", noise=self.noise, context_dim=dim * self.changing
                ),
            )
        )

    @property
    def theta(self) -> Array:
        """This episode's, for the features as given. For the experimenter, not for agents."""
        return self._linear.theta(instance_stream(self._seed, self.instance_seed)) / self._units

    def testbed(
        self,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> Testbed:
        if not self.changing:
            return ArmTestbed(self._fixed, instance_rngs, noise_rng, runs)
        return RoundsTestbed(self._linear, self.noise, self.horizon, instance_rngs, noise_rng, runs)


def _table(features: ArrayLike) -> Array:
    table = checks.array("features", features, 1, 2, max_size=MAX_FEATURES)
    return table.reshape(len(table), -1)


def _sizes(
    n_arms: int | None, dim: int | None, features: Array | None, theta: Array | None, changing: bool
) -> tuple[int, int]:
    """The numbers of arms and dimensions, on which all keywords must agree."""
    if features is not None:
        rows, width = features.shape
        if dim not in (None, width):
            raise checks.refusal("dim", dim, f"the width of features, {width}")
        if n_arms not in (None, rows) and not changing:
            raise checks.refusal("n_arms", n_arms, f"the number of rows of features, {rows}")
        n_arms, dim = rows if n_arms is None else n_arms, width
    if dim is None:
        dim = DEFAULT_DIM if theta is None else len(theta)
    dim = checks.integer("dim", dim, high=MAX_DIMENSIONS)
    if theta is not None and len(theta) != dim:
        raise checks.refusal("theta", theta.tolist(), f"{dim} numbers, one for each feature")
    n_arms = checks.integer("n_arms", DEFAULT_ARMS if n_arms is None else n_arms)
    checks.integer("n_arms * dim", n_arms * dim, high=MAX_FEATURES)
    return n_arms, dim
