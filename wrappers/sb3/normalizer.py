"""The observation statistics of a `VecNormalize`, without its environments."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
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


def _read(file: Path) -> Any:
    """`VecNormalize.load` would ask for an environment, which an agent does not have."""
    try:
        return pickle.loads(file.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise DataError(f"normalize: cannot read a VecNormalize from {file}: {error}") from None
