"""The Gaussian-process engine behind every GP agent. `GaussianProcess` works by itself too."""

from banditarium.agents.gp.agent import GPAgent
from banditarium.agents.gp.model import GaussianProcess
from banditarium.agents.gp.posterior import Posterior

__all__ = ["GPAgent", "GaussianProcess", "Posterior"]
