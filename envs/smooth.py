"""SmoothKArmedBandit-v0"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import Array, read_only
from banditarium.blas import one_thread
from banditarium.envs.k_armed import KArmedBandit
from banditarium.envs.problems.gp_sample import FEATURES
from banditarium.errors import SettingError
from banditarium.kernels import Kernel, SquaredExponential
from banditarium.search_space import MAX_DIMENSIONS
from banditarium.tasks import Arms, Prior

MAX_ARMS = 20_000
DEFAULT_ARMS = 100


class SmoothKArmedBandit(KArmedBandit):
    """K arms with features, where arms with similar features have similar means. GP agents play it.

    The spaces, reward and info are those of `KArmedBandit`, with Gaussian rewards.

    Args:
        n_arms: 100, or as many as `features` has.
        dim: The number of features of generated arms, which are spread evenly over [-1, 1]^dim;
            1 by default.
        features: The user's own, one row for each arm. Agents see them rescaled to [-1, 1].
        means: The user's own. By default each reset draws them from a GP with an SE kernel.
        lengthscale: Of that kernel; by default 0.2 * sqrt(dim).
        randomize: Shuffle the user's arms, features and means together, at each reset.
    """

    def __init__(
        self,
        n_arms: int | None = None,
        *,
        dim: int | None = None,
        features: ArrayLike | None = None,
        means: ArrayLike | None = None,
        lengthscale: float | None = None,
        noise: float = 0.5,
        horizon: int = 1_000,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if means is not None:
            checks.unused("beside your own means", lengthscale=lengthscale)
        if features is not None:
            natural = checks.array("features", features, 1, 2)
            natural = natural.reshape(len(natural), -1)
            if dim not in (None, natural.shape[1]):
                raise checks.refusal("dim", dim, f"the width of features, {natural.shape[1]}")
        elif means is None:
            count = DEFAULT_ARMS if n_arms is None else n_arms
            natural = _spread_evenly(count, 1 if dim is None else dim)
        else:
            raise SettingError("means needs features, one row for each arm")
        scaled = _rescaled(natural)
        if n_arms not in (None, len(scaled)):
            raise checks.refusal("n_arms", n_arms, f"the number of rows of features, {len(scaled)}")
        if means is not None and checks.array("means", means, 1).size != len(scaled):
            raise checks.refusal("means", means, f"one for each of {len(scaled)} rows of features")
        kernel = SquaredExponential(
            0.2 * math.sqrt(scaled.shape[1]) if lengthscale is None else lengthscale
        )
        kernel.check(scaled.shape[1])
        super().__init__(
            len(scaled),
            means=partial(_gp_means, kernel, scaled) if means is None else means,
            noise=noise,
            horizon=horizon,
            # Drawn means are new at each reset as it is.
            randomize=checks.flag("randomize", randomize) and means is not None,
            instance_seed=instance_seed,
            render_mode=render_mode,
        )
        self.task = replace(
            self.task,
            arms=Arms(len(scaled), read_only(scaled), read_only(natural)),
            prior=Prior(kernel, float(noise)) if means is None else None,
        )
        self.unshuffled = self.task.arms if self.arms.randomize else None


@one_thread
def _gp_means(kernel: Kernel, features: Array, rng: np.random.Generator, n_arms: int) -> Array:
    return kernel.draw(rng, features.shape[1], FEATURES, np.float32)(features)


def _spread_evenly(n_arms: int, dim: int) -> Array:
    n_arms = checks.integer("n_arms", n_arms, high=MAX_ARMS)
    if checks.integer("dim", dim, high=MAX_DIMENSIONS) == 1:
        return np.linspace(-1, 1, n_arms)[:, None]
    from scipy.stats import qmc  # Slow to load, and one dimension does without it.

    return _rescaled(qmc.Halton(int(dim), rng=0).random(n_arms))


def _rescaled(features: Array) -> Array:
    checks.integer("the number of rows of features", len(features), high=MAX_ARMS)
    checks.integer("the number of columns of features", features.shape[1], high=MAX_DIMENSIONS)
    if len(np.unique(features, axis=0)) < len(features):
        raise SettingError("features has equal rows, whose arms a GP could not tell apart")
    low, high = features.min(axis=0), features.max(axis=0)
    scaled: Array = (2 * features - low - high) / np.where(high > low, high - low, 1.0)
    return scaled.clip(-1, 1)
