"""Keeping a run's curves in memory that all but stops growing with its length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditarium.arrays import Action, Info
from banditarium.envs.scoreboard import NOTHING_SEEN, Scoreboard

SPARSE_SPACING = 200  # Past the dense start, recorded steps lie 0.5% apart.
OWN_COLUMNS = {"env", "agent", "run", "step", "reward"}  # Which an `info` must not overwrite.


def next_recorded(step: int, dense: int) -> int:
    return step + 1 if step < dense else step + max(step // SPARSE_SPACING, 1)


def numbers_of(info: Info) -> Info:
    kinds = int | float | np.number | np.bool_
    return {k: v for k, v in info.items() if isinstance(v, kinds) and k not in OWN_COLUMNS}


def reprice_failures(
    scoreboard: Scoreboard, steps: list[int], metrics: dict[str, NDArray[Any]]
) -> float:
    """Count the failures before the first value as the lowest value of the run, or NaN.

    The agent was paid `NOTHING_SEEN` for them, which would swamp every sum and plot. Returns the
    total reward.
    """
    lowest, true_lowest, *_ = scoreboard.lowest or (np.nan, np.nan, True)
    lengths = np.diff(steps, prepend=0)
    sums = metrics["reward"][:, 0] * lengths
    # They are the first rewards, but a delay can bring several in one step.
    paid = np.minimum(np.rint(sums / NOTHING_SEEN).clip(0).cumsum(), scoreboard.unpriced_failures)
    for row, count in enumerate(np.diff(paid, prepend=0)):
        if count:
            sums[row] = sums[row] - count * NOTHING_SEEN + count * lowest
            metrics["reward"][row] = sums[row] / lengths[row]
    if (truths := metrics.get("true_value")) is not None:
        truths[truths == scoreboard.sign * NOTHING_SEEN] = scoreboard.sign * true_lowest
    return float(sums.sum())


class SingleRecorder(list[tuple[int, Action, float, Info]]):
    """The (step, action, mean reward, info) of each recorded step of one run."""

    def metrics(self) -> tuple[list[int], dict[str, NDArray[Any]]]:
        if not self:
            return [], {"reward": np.empty((0, 1))}
        steps, _, rewards, infos = zip(*self, strict=True)
        metrics = {"reward": np.array(rewards, dtype=np.float64)[:, None]}
        for key in numbers_of(infos[-1]):
            if key in infos[0]:
                metrics[key] = np.array([info.get(key, np.nan) for info in infos])[:, None]
        return list(steps), metrics


class BatchRecorder:
    """The same for a batch, written straight into its final arrays."""

    def __init__(self, horizon: int, dense: int) -> None:
        self._steps = [1]
        while self._steps[-1] < horizon:
            self._steps.append(min(next_recorded(self._steps[-1], dense), horizon))
        self._metrics: dict[str, NDArray[Any]] = {}
        self._rows = 0

    def append(self, record: tuple[int, Action, Any, Info]) -> None:
        values = {"reward": record[2], **record[3]}
        if not self._metrics:
            self._metrics = {
                key: np.empty((len(self._steps), len(value)), value.dtype)
                for key, value in values.items()
                if not key.startswith("_")
            }
        for key, curve in self._metrics.items():
            curve[self._rows] = values[key]
        self._rows += 1

    def metrics(self) -> tuple[list[int], dict[str, NDArray[Any]]]:
        return self._steps, self._metrics
