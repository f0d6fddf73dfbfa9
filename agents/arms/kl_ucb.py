"""KL-UCB."""

import math
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.agents.arms.arm_agent import ArmAgent
from banditarium.agents.weights import UnitScale
from banditarium.arrays import Action, Observation
from banditarium.tasks import Task

NEWTON_STEPS = 4
REFRESH_GROWTH = 1.01
TINY = 1e-12


class KLUCB(ArmAgent):
    """Pull the arm with the highest mean that is still plausible (Garivier and Cappe, 2011).

    A_t = argmax max { q : N(a) * KL(Q(a), q) <= ln t + c ln ln t }

    The divergence is the reward family's; other bounded rewards use Bernoulli's. Past round 100
    the right-hand side is renewed whenever t has grown by 1%, so most rounds solve for one arm.
    """

    batched = True
    needs = "arms whose rewards have a known family or range"

    def __init__(self, c: float = 0.0) -> None:
        self.c = checks.number("c", c, low=0)

    @classmethod
    def plays(cls, task: Task) -> bool:
        is_known = task.reward_family == "poisson" or task.noise is not None
        return super().plays(task) and (is_known or task.reward_range is not None)

    def setup(self) -> None:
        super().setup()
        self.bounds = self.table(0.0)
        self._scale = UnitScale(self.task.reward_range)
        self._level, self._refresh_at = 0.0, 0.0

    def act(self, obs: Observation) -> Action:
        t = self.t + 1
        if t >= self._refresh_at:
            self._level = math.log(t) + self.c * math.log(max(math.log(t), 1)) + TINY
            self._refresh_at = REFRESH_GROWTH * t
            self.bounds = self._bound(self.means, self._level / np.maximum(self.counts, 1))
        return self.best_untried_first(self.bounds)

    def learn(self, cell: Any, reward: Any, count: Any, mean: Any) -> None:
        self.bounds.ravel()[cell] = self._bound(mean, max(self._level, TINY) / count)

    def _bound(self, mean: Any, level: Any) -> Any:
        if self.task.reward_family == "poisson":
            return poisson_bound(mean, level)
        if self.task.noise is not None:
            return mean + self.task.noise * (2 * level) ** 0.5
        is_bernoulli = self.task.reward_family == "bernoulli"
        return bernoulli_bound(mean if is_bernoulli else self._scale(mean), level)


def bernoulli_bound(p: Any, level: Any) -> Any:
    """The q >= p with KL(p, q) = level, for numbers or arrays.

    In s = -ln(1 - q) the divergence is convex and nearly straight, so Newton's method falls
    quickly from any start above the root. Three bounds on the divergence supply one.
    """
    p = p * (1 - 2 * TINY) + TINY
    rest = 1 - p
    target = level - p * np.log(p) - rest * np.log(rest)
    gap = np.minimum(level + (level * (level + 2 * p)) ** 0.5, (2 * rest * level) ** 0.5)
    s = np.minimum(target / rest, -np.log(np.maximum(rest - gap, 1e-300)))
    for _ in range(NEWTON_STEPS):
        q = -np.expm1(-s)
        s = s - (rest * s - p * np.log(q) - target) * q / (q - p + 1e-300)
    return -np.expm1(-s)


def poisson_bound(p: Any, level: Any) -> Any:
    """The q >= p with q - p + p ln(p / q) = level, by Newton's method from above."""
    p = p + TINY
    gap = level + (level * (level + 2 * p)) ** 0.5
    for _ in range(NEWTON_STEPS):
        gap = gap - (gap - p * np.log1p(gap / p) - level) * (p + gap) / gap
    return p + gap
