"""The base of the agents that search with one GP."""

from abc import abstractmethod
from typing import TypedDict

import numpy as np

from banditarium import checks
from banditarium.agent import Agent
from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.domain import domain_of
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Action, Array, Observation
from banditarium.blas import one_thread
from banditarium.kernels import Kernel
from banditarium.tasks import BoxTask, Evaluation, GameTask, Prior, Task

DESIGN_SIZE = 10


class GPOptions(TypedDict, total=False):
    """The keywords of `GPAgent`, which its subclasses take too."""

    kernel: Kernel | None
    noise: float | None
    learn_kernel: bool
    initial_points: int | None
    max_points: int


class GPAgent(Agent):
    """Plays an initial design, then the maximum of `acquisition`, which a subclass writes.

    Without `kernel`, it uses the task's prior if there is one, and learns a kernel otherwise.

    Args:
        kernel: A fixed kernel, on the action's coordinates [-1, 1] and in the values' units.
        noise: A fixed standard deviation of the noise.
        learn_kernel: Learn the given kernel's hyperparameters too, starting from its own.
        initial_points: The size of the initial design: 10, or 1 with a known kernel.
        max_points: The most distinct points in the model, which bounds the cost of a decision.
    """

    acquisition_name = "upper bound"

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        noise: float | None = None,
        learn_kernel: bool = False,
        initial_points: int | None = None,
        max_points: int = 1_000,
    ) -> None:
        self.kernel, self.noise, self.learn_kernel = kernel, noise, learn_kernel
        self.max_points = max_points
        self.initial_points = initial_points
        if initial_points is not None:
            self.initial_points = checks.integer("initial_points", initial_points, 0, 10**6)
        self._model_with(kernel, noise, None, learn_kernel)  # Checks the keywords.

    @classmethod
    def plays(cls, task: Task) -> bool:
        has_points = isinstance(task, BoxTask) or task.features is not None
        return has_points and not isinstance(task, GameTask)

    @abstractmethod
    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        """The function whose maximum is played next. `pending` are the points still running."""

    @property
    def round(self) -> int:
        """t: the number of results so far, plus one."""
        return self.model.count + 1

    @property
    def posterior(self) -> Posterior:
        return self.model.posterior

    def setup(self) -> None:
        self.model = self._new_model()
        self.domain = domain_of(self.task, self.rng)
        self._design_size = self._default_design_size()
        if self.initial_points is not None:
            self._design_size = self.initial_points
        self._design = list(self.domain.design(self._design_size))

    @one_thread
    def act(self, obs: Observation) -> Action:
        if self._design:
            return self.task.action(self._design.pop())
        if self.model.count < self._design_size:  # More workers than results so far.
            return self.task.action(self.domain.design(1)[0])
        posterior = self.posterior
        acquisition = self.acquisition(posterior, self.task.pending(obs))
        return self.task.action(self.domain.maximise(acquisition, posterior))

    @one_thread
    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            self.learn(result)

    def learn(self, result: Evaluation) -> None:
        self.model.record(result.point, result.value, result.failed)

    @one_thread
    def recommend(self) -> Action:
        """The evaluated point with the highest posterior mean."""
        points = self.posterior.points[self.model.succeeded(), : self.task.dim]
        if not len(points):
            return self.task.action([0.0] * self.task.dim)
        return self.task.action(points[self.belief(points)[0].argmax()])

    def belief(self, points: Array) -> tuple[Array, Array]:
        """The posterior mean and standard deviation of the objective."""
        return self.posterior.predict(points)

    def _new_model(self) -> GaussianProcess:
        if self.kernel is None and self.task.prior is not None:
            return self._model_from(self.task.prior).clear(self.task.dim)
        return self._model_with(self.kernel, self.noise, None, self.learn_kernel).clear(
            self.task.dim
        )

    def _model_from(self, prior: Prior) -> GaussianProcess:
        noise = prior.noise if self.noise is None else self.noise
        return self._model_with(prior.kernel, noise, prior.mean, self.learn_kernel)

    def _model_with(
        self, kernel: Kernel | None, noise: float | None, mean: float | None, learn_kernel: bool
    ) -> GaussianProcess:
        return GaussianProcess(
            kernel, noise=noise, mean=mean, learn_kernel=learn_kernel, max_points=self.max_points
        )

    def _default_design_size(self) -> int:
        """A known kernel needs no design. A short run spends at most half of itself on one."""
        task = self.task
        if not self.learn_kernel and (self.kernel is not None or task.prior is not None):
            return 1
        if task.horizon is None and not task.fidelity_dim:  # A clock says nothing of the count.
            return DESIGN_SIZE
        queries = task.horizon or (task.budget or 0) / task.cost()
        return int(np.clip(queries // 2, 2, DESIGN_SIZE))
