"""Changes to the values before a GP is fitted to them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditarium.agents.gp.dataset import Rows
from banditarium.arrays import Array

OUTLIER_SPANS = 10.0  # A smooth function's samples all but never reach so far by themselves.
FEWEST_VALUES = 6  # With fewer, the others have no span to speak of.
# Each tail's knee below the best value, and its scale, in median gaps to the best value. The first
# is the identity in all but name, and the last all but ignores how bad the worse half is.
TAILS = (0.0, 1e12), (0.0, 3.0), (0.0, 1.0), (0.0, 0.3), (0.0, 0.1), (1.0, 0.3)
LARGEST_EXPONENT = 100.0  # Keeps a very uncertain belief finite.


class Warp:
    """A rising map of the values, which is immutable. This one leaves them as they are."""

    plain_lead = 0.0

    def candidates(self, values: Array) -> Sequence[Warp]:
        """The warps among which the data choose: always as many, and the plainest first."""
        return [self]

    def __call__(self, values: Any) -> Any:
        return values

    def log_slopes(self, values: Array) -> Array:
        """The logarithm of the map's derivative. Only a choice among candidates needs it."""
        return np.zeros(len(values))

    def restore(self, mean: Array, std: Array) -> tuple[Array, Array]:
        """A belief about warped values, as one in the values' own units."""
        return mean, std

    def applied_to(self, rows: Rows) -> Rows:
        scatter = rows.scatter
        if scatter.any():
            spread = np.sqrt(scatter / rows.counts)
            above, below = rows.values + spread, rows.values - spread
            slopes = (self(above) - self(below)) / np.where(above > below, above - below, 1.0)
            scatter = scatter * slopes**2
        return Rows(rows.points, self(rows.values), rows.counts, scatter)


@dataclass(frozen=True)
class LogTail(Warp):
    """y above the knee, and knee - scale * log(1 + (knee - y) / scale) below it.

    Good values keep their units, and so does their noise. Bad ones no longer flatten them.
    """

    knee: float
    scale: float
    ceiling: float = math.inf

    def __call__(self, values: Any) -> Any:
        kept = np.minimum(np.maximum(values, self.knee), self.ceiling)
        return kept + self.scale * self.log_slopes(values)

    def log_slopes(self, values: Array) -> Array:
        return -np.log1p(np.maximum(self.knee - values, 0.0) / self.scale)

    def restore(self, mean: Array, std: Array) -> tuple[Array, Array]:
        """The median, and half the width of the central 68%: a mean would be all tail."""
        warped = np.array([mean, mean - std, mean + std])
        depth = np.clip((self.knee - warped) / self.scale, 0.0, LARGEST_EXPONENT)
        added = self.scale * (np.expm1(depth) - depth)
        return mean - added[0], std + (added[1] - added[2]) / 2


@dataclass(frozen=True)
class LogTails(Warp):
    """Offers tails from none to a strong one. Each also pulls in a lone, huge value at the top.

    Args:
        plain_lead: How much likelier, in logs, a tail must make the data to be taken. A needless
            tail shrinks the variance, and then a noisy search settles too early.
    """

    tails: Sequence[tuple[float, float]] = TAILS
    plain_lead: float = 20.0

    def candidates(self, values: Array) -> Sequence[Warp]:
        ordered = np.sort(values).tolist()
        if len(ordered) < FEWEST_VALUES or ordered[-2] == ordered[0]:
            return [Warp()] * len(self.tails)
        ceiling = ordered[-2] + OUTLIER_SPANS * (ordered[-2] - ordered[0])
        best = min(ordered[-1], ceiling)
        gap = best - ordered[len(ordered) // 2] or best - ordered[0]
        ceiling = ceiling if best == ceiling else math.inf
        return [LogTail(best - knee * gap, scale * gap, ceiling) for knee, scale in self.tails]


@dataclass(frozen=True)
class SignedLog(Warp):
    """scale * asinh(y / scale): it keeps the values near 0, and their signs."""

    scale: float

    def __call__(self, values: Any) -> Any:
        return self.scale * np.arcsinh(values / self.scale)

    def log_slopes(self, values: Array) -> Array:
        return -np.log(np.hypot(1.0, values / self.scale))

    def restore(self, mean: Array, std: Array) -> tuple[Array, Array]:
        warped = np.array([mean, mean - std, mean + std]) / self.scale
        middle, low, high = self.scale * np.sinh(warped.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
        return middle, (high - low) / 2


@dataclass(frozen=True)
class SignedLogs(Warp):
    """For a constraint, whose size matters less the farther it is from 0, on either side.

    Args:
        scales: As shares of the values' median size.
    """

    scales: Sequence[float] = (3.0, 0.5, 0.1, 0.02)
    plain_lead: float = 3.0

    def candidates(self, values: Array) -> Sequence[Warp]:
        size = float(np.median(abs(values))) if len(values) >= FEWEST_VALUES else 0.0
        return [Warp(), *(SignedLog(scale * size) if size else Warp() for scale in self.scales)]


def log_likelihoods(warps: Sequence[Warp], rows: Rows, root: Array, noise: float) -> Array:
    """How well a GP explains the rows under each warp, at its best mean and scale.

    Args:
        root, noise: Those of a `Posterior` over these rows.
    """
    warped = np.array([warp(rows.values) for warp in warps])
    log_slopes = np.array([warp.log_slopes(rows.values) for warp in warps])
    whitened, constant = (warped - warped[:, :1]) @ root.T, root.sum(axis=1)
    whitened -= (whitened @ constant / (constant @ constant))[:, None] * constant
    misfit = np.vecdot(whitened, whitened) + np.exp(2 * log_slopes) @ rows.scatter / noise**2
    # Without the Jacobian, the warp that shrinks the values most would always win.
    scores: Array = log_slopes @ rows.counts - rows.counts.sum() / 2 * np.log(misfit + 1e-300)
    return scores
