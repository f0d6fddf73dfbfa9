"""GP-UCB, and its variant for parallel workers."""

import math
from typing import Unpack

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition, UpperBound
from banditarium.agents.gp.beta import Beta, beta_at, checked_beta
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.arrays import Array


class GPUCB(GPAgent):
    """Play the point with the highest upper confidence bound (Srinivas et al., 2010).

    x_t = argmax mu(x) + sqrt(beta_t) * sigma(x)

    Args:
        beta: "practical" for 0.2 d log(2t + 1), "wide", "theory", a number, or a function of t.
        hallucinate: Take running jobs to have returned their mean. That leaves mu as it is and
            shrinks sigma around them, so workers spread out.
    """

    settles = True  # Beta grows, so more exploring late in a run would only add regret.

    def __init__(
        self, beta: Beta = "practical", *, hallucinate: bool = True, **options: Unpack[GPOptions]
    ) -> None:
        super().__init__(**options)
        self.beta = checked_beta(beta)
        self.hallucinate = checks.flag("hallucinate", hallucinate)

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        width = math.sqrt(beta_at(self.beta, self.round, self.task))
        return UpperBound(posterior.hallucinate(pending) if self.hallucinate else posterior, width)


class GPBUCB(GPUCB):
    """`GPUCB` by the name that its way with running jobs has in Desautels et al. (2014)."""
