"""The Gaussian-process engine behind every GP agent. `GaussianProcess` works by itself too."""

from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior

__all__ = ["GaussianProcess", "Posterior"]
