"""The observation statistics of a `VecNormalize`, without its environments."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from banditarium import checks
from banditarium.arrays import Observation
from banditarium.errors import DataError


class Normalizer:
    """A copy of the statistics as they are now, from the wrapper or from the file that it saved."""

    def __init__(self, source: VecNormalize | str | os.PathLike[str]) -> None:
        wrapper = _read(Path(source)) if isinstance(source, str | os.PathLike) else source
        if not isinstance(wrapper, VecNormalize):
            raise checks.refusal("normalize", source, "a VecNormalize or the file that one saved")
        running: Any = wrapper.obs_rms if wrapper.norm_obs else {}
        self._clip = wrapper.clip_obs
        self._scales = {
            name: (field.mean.copy(), np.sqrt(field.var + wrapper.epsilon))
            for name, field in (running if isinstance(running, dict) else {"": running}).items()
        }

    def __call__(self, obs: Observation) -> Observation:
        if isinstance(obs, dict):
            return {name: self._scaled(name, field) for name, field in obs.items()}
        return self._scaled("", obs)

    def _scaled(self, name: str, field: Any) -> Any:
        if name not in self._scales:
            return field
        mean, deviation = self._scales[name]
        return ((field - mean) / deviation).clip(-self._clip, self._clip)


def seems_normalized(model: BaseAlgorithm) -> bool | None:
    """Whether training scaled the observations, judged by the last one, which a model saves.

    VecNormalize turns what it scales into float32, and our spaces are float64. None if no trace
    is left either way.
    """
    if model._last_original_obs is None:
        return False
    # An off-policy model fills `_last_original_obs` even without VecNormalize.
    had_wrapper = isinstance(model, OnPolicyAlgorithm)
    space: Any = model.observation_space
    last: Any = model._last_obs
    if last is None:  # Dropped when the model was given a new environment.
        return had_wrapper or None
    fields = (
        [(space[key], last[key]) for key in last] if isinstance(last, dict) else [(space, last)]
    )
    return any(
        box.dtype != np.float32 or had_wrapper or not all(map(box.contains, batch))
        for box, batch in fields
        if isinstance(box, Box) and batch.dtype == np.float32
    )


def _read(file: Path) -> Any:
    """`VecNormalize.load` would ask for an environment, which an agent does not have."""
    try:
        return pickle.loads(file.expanduser().read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"normalize: cannot read a VecNormalize from {file}: {error}") from None
