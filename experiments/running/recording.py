"""Keeping a run's curves in memory that all but stops growing with its length."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from banditarium.arrays import Action, Info

SPARSE_SPACING = 200  # Past the dense start, recorded steps lie 0.5% apart.


def next_recorded(step: int, dense: int) -> int:
    return step + 1 if step < dense else step + max(step // SPARSE_SPACING, 1)


def numbers_of(info: Info) -> Info:
    return {k: v for k, v in info.items() if isinstance(v, int | float | np.number | np.bool_)}


class SingleRecorder(list[tuple[int, Action, float, Info]]):
    """The (step, action, mean reward, info) of each recorded step of one run."""

    def metrics(self) -> tuple[list[int], dict[str, NDArray[Any]]]:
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
