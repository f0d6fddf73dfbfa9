"""Thompson sampling with a GP, for one worker or many."""

from typing import Unpack

from banditarium import checks
from banditarium.agents.gp.acquisition import Acquisition
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.gp_agent import GPAgent, GPOptions
from banditarium.arrays import Array
from banditarium.tasks import Task


class GPTS(GPAgent):
    """Play the maximum of one function drawn from the posterior.

    x_t = argmax g(x), g ~ GP | data

    Args:
        hallucinate: First take running jobs to have returned their posterior mean.
    """

    acquisition_name = "sample"

    def __init__(self, *, hallucinate: bool = False, **options: Unpack[GPOptions]) -> None:
        super().__init__(**options)
        self.hallucinate = checks.flag("hallucinate", hallucinate)

    def acquisition(self, posterior: Posterior, pending: Array) -> Acquisition:
        return (posterior.hallucinate(pending) if self.hallucinate else posterior).sample(self.rng)


class AsyTS(GPTS):
    """Asynchronous Thompson sampling (Kandasamy et al., 2018): a fresh sample for each idle worker.

    The rule is `GPTS`'s. The environment decides when results arrive.
    """

    needs = "points to choose and, with several workers, synchronous=False; GPTS plays either"

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and (task.workers == 1 or not task.schedule.synchronous)


class SynTS(GPTS):
    """Synchronous Thompson sampling (Kandasamy et al., 2018): a batch shares one posterior.

    The rule is `GPTS`'s. The environment holds results back until all are in.
    """

    needs = "points to choose and, with several workers, synchronous=True; GPTS plays either"

    @classmethod
    def plays(cls, task: Task) -> bool:
        return super().plays(task) and (task.workers == 1 or task.schedule.synchronous)
