"""GP-UCB, and its variant for parallel workers."""

import math
from typing import Unpack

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
    """

    def __init__(self, beta: Beta = "practical", **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.beta = checked_beta(beta)

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        return UpperBound(posterior, math.sqrt(beta_at(self.beta, self.round, self.task)))


class GPBUCB(GPUCB):
    """GP-UCB that takes running jobs to have returned their mean (Desautels et al., 2014).

    That leaves mu as it is and shrinks sigma around them, so workers spread out.
    """

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        return super().acquisition(posterior.hallucinate(pending), pending)
