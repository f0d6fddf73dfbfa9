"""Problems in which each round shows something new: a context, or the arms' features."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Array
from banditarium.errors import SettingError
from banditarium.search_space import MAX_DIMENSIONS

MAX_ARMS = 10_000

Instance: TypeAlias = Callable[[int], tuple[Array, Array]]
"""For so many further rounds: the points shown, (rounds, points, dim), and the arms' means."""


class Rounds(ABC):
    """What stays the same in every episode.

    Attributes:
        field: The observation's name for what is shown.
        points: How many points a round shows: one for all arms, or one for each.
    """

    n_arms: int
    dim: int
    field, points = "context", 1

    @abstractmethod
    def instance(self, rng: np.random.Generator) -> Instance:
        """One run's rounds, which are the same however many are asked for at a time."""


class LinearContexts(Rounds):
    """Contexts from N(0, I / dim); arm a's mean is theta_a . context, with theta_a ~ N(0, I)."""

    def __init__(self, n_arms: int, dim: int) -> None:
        self.n_arms = checks.integer("n_arms", n_arms, high=MAX_ARMS)
        self.dim = checks.integer("dim", dim, high=MAX_DIMENSIONS)

    def instance(self, rng: np.random.Generator) -> Instance:
        return partial(self._next, rng, rng.standard_normal((self.n_arms, self.dim)))

    def _next(self, rng: np.random.Generator, thetas: Array, count: int) -> tuple[Array, Array]:
        contexts = rng.normal(0, 1 / math.sqrt(self.dim), (count, self.dim))
        return contexts[:, None], contexts @ thetas.T


class LabelledContexts(Rounds):
    """The rows of a data set in random order, pass after pass. The right label's arm has mean 1."""

    def __init__(
        self, contexts: ArrayLike | None, labels: ArrayLike | None, horizon: int, shuffle: bool
    ) -> None:
        self.contexts = checks.array("contexts", contexts, 2)
        checks.number("contexts", float(np.abs(self.contexts).max()), high=LARGEST_VALUE)
        if np.asarray(labels).shape != (len(self.contexts),):
            raise checks.refusal("labels", labels, f"one for each of {len(self.contexts)} rows")
        import pandas as pd  # It knows every library's way to mark a missing value.

        for row in np.flatnonzero(pd.isna(np.asarray(labels, dtype=object)))[:1]:
            raise SettingError(f"labels has no value in row {row}, counted from 0: drop that row")
        classes, self.labels = np.unique(np.asarray(labels), return_inverse=True)
        self.n_arms = checks.integer("the number of distinct labels", len(classes), 2, MAX_ARMS)
        self.dim = checks.integer("the width of contexts", self.contexts.shape[1], 1, 10**4)
        self.horizon, self.shuffle = horizon, shuffle

    def instance(self, rng: np.random.Generator) -> Instance:
        return _Passes(self, rng)


class _Passes:
    def __init__(self, data: LabelledContexts, rng: np.random.Generator) -> None:
        self._data, self._rng = data, rng
        self._label_of = rng.permutation(data.n_arms) if data.shuffle else np.arange(data.n_arms)
        self._rows: Any = np.empty(0, np.min_scalar_type(len(data.labels)))

    def __call__(self, count: int) -> tuple[Array, Array]:
        data = self._data
        while len(self._rows) < count:  # Every run of a batch holds its order, so keep it small.
            order = self._rng.permutation(len(data.labels))[: data.horizon + 1]
            self._rows = np.concatenate([self._rows, order.astype(self._rows.dtype)])
        rows, self._rows = self._rows[:count], self._rows[count:]
        return data.contexts[rows, None], (data.labels[rows, None] == self._label_of) * 1.0


class LinearArms(Rounds):
    """An arm's mean is theta . features. Without a given theta, each run draws it from N(0, I).

    Attributes:
        features: The arms, or the pool from which each round draws them; None for new unit vectors.
    """

    field = "features"

    def __init__(self, n_arms: int, dim: int, features: Array | None, theta: Array | None) -> None:
        self.n_arms = self.points = n_arms
        self.dim, self.features, self._theta = dim, features, theta

    def theta(self, rng: np.random.Generator) -> Array:
        return rng.standard_normal(self.dim) if self._theta is None else self._theta

    def fixed_means(self, rng: np.random.Generator, n_arms: int) -> Array:
        assert self.features is not None
        return self.features @ self.theta(rng)

    def instance(self, rng: np.random.Generator) -> Instance:
        return partial(self._next, rng, self.theta(rng))

    def _next(self, rng: np.random.Generator, theta: Array, count: int) -> tuple[Array, Array]:
        if self.features is None:
            features = unit_vectors(rng, count, self.n_arms, self.dim)
        else:
            features = self.features[rng.integers(len(self.features), size=(count, self.n_arms))]
        return features, features @ theta


def unit_vectors(rng: np.random.Generator, *shape: int) -> Array:
    vectors = rng.standard_normal(shape)
    vectors /= np.sqrt(np.einsum("...d,...d", vectors, vectors))[..., None]
    return vectors
