"""An agent that follows a study."""

import copy
import math
from collections.abc import Sequence

import numpy as np
from gymnasium.spaces import Discrete
from optuna.trial import FrozenTrial, TrialState

from banditarium import spaces
from banditarium.arrays import LARGEST_VALUE, Array, Point
from banditarium.search_agent import SearchAgent
from banditarium.search_space import SearchSpace
from banditarium.tasks import Constraints, Encoding, Evaluation, Feedback, Query, Schedule, Task
from banditarium.untried import untried_query
from banditarium.wrappers.optuna.distributions import Numeric, is_within, to_range
from banditarium.wrappers.optuna.trials import (
    Space,
    final_value,
    given_numbers,
    is_running,
    numbers_asked_for,
    varies,
)

HUGE = 1e30  # With room above it, within float32, for the logarithm of any float.


def study_task(space: Space, minimize: bool, horizon: int | None, constraints: int = 0) -> Task:
    return Task(
        family="study's",
        encoding=Encoding(spaces.box_actions(len(space)), Discrete(1)),
        bounds=SearchSpace("parameters", {name: to_range(space[name]) for name in space}),
        schedule=Schedule(horizon=horizon, delayed=True),
        feedback=Feedback(
            negated=minimize, constraints=Constraints(constraints) if constraints else None
        ),
    )


class StudySearch:
    """A copy of an agent on one search space. All that it knows is in the study too."""

    def __init__(
        self, agent: SearchAgent, task: Task, space: Space, constraints: list[str], seed: int
    ) -> None:
        assert task.bounds is not None
        self._space, self._bounds, self._constraints = space, task.bounds, constraints
        self._sign = -1.0 if task.feedback.negated else 1.0
        self._agent = copy.deepcopy(agent)
        self._agent.reset(task, seed)
        self._read: set[int] = set()
        self._tried = np.empty((0, len(space)))  # NaN where a trial did without the parameter.
        self._boxes = np.empty((3, 0, len(space)))  # `_box_of` each trial with a narrower range.

    def suggest(self, others: Sequence[FrozenTrial], may_repeat: bool) -> dict[str, float]:
        """A point, as numbers: if possible none that is running or, unless allowed, finished."""
        for trial in others:
            if trial.state.is_finished() and trial.number not in self._read:
                self._learn(trial, others)
                self._read.add(trial.number)
        pending = self._running_points(others)
        tried = np.vstack([self._tried[: 0 if may_repeat else None], *pending])
        given, *corners = self._boxes[:, : 0 if may_repeat else None]
        # An edited range clips no more, so what lies past its old end is new.
        clips = [len(given) > 0 and varies(name, others) for name in self._space]
        low, high = np.where(clips, corners, given)

        def is_tried(query: Query) -> bool:
            return _is_among(query.point, tried) or _is_among(
                query.point, query.point.clip(low, high)
            )

        query = untried_query(self._agent, list(map(Query, pending)), is_tried)
        return dict(zip(self._space, self._bounds.decode(query.point).tolist(), strict=True))

    def is_taken(self, numbers: dict[str, float], others: Sequence[FrozenTrial]) -> bool:
        """Whether a trial that was running or unborn at the last `suggest` is at this point."""
        unread = [self._point_of(trial) for trial in others if trial.number not in self._read]
        points = np.array([point for point in unread if point is not None])
        return len(points) > 0 and _is_among(self._encode(list(numbers.values())), points)

    def _learn(self, trial: FrozenTrial, trials: Sequence[FrozenTrial]) -> None:
        if (point := self._point_of(trial)) is None:
            return
        value = _compressed(self._sign * final_value(trial, trials, self._sign))
        failed, given = not abs(value) <= LARGEST_VALUE, trial.constraints
        constraints = np.array(
            [0.0 if failed else given.get(name, np.nan) for name in self._constraints]
        )
        constraints = constraints.clip(-LARGEST_VALUE, LARGEST_VALUE)
        self._agent.observe(Evaluation(point, value, failed=failed, constraints=constraints))
        # A trial that ended early may have had more parameters to ask for.
        is_whole = trial.state == TrialState.COMPLETE
        used = [not is_whole or name in trial.params for name in self._space]
        self._tried = np.vstack(
            [self._tried, np.where(used, point, np.nan) if any(used) else point]
        )
        if any(self._space.get(name, own) != own for name, own in trial.distributions.items()):
            box = np.where(used, self._box_of(trial, point), np.nan)
            self._boxes = np.concatenate([self._boxes, box[:, None]], axis=1)

    def _box_of(self, trial: FrozenTrial, point: Point) -> Array:
        """Its own point, then the corners of the suggestions that its ranges would clip to it."""
        numbers = dict(zip(self._space, self._bounds.decode(point), strict=True))
        numbers |= given_numbers(trial, self._space)
        box = np.tile(self._encode(list(numbers.values())), (3, 1))
        for axis, (name, number) in enumerate(numbers.items()):
            if isinstance(own := trial.distributions.get(name), Numeric):
                box[1:, axis] = np.where(
                    [number <= own.low, number >= own.high], [-1, 1], box[0, axis]
                )
        return box

    def _running_points(self, trials: Sequence[FrozenTrial]) -> list[Point]:
        points = map(self._point_of, filter(is_running, trials))
        return [point for point in points if point is not None]

    def _point_of(self, trial: FrozenTrial) -> Point | None:
        """None for a trial that has no parameters yet, or lies outside the space."""
        space, given = self._space, given_numbers(trial, self._space)
        numbers = numbers_asked_for(trial, space)
        if not numbers or not all(is_within(space[name], given[name]) for name in given):
            return None
        if len(numbers) < len(space):
            # Nobody suggested the others, and they made no difference. Spread out, they show that.
            anywhere = np.random.default_rng(trial.number).uniform(-1, 1, len(space))
            numbers = dict(zip(space, self._bounds.decode(anywhere), strict=True)) | numbers
        return self._encode([numbers[name] for name in space])

    def _encode(self, numbers: list[float]) -> Point:
        return self._bounds.snap(self._bounds.encode(np.array(numbers, float)))


def _compressed(value: float) -> float:
    """Past `HUGE` it grows as a logarithm, so that every finite value keeps its rank."""
    size = abs(value) / HUGE
    return math.copysign(HUGE * (1 + math.log(size)), value) if size > 1 else value


def _is_among(point: Point, others: Array) -> bool:
    differs = abs(others - point) > spaces.RESOLUTION
    return not differs.any(axis=1).all()
