"""DuelingBandit-v0"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.envs.arms_env import ArmsEnv
from banditarium.envs.base import checked_horizon
from banditarium.envs.problems.preferences import (
    MAX_ARMS,
    arm_regrets,
    bradley_terry,
    checked_preferences,
)
from banditarium.envs.problems.rewards import Bernoulli
from banditarium.envs.testbed import Testbed
from banditarium.errors import ActionError
from banditarium.spaces import checked_pair
from banditarium.tasks import Arms, Encoding, Feedback, Query, Schedule, Task

DEFAULT_ARMS = 5


class PairEncoding(Encoding):
    """A duel's point is its two arms, and its reward is the first one's."""

    def action(self, task: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        if np.shape(point) != (2,):
            raise ActionError(f"a duel's point is two arms, got {point!r}")
        assert task.arms is not None
        return np.array([task.arms.nearest(arm) for arm in np.asarray(point)])

    def query(self, task: Task, action: Action) -> Query:
        return Query(np.array(action, np.float64))

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        return [int(action[0])]


class DuelTestbed(Testbed):
    """Duels under each run's matrix.

    Attributes:
        preferences: (arms, arms, runs). `means` is the chance of beating a random arm.
    """

    def __init__(
        self, matrices: list[Array], noise_rng: np.random.Generator, runs: int | None
    ) -> None:
        super().__init__(runs)
        self.preferences = np.stack(matrices, axis=-1)
        self.means = self.preferences.mean(axis=1)
        self._chances = self._by_cell(self.preferences)
        self._halves = self._by_cell(np.stack(list(map(arm_regrets, matrices)), axis=-1) / 2)
        self._sample = Bernoulli().sampler(noise_rng, runs)

    def pull(self, action: Any) -> tuple[Observation, Any, Info]:
        first, second = action.T if self._runs else action
        chance = self._chances[(first * len(self.means) + second) * self._stride + self._offsets]
        reward = self._sample(chance, first)
        return (reward == 0) * 1, reward, self._score(chance, self.shortfall(action))

    def shortfall(self, action: Any) -> Any:
        first, second = action.T * self._stride + self._offsets if self._runs else action
        return self._halves[first] + self._halves[second]


class DuelingBandit(ArmsEnv):
    """Choose two arms in each round, and learn only which of them won.

    Action: two arms, in `MultiDiscrete([K, K])`. They may be the same.
    Observation: the winner's place in the action, 0 or 1; 0 at a reset.
    Reward: 1 if the first arm won, else 0. It is the feedback, and not the goal: that is to duel
    the best arm with itself.
    Info: `optimal`, `true_value`, `simple_regret` and `cumulative_regret`. A duel's regret is the
    mean over its arms of P(the Condorcet winner beats it) - 1/2. Where no arm beats all others, it
    is the mean of their gaps in Copeland score, the share of the other arms that an arm beats.

    Args:
        n_arms: 5, or as many as `preferences` has.
        preferences: Entry (i, j) is the chance that i beats j; the diagonal counts as 1/2. By
            default each reset draws a Bradley-Terry model with strengths from N(0, 1).
        randomize: Shuffle the arms at each reset.
    """

    scene = "duels:DuelScene"
    _checked = staticmethod(checked_pair)

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        preferences: ArrayLike | None = None,
        horizon: int = 1_000,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self._given = None if preferences is None else checked_preferences(preferences)
        count = DEFAULT_ARMS if self._given is None else len(self._given)
        if n_arms is not None and self._given is None:
            count = checks.integer("n_arms", n_arms, high=MAX_ARMS)
        elif n_arms not in (None, count):
            raise checks.refusal("n_arms", n_arms, f"the number of rows of preferences, {count}")
        self.randomize = checks.flag("randomize", randomize)
        self._set_task(
            Task(
                family="duelling",
                encoding=PairEncoding(MultiDiscrete([count, count]), Discrete(2)),
                arms=Arms(count, paired=True),
                schedule=Schedule(horizon=checked_horizon(horizon)),
                feedback=Feedback(reward_family="bernoulli", reward_range=(0.0, 1.0)),
            )
        )

    @property
    def preferences(self) -> Array:
        """This episode's. For the experimenter, not for agents."""
        assert isinstance(self._testbed, DuelTestbed)
        return self._testbed.preferences[..., 0].copy()

    def testbed(
        self,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> Testbed:
        return DuelTestbed(list(map(self._draw, instance_rngs)), noise_rng, runs)

    def _draw(self, rng: np.random.Generator) -> Array:
        if self._given is None:
            return bradley_terry(rng, self.task.n_arms)
        if not self.randomize:
            return self._given
        order = rng.permutation(self.task.n_arms)
        return self._given[np.ix_(order, order)]
