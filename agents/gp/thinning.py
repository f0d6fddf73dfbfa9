"""Which rows a model keeps once it has too many."""

import numpy as np

from banditarium.agents.gp.posterior import Posterior
from banditarium.arrays import Indices


def rows_to_keep(posterior: Posterior, count: int) -> Indices:
    """Half for the highest means, where the search goes on; half to remember everything else.

    The second half are the rows that the others predict worst, by leave-one-out variance.
    """
    best = np.argsort(-posterior.fitted())[: count // 2]
    own_noise = posterior.prior.noise**2 / posterior.counts
    # 1 - noise * inv(K)_ii is the share of a row's fitted value that rests on its own data.
    columns = posterior.root.matrix().T
    leverage = 1 - own_noise * np.vecdot(columns, columns)
    leverage[best] = np.inf
    leverage[posterior.residuals.argmax()] = np.inf  # A smooth model can miss a narrow peak.
    return np.sort(np.argsort(-leverage, kind="stable")[:count])
