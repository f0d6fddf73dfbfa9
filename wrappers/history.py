"""History"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import flatdim, flatten, unflatten

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.wrappers.base import BanditWrapper, Env, Step
from banditarium.wrappers.layer import Layer


@dataclass(frozen=True, eq=False)
class HistoryEncoding(Layer):
    """The inner observation lies flattened at `place` within the outer one."""

    place: slice

    def inner_observation(self, obs: Observation) -> Observation:
        return unflatten(self.inner.observation_space, obs[self.place].copy())


class History(BanditWrapper):
    """Show the last evaluations as one flat Box, so that `"MlpPolicy"` works on every family.

    Observation: `n` rows, newest first, and zeros until they are filled. Then the environment's own
    observation, flattened. Then, where there is a horizon, the share of it left.

    A row is 1, the query, its value, whether it failed, and any constraints. The query is a point
    and its fidelity, a duel's two one-hot arms, or a one-hot arm and any point that its round
    showed.
    """

    def __init__(self, env: Env, n: int = 10) -> None:
        super().__init__(env, n=n)
        task = self.inner_task
        self._n_arms = task.n_arms * (1 + task.duels)
        self._dim = task.feedback.context_dim if task.arms else task.dim
        self._shape = (
            checks.integer("n", n),
            self._n_arms + self._dim + task.fidelity_dim + 3 + task.n_constraints,
        )
        start = self._shape[0] * self._shape[1]
        stop = start + flatdim(env.observation_space)
        space = spaces.numbers(self._check_size(stop + bool(task.horizon)))
        self._replace(HistoryEncoding(env.action_space, space, task.encoding, slice(start, stop)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._inner, self._rows, self._round = self.inner_task, np.zeros(self._shape), 0
        return self._observe(obs), info

    def step(self, action: Action) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        self._round += 1
        rows = self._new_rows(action, float(reward), obs)
        self._rows = np.concatenate([rows[::-1], self._rows])[: len(self._rows)]
        return self._observe(obs), reward, terminated, truncated, info

    def _new_rows(self, action: Action, reward: float, obs: Observation) -> Array:
        results = self._inner.evaluations(action, reward, obs)
        rows = np.zeros((len(results), self._shape[1]))
        rows[:, 0] = 1
        if self._n_arms:
            rows[:, 1:][range(len(rows)), self._inner.arms_pulled(action, obs)] = 1
        if self._inner.duels:
            seconds = [self._inner.n_arms + int(result.point[1]) for result in results]
            rows[:, 1:][range(len(rows)), seconds] = 1
        for row, (point, value, fidelity, failed, constraints) in zip(rows, results, strict=True):
            row[1 + self._n_arms :] = *point[: self._dim], *fidelity, value, failed, *constraints
        return rows

    def _observe(self, obs: Observation) -> Array:
        horizon = self._inner.horizon
        own: Any = flatten(self.env.observation_space, obs)
        time_left = [1 - self._round / horizon] if horizon else []
        return np.concatenate([self._rows.ravel(), own, time_left])
