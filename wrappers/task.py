"""The task of a wrapped environment: the inner task, seen through the wrapper's spaces."""

from dataclasses import fields
from typing import Any

from gymnasium import Space
from numpy.typing import ArrayLike

from banditarium.arrays import Action, Array, Observation
from banditarium.tasks import BoxTask, Evaluation, GameTask, Task


class Translation:
    """How a wrapper's actions and observations relate to those of the `inner` task.

    By default they are the same. It is no part of the wrapper, since a task must hold no path back
    to the environment.
    """

    delays = False

    def inner_action(self, action: Action) -> Action:
        return action

    def inner_observation(self, obs: Observation) -> Observation:
        return obs

    def action(self, inner: Task, point: ArrayLike, fidelity: ArrayLike | None) -> Action:
        return inner.action(point, fidelity)

    def evaluations(
        self, inner: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        return inner.evaluations(
            self.inner_action(action), reward, self.inner_observation(next_obs)
        )

    def arms(self, inner: Task, action: Action, next_obs: Observation) -> list[int]:
        return evaluated_arms(inner, self.inner_action(action), self.inner_observation(next_obs))

    def pending(self, inner: Task, obs: Observation) -> Array:
        return inner.pending(self.inner_observation(obs))

    def cost(self, inner: Task, fidelity: ArrayLike | None) -> float:
        return inner.cost(fidelity)


class WrappedTask(Task):
    """Keeps the fields and methods that all tasks share, and those alone.

    An agent that needs more of its family, as BOCA or LinUCB does, therefore refuses it.
    """

    inner: Task
    wrapper: str
    translation: Translation

    def __init__(
        self,
        inner: Task,
        wrapper: str,
        translation: Translation,
        action_space: Space[Any],
        observation_space: Space[Any],
    ) -> None:
        shared = {entry.name for entry in fields(type(self))}
        state = vars(self)  # A task is frozen.
        state |= {name: getattr(inner, name) for name in shared}
        state |= {"inner": inner, "wrapper": wrapper, "translation": translation}
        state |= {"action_space": action_space, "observation_space": observation_space}
        state |= {"family": inner.family, "delayed": inner.delayed or translation.delays}
        if isinstance(inner, GameTask):  # Its payoffs are no function of the own action alone.
            state |= {"features": None, "prior": None}

    def __repr__(self) -> str:
        return f"{self.wrapper}({self.inner!r})"

    @property
    def description(self) -> str:
        return f"{self.inner.description} inside {self.wrapper}"

    def evaluations(self, action: Action, reward: float, next_obs: Observation) -> list[Evaluation]:
        return self.translation.evaluations(self.inner, action, reward, next_obs)

    def action(self, point: ArrayLike, fidelity: ArrayLike | None = None) -> Action:
        return self.translation.action(self.inner, point, fidelity)

    def to_natural(self, point: ArrayLike) -> Array:
        return self.inner.to_natural(point)

    def pending(self, obs: Observation) -> Array:
        return self.translation.pending(self.inner, obs)

    def cost(self, fidelity: ArrayLike | None = None) -> float:
        return self.translation.cost(self.inner, fidelity)


class WrappedBoxTask(WrappedTask, BoxTask):
    """Still a function to maximise over a box, so the GP agents play it."""


def wrapped_type(inner: Task) -> type[WrappedTask]:
    is_search = isinstance(inner, BoxTask) and not isinstance(inner, GameTask)
    return WrappedBoxTask if is_search else WrappedTask


def evaluated_arms(task: Task, action: Action, next_obs: Observation) -> list[int]:
    """The arm of each of `task.evaluations`, whose points may be contexts or features instead."""
    if isinstance(task, WrappedTask):
        return task.translation.arms(task.inner, action, next_obs)
    return [int(action)]


def innermost(task: Task) -> Task:
    """The unwrapped environment's task."""
    return innermost(task.inner) if isinstance(task, WrappedTask) else task
