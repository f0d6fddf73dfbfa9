"""Changes to the values before a GP is fitted to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from banditarium.agents.gp.dataset import Rows
from banditarium.arrays import Array

OUTLIER_SPANS = 10.0  # A smooth function's samples all but never reach so far by themselves.
FEWEST_VALUES = 6  # With fewer, the others have no span to speak of.


class Warp:
    """A rising map of the values, which is immutable. This one leaves them as they are."""

    def fitted(self, rows: Rows) -> "Warp":
        """The warp of this kind that suits the data."""
        return self

    def __call__(self, values: Any) -> Any:
        return values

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
        return rows._replace(values=self(rows.values), scatter=scatter)


@dataclass(frozen=True)
class PullInOutliers(Warp):
    """Pulls a lone, huge value in. It stays the extreme, but no longer flattens all the others."""

    low: float = -np.inf
    high: float = np.inf

    def fitted(self, rows: Rows) -> Warp:
        ordered = np.sort(rows.values)
        if len(ordered) < FEWEST_VALUES or ordered[-2] == ordered[1]:
            return Warp()
        reach = OUTLIER_SPANS * (ordered[-2] - ordered[1])
        return PullInOutliers(ordered[1] - reach, ordered[-2] + reach)

    def __call__(self, values: Any) -> Any:
        return np.minimum(np.maximum(values, self.low), self.high)
