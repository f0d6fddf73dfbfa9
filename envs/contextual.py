"""ContextualBandit-v0"""

from collections.abc import Iterable

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.envs.arms_env import ArmsEnv
from banditarium.envs.base import checked_horizon
from banditarium.envs.problems.rounds import LabelledContexts, LinearContexts, Rounds
from banditarium.envs.rounds_testbed import RoundsTestbed, observation_space
from banditarium.envs.testbed import Testbed
from banditarium.errors import SettingError
from banditarium.tasks import Arms, Encoding, Feedback, Schedule, Task


class ContextualBandit(ArmsEnv):
    """See a context, then pull one of K arms, whose means depend on it.

    Action: an arm, in `Discrete(K)`.
    Observation: `context`, for the next move, and `played_context`, that of the last.
    Reward: the arm's mean in that context, plus noise.
    Info: `optimal`, `true_value`, `simple_regret` and `cumulative_regret`.

    Args:
        n_arms: With linear rewards; 5 by default.
        dim: The length of a context with linear rewards; 5 by default.
        contexts: A data set instead, one row for each example.
        labels: Its classes. Arm a stands for the a-th in sorted order, and the right one pays 1.
        noise: A standard deviation: 0.5 with linear rewards, none with a data set.
        randomize: Shuffle which arm stands for which class at each reset.
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        dim: int | None = None,
        contexts: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        noise: float | None = None,
        horizon: int = 1_000,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(instance_seed, render_mode)
        self.horizon, self.randomize = checked_horizon(horizon), checks.flag("randomize", randomize)
        self._rounds: Rounds
        if contexts is None and labels is None:
            self._rounds = LinearContexts(
                5 if n_arms is None else n_arms, 5 if dim is None else dim
            )
            self.noise = checks.noise(0.5 if noise is None else noise)
        else:
            self._rounds = LabelledContexts(contexts, labels, self.horizon, self.randomize)
            self.noise = checks.noise(noise or 0.0)
        rounds = self._rounds
        if n_arms not in (None, rounds.n_arms) or dim not in (None, rounds.dim):
            raise SettingError(
                f"the data set has n_arms={rounds.n_arms} and dim={rounds.dim}, "
                f"got n_arms={n_arms} and dim={dim}"
            )
        is_labelled = isinstance(rounds, LabelledContexts)
        is_binary = is_labelled and not self.noise
        self._set_task(
            Task(
                family="contextual",
                encoding=Encoding(Discrete(rounds.n_arms), observation_space(rounds)),
                arms=Arms(rounds.n_arms),
                schedule=Schedule(horizon=self.horizon),
                feedback=Feedback(
                    context_dim=rounds.dim,
                    noise=None if is_binary else self.noise,
                    reward_family="bernoulli" if is_binary else "gaussian",
                    reward_range=(0.0, 1.0) if is_labelled else None,
                ),
            )
        )

    def testbed(
        self,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> Testbed:
        return RoundsTestbed(self._rounds, self.noise, self.horizon, instance_rngs, noise_rng, runs)
