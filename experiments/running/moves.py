"""Keeping an agent's moves and repeating them, to check an environment without that agent."""

import copy
import math
import random
from contextlib import suppress
from typing import Any

import numpy as np

from banditarium.agent import Agent
from banditarium.arrays import Action, Observation
from banditarium.experiments.storage.curves import Moves

MOST_ACTIONS = 10_000  # As many as `play` keeps. More would outweigh the thinned curves.
BATCH_STEPS = 100  # A batch has many runs to show a change in, so its start is enough.
MOST_STATES = 1_000  # At 10 kB each, before they are compressed.


class MoveLog:
    """Stands between the loop and the environment's `step`.

    Args:
        keeps_states: Whether both sides may draw from `np.random` or `random`. What the
            environment draws then depends on how much the agent has drawn.
    """

    def __init__(self, env: Any, is_batch: bool, keeps_states: bool) -> None:
        self._env, self._keeps_states = env, keeps_states
        self._room = BATCH_STEPS if is_batch else MOST_ACTIONS + 1
        self._actions: list[Any] = []
        self._states: list[tuple[float, ...]] = []

    def step(self, action: Action) -> Any:
        if (step := len(self._actions)) == self._room or len(self._states) > MOST_STATES:
            return self._env.step(action)
        self._actions.append(copy.copy(action))
        before = _global_state() if self._keeps_states else ()
        result = self._env.step(action)
        if before and before != _global_state():
            self._states.append((step, *before))
        return result

    def moves(self) -> Moves | None:
        if len(self._actions) <= MOST_ACTIONS and len(self._states) <= MOST_STATES:
            with suppress(ValueError):  # They differ in shape.
                if not (actions := np.array(self._actions)).dtype.hasobject:
                    return Moves(actions, np.array(self._states))
        return None


class Echo(Agent):
    """Stands in for a stored agent that this comparison does not have."""

    def __init__(self, moves: Moves) -> None:
        self._moves = moves

    def setup(self) -> None:
        self._left = enumerate(self._moves.actions)
        self._states = {int(row[0]): row[1:] for row in self._moves.states}

    def act(self, obs: Observation) -> Action:
        step, action = next(self._left)
        if step in self._states:
            _restore(self._states[step].tolist())
        return action


def _global_state() -> tuple[float, ...]:
    """Both generators as one row. Each has 624 words, a position, and perhaps a spare normal."""
    numpys: Any = np.random.get_state()  # noqa: NPY002
    _, words, spare = random.getstate()
    return (*words, math.inf if spare is None else spare, *numpys[1].tolist(), *numpys[2:])


def _restore(row: list[float]) -> None:
    words, spare, (*key, position, has_spare, normal) = row[:625], row[625], row[626:]
    random.setstate(
        (random.Random.VERSION, tuple(map(int, words)), None if spare == math.inf else spare)
    )
    state = "MT19937", np.array(key, np.uint32), int(position), int(has_spare), normal
    np.random.set_state(state)  # noqa: NPY002
