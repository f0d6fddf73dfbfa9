"""GP-MW."""

import math
from collections.abc import Callable

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents import weights
from banditarium.agents.games.hedge import MultiplicativeWeights, Rate, checked_rate
from banditarium.agents.games.payoffs import belief_about
from banditarium.agents.gp.beta import beta_at, checked_beta
from banditarium.agents.gp.learner import Learner, default_kernel
from banditarium.agents.gp.model import MAX_POINTS
from banditarium.arrays import Action, Observation
from banditarium.blas import one_thread
from banditarium.grids import covering
from banditarium.kernels import Kernel
from banditarium.tasks import Opponent, Task

BETA, ADAPTIVE_BETA = 4.0, 2.0


class GPMW(Agent):
    """Multiplicative weights on optimistic estimates of every action's reward (Sessa et al., 2019).

    After the opponent has played b, with rewards scaled to [0, 1]:

    r(a) = min(1, mu(a, b) + sqrt(beta) * sigma(a, b))   for every own action a
    w(a) <- w(a) * exp(eta * r(a))

    and then the GP takes the reward that was seen. It uses the task's prior if there is one, and
    learns its hyperparameters otherwise.

    Args:
        rate: "paper" for eta = sqrt(8 ln K / T), "adaptive" for AdaHedge, or a number.
        beta: A number or a function of t. By default 4, as in the authors' code; 2 with the
            adaptive rate, which follows every bonus at once and would explore too long.
        kernel: A fixed kernel over `task.outcomes`, with a prior mean of 0.
        max_actions: The most points that stand in for a continuous action set.
        max_points: The most basis points in the model, which bounds the cost of a round.
    """

    needs = "a game in which it sees the opponent's moves"

    def __init__(
        self,
        rate: Rate = "paper",
        *,
        beta: float | Callable[[int], float] | None = None,
        kernel: Kernel | None = None,
        max_actions: int = 256,
        max_points: int = 1_000,
    ) -> None:
        self.rate = checked_rate(rate)
        self.beta = None if beta is None else checked_beta(beta)
        if kernel is not None and not isinstance(kernel, Kernel):
            raise checks.refusal("kernel", kernel, "one of banditarium.kernels")
        self.kernel = kernel
        self.max_actions = checks.integer("max_actions", max_actions, 2, 10**5)
        self.max_points = checks.integer("max_points", max_points, high=MAX_POINTS)

    @classmethod
    def plays(cls, task: Task) -> bool:
        return task.feedback.opponent is not None and task.shows("opponent")

    @one_thread
    def setup(self) -> None:
        task, horizon = self.task, self.task.horizon or 1
        assert task.feedback.opponent is not None
        opponent = task.feedback.opponent
        if task.features is not None:
            self.points = task.features
        else:  # The theory's grid, for payoffs with a slope of about 1.
            per_axis = math.ceil(2 * math.sqrt(task.dim * horizon)) + 1
            self.points = covering(task.dim, per_axis, self.max_actions)
        self.weights = MultiplicativeWeights(len(self.points), self.rate, horizon)
        self.model = belief_about(task, self.points, self._learner(opponent), self.max_points)
        self._scale = weights.UnitScale(task.reward_range)
        default_beta = ADAPTIVE_BETA if self.rate == "adaptive" else BETA
        self._beta = default_beta if self.beta is None else self.beta
        self.t = 0

    def act(self, obs: Observation) -> Action:
        return self._action(self.weights.draw(self.rng))

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self.t += 1
        mean, std = self.model.forecast(action, next_obs)
        width = math.sqrt(beta_at(self._beta, self.t, self.task))
        self.weights.update(self._scale(mean + width * std))
        if not self.task.delayed:
            self.model.add(reward)
            return
        for result in self.task.evaluations(action, reward, next_obs):  # In the order of play.
            self.model.add(result.value)

    def recommend(self) -> Action:
        return self._action(int(self.weights.totals.argmax()))

    def _action(self, index: int) -> Action:
        return index if self.task.n_arms else self.task.action(self.points[index])

    def _learner(self, opponent: Opponent) -> Learner:
        task = self.task
        if self.kernel is not None:
            return Learner(self.kernel, False, task.noise, 0.0)
        if task.prior is not None:
            return Learner(task.prior.kernel, False, task.prior.noise, task.prior.mean)
        low, high = task.reward_range or (-1.0, 1.0)
        if opponent.kernel is not None:
            return Learner(opponent.kernel, True, task.noise, 0.0, scale=max(-low, high))
        kernel = default_kernel(opponent.outcome_dim)
        return Learner(kernel, True, task.noise, (low + high) / 2, scale=(high - low) / 3)
