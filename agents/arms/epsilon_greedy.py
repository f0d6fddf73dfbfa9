"""Epsilon-greedy."""

from collections.abc import Callable
from typing import Any

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.arrays import Action, Observation


class EpsilonGreedy(ArmAgent):
    """Pull a random arm with probability epsilon, else the best so far (Sutton and Barto, ch. 2).

    Q(a) <- Q(a) + step_size * (reward - Q(a))

    Args:
        epsilon: A probability, or a function of the round t = 1, 2, ...; values over 1 count as 1.
        initial: Q before the first pull. A high one makes for an optimistic start.
        step_size: A constant, which tracks drifting arms. By default 1 / N(a): the sample mean.
    """

    batched = True

    def __init__(
        self,
        epsilon: float | Callable[[int], float] = 0.1,
        *,
        initial: float = 0.0,
        step_size: float | None = None,
    ) -> None:
        self.epsilon = epsilon if callable(epsilon) else checks.number("epsilon", epsilon, 0, 1)
        self.initial = checks.number("initial", initial)
        self.step_size = None if step_size is None else checks.positive("step_size", step_size, 1)

    def setup(self) -> None:
        super().setup()
        self.means += self.initial  # The first reward replaces it.
        self.values = self.means if self.step_size is None else self.table(self.initial)

    def act(self, obs: Observation) -> Action:
        epsilon = self.epsilon
        if callable(epsilon):
            epsilon = checks.number(f"epsilon({self.t + 1})", epsilon(self.t + 1), low=0)
        if self._size is None:
            explores = self.rng.random() < epsilon
            return int(self.rng.integers(self.task.n_arms)) if explores else self.best(self.values)
        arms = self.best(self.values)
        (explorers,) = (self.rng.random(self._size) < epsilon).nonzero()
        arms[explorers] = self.rng.integers(self.task.n_arms, size=len(explorers))
        return arms

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        if self.step_size is not None:
            values = self.values.ravel()
            values[cell] += self.step_size * (reward - values[cell])

    def recommend(self) -> Action:
        return self.values.argmax(axis=0)
