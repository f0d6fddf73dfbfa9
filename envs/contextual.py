"""ContextualBandit-v0"""

import math

import numpy as np
from gymnasium.spaces import Dict, Discrete
from numpy.typing import ArrayLike

from banditarium import checks, spaces
from banditarium.arrays import LARGEST_VALUE, Action, Array, Info, Observation
from banditarium.envs.base import BanditEnv, Step, checked_horizon
from banditarium.errors import SettingError
from banditarium.search_space import MAX_DIMENSIONS
from banditarium.tasks import Arms, Encoding, Feedback, Schedule, Task

MAX_ARMS = 10_000


class LinearRounds:
    """Contexts from N(0, I / dim); arm a's mean is theta_a . context, with theta_a ~ N(0, I)."""

    def __init__(self, n_arms: int, dim: int) -> None:
        self.n_arms = checks.integer("n_arms", n_arms, high=MAX_ARMS)
        self.dim = checks.integer("dim", dim, high=MAX_DIMENSIONS)

    def begin(self, rng: np.random.Generator, shuffle_arms: bool) -> None:
        self._rng = rng
        self._weights = rng.standard_normal((self.n_arms, self.dim))

    def next(self) -> tuple[Array, Array]:
        context = self._rng.normal(0, 1 / math.sqrt(self.dim), self.dim)
        return context, self._weights @ context


class LabelledRounds:
    """The rows of a data set in random order, pass after pass. The right label's arm has mean 1."""

    def __init__(self, contexts: ArrayLike | None, labels: ArrayLike | None) -> None:
        self._contexts = checks.array("contexts", contexts, 2)
        checks.number("contexts", float(np.abs(self._contexts).max()), high=LARGEST_VALUE)
        if np.asarray(labels).shape != (len(self._contexts),):
            raise checks.refusal("labels", labels, f"one for each of {len(self._contexts)} rows")
        import pandas as pd  # It knows every library's way to mark a missing value.

        for row in np.flatnonzero(pd.isna(np.asarray(labels, dtype=object)))[:1]:
            raise SettingError(f"labels has no value in row {row}, counted from 0: drop that row")
        self.classes, self._labels = np.unique(np.asarray(labels), return_inverse=True)
        self.n_arms = checks.integer(
            "the number of distinct labels", len(self.classes), 2, MAX_ARMS
        )
        self.dim = checks.integer("the width of contexts", self._contexts.shape[1], 1, 10**4)

    def begin(self, rng: np.random.Generator, shuffle_arms: bool) -> None:
        self._rng = rng
        self._arm_of = rng.permutation(self.n_arms) if shuffle_arms else np.arange(self.n_arms)
        self._rows: list[int] = []

    def next(self) -> tuple[Array, Array]:
        self._rows = self._rows or self._rng.permutation(len(self._labels)).tolist()
        row = self._rows.pop()
        means = np.zeros(self.n_arms)
        means[self._arm_of[self._labels[row]]] = 1.0
        return self._contexts[row], means


class ContextualBandit(BanditEnv):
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

    scene = "arms:ArmsScene"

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
        self._rounds: LinearRounds | LabelledRounds
        if contexts is None and labels is None:
            self._rounds = LinearRounds(5 if n_arms is None else n_arms, 5 if dim is None else dim)
            self.noise = checks.noise(0.5 if noise is None else noise)
        else:
            self._rounds = LabelledRounds(contexts, labels)
            self.noise = checks.noise(noise or 0.0)
        rounds = self._rounds
        if n_arms not in (None, rounds.n_arms) or dim not in (None, rounds.dim):
            raise SettingError(
                f"the data set has n_arms={rounds.n_arms} and dim={rounds.dim}, "
                f"got n_arms={n_arms} and dim={dim}"
            )
        self.randomize = checks.flag("randomize", randomize)
        is_binary = isinstance(rounds, LabelledRounds) and not self.noise
        fields = Dict(context=spaces.numbers(rounds.dim), played_context=spaces.numbers(rounds.dim))
        self._set_task(
            Task(
                family="contextual",
                encoding=Encoding(Discrete(rounds.n_arms), fields),
                arms=Arms(rounds.n_arms),
                schedule=Schedule(horizon=checked_horizon(horizon)),
                feedback=Feedback(
                    context_dim=rounds.dim,
                    noise=None if is_binary else self.noise,
                    reward_family="bernoulli" if is_binary else "gaussian",
                    reward_range=(0.0, 1.0) if isinstance(rounds, LabelledRounds) else None,
                ),
            )
        )

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._rounds.begin(instance_rng, self.randomize)
        self._round, self._regret, self._simple_regret = 0, 0.0, math.inf
        return self._advance(np.zeros(self.task.dim)), self._info(False, 0.0)

    def _step(self, action: Action) -> Step:
        mean = float(self.means[spaces.checked_arm(action, self.task.n_arms)])
        gap = float(self.means.max()) - mean
        self._round += 1
        self._regret += gap
        self._simple_regret = min(self._simple_regret, gap)
        reward = mean + self.noise * self._noise_rng.standard_normal()
        obs = self._advance(self._context)
        return obs, reward, self._round == self.task.horizon, False, self._info(gap == 0, mean)

    def _advance(self, played: Array) -> Observation:
        self._context, self.means = self._rounds.next()
        return {"context": self._context.copy(), "played_context": played.copy()}

    def _info(self, optimal: bool, mean: float) -> Info:
        return {
            "optimal": optimal,
            "true_value": mean,
            "cumulative_regret": self._regret,
            "simple_regret": self._simple_regret,
        }
