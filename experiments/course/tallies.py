"""Whether two equally large samples of actions come from the same random rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import NDArray
from scipy import special

from banditarium.arrays import Action, Array, Indices

REGIONS = 8  # About so many divide a box: more would leave too few actions in each.


@dataclass(frozen=True, eq=False)
class Tally:
    """How often each of two agents did each thing, after one history.

    Attributes:
        kinds: The things that either did.
        counts: (2, kinds), the submission's and the reference's.
    """

    kinds: NDArray[Any]
    counts: Indices

    @classmethod
    def of(cls, theirs: NDArray[Any], ours: NDArray[Any]) -> "Tally":
        kinds, found = np.unique(np.concatenate([theirs, ours]), return_inverse=True)
        counts = [np.bincount(half, minlength=len(kinds)) for half in found.reshape(2, -1)]
        return cls(kinds, np.array(counts))

    def scatter(self) -> Array:
        """Pearson's statistic, and its degrees of freedom."""
        totals, gaps = self.counts.sum(axis=0), self.counts[0] - self.counts[1]
        return np.array([np.sum(gaps**2 / totals) * (1 - 1 / totals.sum()), len(totals) - 1])

    def lean(self) -> Array:
        """How much more the submission favours rare kinds, and the variance of that by chance."""
        totals, gaps = self.counts.sum(axis=0), self.counts[0] - self.counts[1]
        rarity = -np.log(totals)
        rarity -= totals @ rarity / totals.sum()
        return np.array([gaps @ rarity, totals @ rarity**2 / (1 - 1 / totals.sum())])

    def chance(self) -> float:
        """That one rule gives two samples as unlike as these."""
        return _chi_square(*self.scatter())


def pooled_chance(tallies: list[Tally]) -> float:
    """The same for independent tallies together. A wrong constant leans one way in them all."""
    scatter = np.sum([tally.scatter() for tally in tallies], axis=0)
    lean, variance = np.sum([tally.lean() for tally in tallies], axis=0)
    leaning = _chi_square(lean**2 / variance, 1) if variance > 1e-9 else 1.0
    return 2 * min(_chi_square(*scatter), leaning)


def regions(actions: list[Action], space: Space[Any]) -> NDArray[Any]:
    """A row of whole numbers for each action: itself, or its place in a grid over the box."""
    rows = np.reshape(actions, (len(actions), -1))
    if not isinstance(space, Box):
        return rows
    low, high, parts = space.low.ravel(), space.high.ravel(), _parts(space)
    return np.array(np.minimum((rows - low) / (high - low) * parts, parts - 1), np.int64)


def region_name(region: NDArray[Any], space: Space[Any]) -> str:
    if not isinstance(space, Box):
        return str(region.item() if region.size == 1 else region.tolist())
    width = (space.high - space.low).ravel() / _parts(space)
    lows = space.low.ravel() + region * width
    return "within " + " x ".join(
        f"[{low:.3g}, {high:.3g}]" for low, high in zip(lows, lows + width, strict=True)
    )


def _parts(space: Box) -> int:
    return max(2, round(float(REGIONS ** (1 / space.low.size))))


def _chi_square(statistic: float, freedom: float) -> float:
    return float(special.chdtrc(freedom, statistic)) if freedom else 1.0
