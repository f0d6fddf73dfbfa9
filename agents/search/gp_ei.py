"""Expected improvement."""

from banditarium.agents.gp.acquisition import Acquisition, LogExpectedImprovement
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array


class GPEI(GPAgent):
    """Play the point with the highest expected improvement, in logs (Ament et al., 2023).

    x_t = argmax log E[max(f(x) - best, 0)]

    `best` is the highest posterior mean at an evaluated point, since the values are noisy.
    """

    acquisition_name = "log expected improvement"

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        best = posterior.fitted().max() if len(posterior.points) else 0.0
        return LogExpectedImprovement(posterior, float(best))
