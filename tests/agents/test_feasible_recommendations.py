import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.tasks import task_of
from banditarium.wrappers import DiscreteFidelity

PROBLEM = bt.Problem(
    lambda x, z: (x[0], [x[0]]),
    [(-1, 1)],
    fidelities=[(0, 1)],
    cost=lambda z: 0.1 + z[0],
    constraints=1,
)
AGENTS = ["RandomAgent", "ASHA", "GPUCB", "GPTS", "GPEI", "AutoGP", "BOCA", "MFGPUCB"]


def make():
    return DiscreteFidelity(gym.make("MultiFidelityBandit-v0", problem=PROBLEM, budget=22), 3)


@pytest.mark.parametrize("name", AGENTS)
def test_the_recommendation_is_feasible_although_better_points_are_not(name):
    run = bt.play(make(), getattr(bt.agents, name)(), seed=0)
    assert run.info["violations"] > 0
    assert -0.5 < run.best[0] <= 0


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "AutoGP"])
@pytest.mark.parametrize("first_fidelity", [0, 1])
def test_a_point_that_passed_once_is_ruled_out_by_a_violation(name, first_fidelity):
    agent, task = getattr(bt.agents, name)(), task_of(make())
    agent.reset(task, 0)
    agent.observe(task.evaluation([0.5], (9, [-1]), [first_fidelity]))
    agent.observe(task.evaluation([0.5], (9, [1])))
    assert agent.recommend() is None
    agent.observe(task.evaluation([-0.5], (1, [0])))
    assert np.array_equal(agent.recommend(), task.action([-0.5]))
