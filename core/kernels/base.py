"""What the GP engine needs from a kernel, and the product and the sum of two kernels."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from banditarium import checks
from banditarium.arrays import Array

Pullback: TypeAlias = Callable[[Array], Array]
"""Maps weights W, (m, n) or (n,), to the gradient of sum_j W_ij phi_j(x_i) in each x_i, (m, d)."""

Basis: TypeAlias = Callable[[Array], tuple[Array, Pullback]]
"""n functions at once: maps points (m, d) to their values phi_j(x_i), (m, n), and a pullback."""

Sensitivity: TypeAlias = Callable[[Array | float, Array], Array]
"""Maps a matrix M and a vector v to the columns (M * dK/dtheta_i) @ v, shape (n, parameters)."""


class Kernel(ABC):
    """An immutable covariance function. Points are rows."""

    def __call__(self, a: ArrayLike, b: ArrayLike) -> Array:
        """The covariances, shape (len(a), len(b))."""
        return self.centred_on(np.asarray(b, np.float64))(np.asarray(a, np.float64))[0]

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: int) -> Kernel:
        """For `sum(kernels)`, which starts from 0."""
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __mul__(self, other: Kernel) -> Kernel:
        return Product(self, other) if isinstance(other, Kernel) else NotImplemented

    def draw(self, rng: np.random.Generator, dim: int, features: int, dtype: Any = float) -> Draw:
        """A function from the zero-mean GP with this kernel, as a sum of random features.

        With float32 it has seven digits, and its cosines are ten times faster.
        """
        weights = rng.standard_normal(features) / math.sqrt(features)
        return Draw(self.random_features(rng, dim, features, dtype), weights.astype(dtype))

    @abstractmethod
    def centred_on(self, points: Array) -> Basis:
        """The functions k(., p), one for each point p."""

    @abstractmethod
    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        """Independent random functions, each with E[phi(a) phi(b)] = k(a, b)."""

    @abstractmethod
    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        """k(x, x), shape (m,), and its gradient, (m, d). Plain numbers where they are constant."""

    @abstractmethod
    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        """K = k(points, points), and its derivatives in `log_parameters`."""

    @property
    @abstractmethod
    def log_parameters(self) -> Array:
        """The logarithms of the hyperparameters. The first scales the whole kernel."""

    @abstractmethod
    def with_log_parameters(self, theta: Array) -> Kernel:
        """The same kind of kernel with other hyperparameters."""

    @abstractmethod
    def lengthscales(self, dim: int) -> Array:
        """The distance along each axis over which values decorrelate; inf where they do not."""

    @abstractmethod
    def check(self, dim: int) -> None:
        """Raise unless the kernel fits points of this length."""


@dataclass(frozen=True)
class Draw:
    """A weighted sum of basis functions."""

    basis: Basis
    weights: Array

    def __call__(self, points: Array) -> Array:
        return self.basis(points)[0] @ self.weights

    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        values, pullback = self.basis(points)
        return values @ self.weights, pullback(self.weights)


@dataclass(frozen=True)
class Product(Kernel):
    """k(a, b) = left(a, b) * right(a, b). Fitting holds the right factor's variance fixed."""

    left: Kernel
    right: Kernel

    def centred_on(self, points: Array) -> Basis:
        return multiply(self.left.centred_on(points), self.right.centred_on(points))

    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        return multiply(
            self.left.random_features(rng, dim, count, dtype),
            self.right.random_features(rng, dim, count, dtype),
        )

    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        left, left_gradient = self.left.diagonal(points)
        right, right_gradient = self.right.diagonal(points)
        if isinstance(left, float) and isinstance(right, float):
            return left * right, 0.0
        gradient = left_gradient * np.reshape(right, (-1, 1))
        return left * right, gradient + right_gradient * np.reshape(left, (-1, 1))

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        left, left_sensitivity = self.left.gram(points)
        right, right_sensitivity = self.right.gram(points)

        def sensitivity(matrix: Array | float, vector: Array) -> Array:
            from_right = right_sensitivity(matrix * left, vector)[:, 1:]
            return np.hstack([left_sensitivity(matrix * right, vector), from_right])

        return left * right, sensitivity

    @property
    def log_parameters(self) -> Array:
        return np.concatenate([self.left.log_parameters, self.right.log_parameters[1:]])

    def with_log_parameters(self, theta: Array) -> Kernel:
        split = len(self.left.log_parameters)
        right = np.concatenate([self.right.log_parameters[:1], theta[split:]])
        return Product(
            self.left.with_log_parameters(theta[:split]), self.right.with_log_parameters(right)
        )

    def lengthscales(self, dim: int) -> Array:
        return np.minimum(self.left.lengthscales(dim), self.right.lengthscales(dim))

    def check(self, dim: int) -> None:
        self.left.check(dim)
        self.right.check(dim)


@dataclass(frozen=True)
class Sum(Kernel):
    """k(a, b) = left(a, b) + right(a, b). The right term's variance is fitted as a ratio."""

    left: Kernel
    right: Kernel

    def centred_on(self, points: Array) -> Basis:
        return partial(_sum, self.left.centred_on(points), self.right.centred_on(points), 1.0)

    def random_features(self, rng: np.random.Generator, dim: int, count: int, dtype: Any) -> Basis:
        # Random signs keep the terms uncorrelated, even where their features have a mean.
        signs = rng.choice(np.array([-1, 1], dtype), count)
        left = self.left.random_features(rng, dim, count, dtype)
        return partial(_sum, left, self.right.random_features(rng, dim, count, dtype), signs)

    def diagonal(self, points: Array) -> tuple[Array | float, Array | float]:
        left, left_gradient = self.left.diagonal(points)
        right, right_gradient = self.right.diagonal(points)
        return left + right, left_gradient + right_gradient

    def gram(self, points: Array) -> tuple[Array, Sensitivity]:
        left, left_sensitivity = self.left.gram(points)
        right, right_sensitivity = self.right.gram(points)

        def sensitivity(matrix: Array | float, vector: Array) -> Array:
            from_left = left_sensitivity(matrix, vector)
            from_right = right_sensitivity(matrix, vector)
            from_left[:, 0] += from_right[:, 0]
            return np.hstack([from_left, from_right])

        return left + right, sensitivity

    @property
    def log_parameters(self) -> Array:
        left, right = self.left.log_parameters, self.right.log_parameters
        return np.concatenate([left, right[:1] - left[0], right[1:]])

    def with_log_parameters(self, theta: Array) -> Kernel:
        left, right = np.split(theta.copy(), [len(self.left.log_parameters)])
        right[0] += left[0]
        return Sum(self.left.with_log_parameters(left), self.right.with_log_parameters(right))

    def lengthscales(self, dim: int) -> Array:
        return np.minimum(self.left.lengthscales(dim), self.right.lengthscales(dim))

    def check(self, dim: int) -> None:
        self.left.check(dim)
        self.right.check(dim)


def _sum(first: Basis, second: Basis, signs: Array | float, x: Array) -> tuple[Array, Pullback]:
    a, pull_a = first(x)
    b, pull_b = second(x)
    return a + signs * b, lambda weights: pull_a(weights) + pull_b(weights * signs)


def multiply(first: Basis, second: Basis) -> Basis:
    """The product of two bases, function by function."""
    return partial(_product, first, second)


def _product(first: Basis, second: Basis, points: Array) -> tuple[Array, Pullback]:
    a, pull_a = first(points)
    b, pull_b = second(points)
    return a * b, lambda weights: pull_a(weights * b) + pull_b(weights * a)


def check_axes(axes: Sequence[int] | None, dim: int) -> None:
    if axes is not None and not (axes and all(0 <= axis < dim for axis in axes)):
        raise checks.refusal("axes", axes, f"some of the {dim} axes, counted from 0")
