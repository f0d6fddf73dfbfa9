import math

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents.search.terrain import Terrain

GRID = {"depth": bt.Range(1, 10, integer=True), "activation": ["relu", "tanh", "gelu"]}


def terrain(space, budget=100):
    env = gym.make("ContinuousBandit-v0", problem=bt.Problem(lambda **point: 0.0, space))
    return Terrain(env.unwrapped.task, budget)


def test_on_a_grid_boldness_falls_with_the_budget_left():
    grid = terrain(GRID)
    assert [grid.boldness(left) for left in (1.0, 0.5, 0.0, -0.1)] == [4.5, 2.75, 1.0, 1.0]
    assert 1 < grid.boldness(None) < 4.5


def test_one_fine_axis_makes_a_space_no_grid():
    mixed = terrain(GRID | {"width": bt.Range(1, 30, integer=True)})
    assert mixed.fine_axes == [2]
    assert mixed.boldness(1.0) == mixed.boldness(0.0) == 1.0


def test_on_a_grid_any_change_of_an_ordered_value_costs_some_likeness():
    depths = np.array([[-0.9, 0.0], [-0.7, 0.0], [0.9, 0.0]])
    likeness = terrain(GRID).kernel(None)(depths[:1], depths)[0]
    trend = np.exp(-(np.array([0.0, 0.2, 1.8]) ** 2) / (2 * 2 * 1.1**2))
    assert likeness == pytest.approx(trend * [1, math.exp(-1 / 32), math.exp(-1 / 32)])


@pytest.mark.parametrize(("budget", "expected"), [(35, False), (36, True), (None, True)])
def test_ripples_need_six_points_a_side(budget, expected):
    assert terrain({"x": (0, 1), "y": (0, 1)}, budget).has_ripples is expected
