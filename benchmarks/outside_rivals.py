"""PyBADS, lq-CMA-ES and Optuna's samplers as Banditarium agents, with their own defaults."""

import logging
import warnings

import numpy as np
from greenlet import greenlet
from optuna.samplers import GPSampler, TPESampler

import banditarium as bt


class Minimiser(bt.SearchAgent):
    """For a library that calls the objective itself. It restarts until the budget is spent."""

    def setup(self):
        def restarting():
            while True:
                start = self.rng.uniform(-0.8, 0.8, self.task.dim)
                self.minimise(loss, start, int(self.rng.integers(1, 2**31)))

        def loss(x):
            return -self._library.parent.switch(np.ravel(x))

        self._library, self._reply, self._left = greenlet(restarting), (), self.task.horizon

    def suggest(self, pending):
        with warnings.catch_warnings(action="ignore"):
            return bt.Query(self._library.switch(*self._reply))

    def observe(self, result):
        self._reply = (result.value,)
        self._left -= 1
        if not self._left:
            self._library.throw()  # Lets the library's call unwind.


class PyBADS(Minimiser):
    def minimise(self, loss, start, seed):
        from pybads import BADS

        logging.getLogger("BADS").disabled = True
        ones = np.ones(len(start))
        options = {"display": "off", "uncertainty_handling": False, "random_seed": seed}
        BADS(loss, start, -ones, ones, -0.8 * ones, 0.8 * ones, options=options).optimize()


class LqCMAES(Minimiser):
    name = "lq-CMA-ES"

    def minimise(self, loss, start, seed):
        import cma

        options = {"bounds": [-1, 1], "seed": seed, "verbose": -9, "verb_log": 0}
        cma.fmin_lq_surr2(loss, start, 0.4, options)  # A step of 2 on [-5, 5], as its authors use.


class OptunaGP(bt.OptunaAgent):
    name = "Optuna's GP"

    def __init__(self):
        super().__init__(GPSampler)


class OptunaTPE(bt.OptunaAgent):
    name = "Optuna's TPE"

    def __init__(self):
        super().__init__(TPESampler, multivariate=True)
