"""Choosing the best arm, with ties broken at random."""

from functools import cache
from typing import Any

import numpy as np

FEW_RUNS, FEW_ARMS = 100, 20


def argmax(scores: Any, rng: np.random.Generator) -> Any:
    """The best arm for scores of shape (arms,), or each run's best arm for (arms, runs)."""
    if scores.ndim == 1:
        best = int(scores.argmax())
        if best + int(scores[::-1].argmax()) == len(scores) - 1:
            return best  # The first maximum is also the last.
        (tied,) = (scores == scores[best]).nonzero()
        return int(tied[int(rng.random() * len(tied))]) if len(tied) else best
    if scores.shape[1] <= FEW_RUNS or (len(scores) > FEW_ARMS and scores.flags.f_contiguous):
        arms, first = len(scores) - 1 - scores[::-1].argmax(axis=0), scores.argmax(axis=0)
    else:  # These whole-row operations on small integers are several times faster than argmax.
        scores = np.ascontiguousarray(scores)
        is_best = (scores == scores.max(axis=0)).view(np.uint8)
        rising, falling = _ranks(len(scores))
        arms = (is_best * rising).max(axis=0).astype(np.int64)
        first = len(scores) - 1 - (is_best * falling).max(axis=0)
    (tied,) = (arms != first).nonzero()
    if len(tied):
        columns = scores.take(tied, axis=1)
        lots = (columns == columns.max(axis=0)) * (1 + rng.random(columns.shape))
        arms[tied] = lots.argmax(axis=0)
    return arms


@cache
def _ranks(n_arms: int) -> tuple[Any, Any]:
    rising = np.arange(n_arms, dtype=np.min_scalar_type(n_arms))[:, None]
    return rising, rising[::-1].copy()
