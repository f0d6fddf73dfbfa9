import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt

# Short episodes, so that a few steps cross the end of one.
FAMILIES = {
    "arms": ("KArmedBandit-v0", {"n_arms": 3, "horizon": 6}),
    "smooth": ("SmoothKArmedBandit-v0", {"horizon": 6}),
    "contextual": ("ContextualBandit-v0", {"horizon": 6}),
    "continuous": ("ContinuousBandit-v0", {"horizon": 6}),
    "fidelity": ("MultiFidelityBandit-v0", {"max_queries": 6}),
    "workers": ("MultiWorkerBandit-v0", {"workers": 2, "time_budget": 4}),
    "matrix": ("AdversarialGameBandit-v0", {"n_arms": 4, "horizon": 6}),
    "full": ("AdversarialGameBandit-v0", {"n_arms": 4, "horizon": 6, "feedback": "full"}),
    "box-game": ("AdversarialGameBandit-v0", {"payoffs": np.dot, "horizon": 6}),
    "routing": ("RoutingGameBandit-v0", {"learners": 3, "horizon": 6}),
}


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def make():
    """Makes a family's environment. A local function travels to a subprocess by value."""

    def make(family, **keywords):
        env_id, settings = FAMILIES[family]
        return gym.make(f"banditarium:{env_id}", **settings | keywords)

    return make


@pytest.fixture
def ramp():
    """Noiseless: the value is x + z with x in [0, 10], and a query costs z in [1, 9]."""
    problem = bt.Problem(
        lambda x, z: x[0] + z[0],
        [(0, 10)],
        fidelities=[(1, 9)],
        cost=lambda z: z[0],
        maximum=19,
        minimum=0,
    )
    return gym.make("MultiFidelityBandit-v0", problem=problem, budget=100, max_queries=10)
