"""DelayedFeedback"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary, Space

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, Info, Observation
from banditarium.errors import SettingError
from banditarium.tasks import Evaluation, Queries, Task
from banditarium.tasks.encoding import no_step_error
from banditarium.wrappers.base import BanditWrapper, Env, Step
from banditarium.wrappers.layer import Layer

# The fields of built-in environments that give no result away.
TIMELY_FIELDS = {"context", "played_context", "features", "played_features", "opponent"}
TIMELY_FIELDS |= {"budget_left", "queries_left"}


@dataclass(frozen=True, eq=False)
class DelayedEncoding(Layer):
    """Results are read from the observation's slots. A point is `dim` long, before its fidelity."""

    dim: int

    def evaluations(
        self, task: Task, action: Action, reward: float, next_obs: Observation
    ) -> list[Evaluation]:
        (arrived,) = next_obs["arrived"].nonzero()
        if not len(arrived) and not next_obs["pending"].any():
            raise no_step_error()
        queries, values, failed = _queries(next_obs), next_obs["value"], next_obs["failed"]
        points, fidelities = queries[:, : self.dim], queries[:, self.dim :]
        constraints = np.reshape(next_obs.get("constraints", ()), (len(values), task.n_constraints))
        return [
            Evaluation(
                points[i].copy(),
                float(values[i]),
                fidelities[i].copy(),
                bool(failed[i]),
                constraints[i].copy(),
            )
            for i in arrived
        ]

    def arms_pulled(self, action: Action, next_obs: Observation) -> list[int]:
        return [int(arm) for arm in next_obs["arms"][next_obs["arrived"] == 1]]

    def running(self, task: Task, obs: Observation) -> Queries:
        return Queries(_queries(obs)[obs["pending"] == 1], self.dim)


def _queries(obs: Observation) -> Array:
    queries: Array = obs["points"].reshape(len(obs["value"]), -1)
    return queries


class DelayedFeedback(BanditWrapper):
    """Hold each result back until its batch is full, and for `delay` more steps.

    The last step brings back all that is left, so the total reward is unchanged. `info` is never
    held back: it is the experimenter's.

    Observation: the last `delay + batch` queries, oldest first. For each, whether it is `pending`
    or `arrived` in this step; if it arrived, `value`, `failed` and any `constraints`; flat
    `points`, each with its fidelity; and `arms`, if there are any. The environment's other fields
    stay as they are.
    Reward: the sum of the rewards that arrived.

    Args:
        late: Which fields of your own environment's observation are part of a result, if it has
            any. Each then holds the sum of what arrived, as the reward does.
    """

    def __init__(
        self, env: Env, delay: int = 0, batch: int = 1, late: Collection[str] | None = None
    ) -> None:
        super().__init__(env, delay=delay, batch=batch, late=late)
        self.delay = checks.integer("delay", delay, low=0)
        self.batch = checks.integer("batch", batch)
        task, slots = self.inner_task, self.delay + self.batch
        dim = max(task.dim, 1 + task.duels)  # The point of an arm without features is its index.
        self._shape = slots, dim + task.fidelity_dim
        self._kept = self._fields_without_results()
        self._late = _late_lengths(self._kept, late)
        self._check_size(
            slots * (self._shape[1] + 5 + task.n_constraints + sum(self._late.values()))
        )
        fields: dict[str, Space[Any]] = {
            "pending": MultiBinary(slots),
            "arrived": MultiBinary(slots),
            "failed": MultiBinary(slots),
            "value": spaces.numbers(slots),
            "points": spaces.numbers(slots * self._shape[1]),
        }
        if task.n_constraints:
            fields["constraints"] = spaces.numbers(slots * task.n_constraints)
        self._has_arms = task.arms is not None
        if self._has_arms:
            fields["arms"] = spaces.numbers(slots, low=0)
        if taken := fields.keys() & self._kept.keys():
            raise SettingError(f"rename the observation {min(taken)!r}: DelayedFeedback adds one")
        fields |= self._kept | {name: spaces.numbers(size) for name, size in self._late.items()}
        schedule = replace(task.schedule, delayed=True)
        self._replace(
            DelayedEncoding(env.action_space, Dict(fields), task.encoding, dim), schedule=schedule
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._inner, self._round = self.inner_task, 0
        # One row for each slot: its due step, reward, value, failure, arm, query and constraints.
        self._table = np.zeros((self._shape[0], 5 + self._shape[1] + self._inner.n_constraints))
        self._held = {name: np.zeros((self._shape[0], size)) for name, size in self._late.items()}
        return self._deliver(obs, is_last=False)[0] | {name: obs[name] for name in self._held}, info

    def step(self, action: Action) -> Step:
        obs, reward, terminated, truncated, info = self.env.step(action)
        (result,) = self._inner.evaluations(action, float(reward), obs)
        point, value, fidelity, failed, constraints = result
        due = (self._round // self.batch + 1) * self.batch + self.delay
        arm = self._inner.arms_pulled(action, obs)[0] if self._has_arms else 0
        self._round += 1
        self._table[:-1] = self._table[1:]
        self._table[-1] = due, reward, value, failed, arm, *point, *fidelity, *constraints
        for name, rows in self._held.items():
            rows[:-1], rows[-1] = rows[1:], obs[name]
        return *self._deliver(obs, terminated or truncated), terminated, truncated, info

    def _deliver(self, inner_obs: Observation, is_last: bool) -> tuple[Observation, float]:
        due, rewards, values, failed, arms = self._table[:, :5].T
        end = 5 + self._shape[1]
        outstanding = due >= max(self._round, 1)
        arrived = outstanding & ((due == self._round) | is_last)
        obs = {name: inner_obs[name] for name in self._kept} | {
            "pending": (outstanding & ~arrived).astype(np.int8),
            "arrived": arrived.astype(np.int8),
            "failed": (failed * arrived).astype(np.int8),
            "value": np.where(arrived, values, 0.0),
            "points": self._table[:, 5:end].flatten(),
        }
        if self._inner.n_constraints:
            obs["constraints"] = np.where(arrived[:, None], self._table[:, end:], 0.0).ravel()
        if self._has_arms:
            obs["arms"] = arms.copy()
        for name, rows in self._held.items():
            obs[name] = rows[arrived].sum(axis=0)
        return obs, float(rewards[arrived].sum())

    def _fields_without_results(self) -> dict[str, Space[Any]]:
        space = self.env.observation_space
        if isinstance(space, Box):
            raise self._refusal("to go inside wrappers that show past results")
        fields = space.spaces if isinstance(space, Dict) else {}
        if self.inner_task.shows("payoffs"):
            raise self._refusal("a game with feedback='bandit'")
        if self.inner_task.delayed:
            raise self._refusal("results that are not delayed already")
        is_search = {"value", "failed"} <= fields.keys()  # Its results are read from these.
        results = ("value", "failed", "constraints") if is_search else ()
        return {name: field for name, field in fields.items() if name not in results}


def _late_lengths(fields: dict[str, Space[Any]], late: Collection[str] | None) -> dict[str, int]:
    """Only its author knows whether a field is feedback, and a wrong guess would undo the delay."""
    unknown = [name for name in fields if name not in TIMELY_FIELDS]
    if late is None and unknown:
        raise SettingError(
            f"DelayedFeedback cannot tell which of the observations {unknown} are part of a "
            "result: name those in late=, or pass late=[] to show all at once"
        )
    lengths = {
        name: field.shape[0]
        for name in unknown
        if isinstance(field := fields[name], Box) and len(field.shape) == 1
    }
    names = () if late is None else late
    if (
        isinstance(names, str)
        or not isinstance(names, Collection)
        or any(str(n) not in lengths for n in names)
    ):
        raise checks.refusal("late", late, f"a list of names from {list(lengths)}")
    return {name: lengths[name] for name in names}
