"""KArmedBandit-v0 and AdBandit-v0"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from banditarium.arrays import Array
from banditarium.envs.arms_env import ArmsEnv
from banditarium.envs.base import instance_stream
from banditarium.envs.problems.arms import ArmProblem, MeansRule
from banditarium.envs.testbed import ArmTestbed, Testbed
from banditarium.tasks import Arms, Encoding, Feedback, Schedule, Task


class KArmedBandit(ArmsEnv):
    """Pull one of K arms in each round.

    Action: an arm, in `Discrete(K)`.
    Observation: always 0.
    Reward: a draw from the arm's distribution.
    Info: `optimal`, `true_value`, `simple_regret`, and `cumulative_regret` against each round's
    best arm. Where the means change, also `fixed_arm_regret` against the best single arm so far.

    Args:
        n_arms: 10, or as many as `means` or `rewards` has.
        means: One for each arm; a table of rounds by arms; or a function `(rng, n_arms)` that
            draws them. By default drawn at each reset, from N(0, 1) for Gaussian rewards,
            U(0, 1) for Bernoulli and Gamma(2, 1) for Poisson.
        rewards: "gaussian", "bernoulli", "poisson", or a frozen SciPy distribution for each arm.
        noise: The standard deviation of Gaussian rewards; 1 by default.
        horizon: The number of rounds: 1,000, or the rows of a table.
        drift: The standard deviation of each mean's random step after every round.
        randomize: Shuffle the arms at each reset.
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        means: ArrayLike | MeansRule | None = None,
        rewards: str | Sequence[Any] = "gaussian",
        noise: float | None = None,
        horizon: int | None = None,
        drift: float = 0.0,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.arms = arms = ArmProblem(n_arms, means, rewards, noise, horizon, drift, randomize)
        self._set_task(
            Task(
                family="K-armed",
                encoding=Encoding(Discrete(arms.n_arms), Discrete(1)),
                arms=Arms(arms.n_arms),
                schedule=Schedule(horizon=arms.horizon),
                feedback=Feedback(
                    reward_family=arms.rewards.name,
                    reward_range=arms.rewards.reward_range,
                    noise=arms.rewards.noise,
                ),
            )
        )

    def regret_bound(self) -> float | None:
        """Lai and Robbins (1985): the sum of gap / KL(arm || best arm) over the worse arms.

        The bound holds for one instance of fixed means. Averaged over random ones it is infinite.
        """
        arms = self.arms
        if not arms.is_stationary or (arms.table is None and self.instance_seed is None):
            return None
        means = arms.draw(instance_stream(0, self.instance_seed))[0]
        worse = means[means < means.max()]
        divergences = arms.rewards.divergence(worse, means.max())
        return None if divergences is None else float(np.sum((means.max() - worse) / divergences))

    def testbed(
        self,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> Testbed:
        return ArmTestbed(self.arms, instance_rngs, noise_rng, runs)


def click_rates(rng: np.random.Generator, n_arms: int) -> Array:
    """About 2% on average, with the best of 250 near 8%."""
    return rng.beta(2, 98, n_arms)


class AdBandit(KArmedBandit):
    """Show one of 250 ads to each of a million visitors; a click pays 1.

    A preset of `KArmedBandit`, with Bernoulli rewards and click rates drawn from Beta(2, 98).
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        means: ArrayLike | MeansRule = click_rates,
        horizon: int = 10**6,
        drift: float = 0.0,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(
            250 if n_arms is None and callable(means) else n_arms,
            means=means,
            rewards="bernoulli",
            horizon=horizon,
            drift=drift,
            randomize=randomize,
            instance_seed=instance_seed,
            render_mode=render_mode,
        )
