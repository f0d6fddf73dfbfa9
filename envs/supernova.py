"""SupernovaBandit-v0"""

import os

from numpy.typing import ArrayLike

from banditarium.envs.multi_fidelity import MultiFidelityBandit
from banditarium.envs.problems.catalogue import load_catalogue
from banditarium.envs.problems.cosmology import supernova_problem


class SupernovaBandit(MultiFidelityBandit):
    """Fit a cosmology (H0, Omega_M, Omega_Lambda) to type Ia supernovae.

    The value is the mean log-likelihood of their distance moduli. The two fidelities are how many
    supernovae are used and how fine the integration grid is. The spaces, reward and other keywords
    are those of `MultiFidelityBandit`.

    Args:
        data: "simulated", a made-up catalogue that works offline; "davis2007", the 192 real
            supernovae of Davis et al., downloaded once; or a path or an array whose rows are
            redshift, distance modulus and its error.

    Attributes:
        catalogue: The supernovae, with a `label` that says where they came from.
        problem: The likelihood as a `Problem`, which the worker environments take too.
    """

    def __init__(
        self,
        data: str | os.PathLike[str] | ArrayLike = "simulated",
        *,
        noise: float | None = None,
        budget: float | None = None,
        max_queries: int | None = None,
        randomize: bool = False,
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.catalogue = load_catalogue(data)
        self.data = self.catalogue.rows
        self.problem = supernova_problem(self.data)
        super().__init__(
            self.problem,
            noise=noise,
            budget=budget,
            max_queries=max_queries,
            randomize=randomize,
            instance_seed=instance_seed,
            render_mode=render_mode,
        )
        self.source.is_cheap = True
