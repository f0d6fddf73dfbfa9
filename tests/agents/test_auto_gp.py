import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import special_ortho_group

import banditarium as bt
from banditarium.agents import GPEI, GPTS, AutoGP, RandomAgent


def played(function, bounds, agent=AutoGP, seed=0, **keywords):
    problem = bt.Problem(function, bounds, minimize=True)
    return bt.play(gym.make("ContinuousBandit-v0", problem=problem, **keywords), agent(), seed)


def median_best(function, bounds, agent):
    return np.median([played(function, bounds, agent, s).evaluations.value.min() for s in range(3)])


def test_it_follows_a_narrow_valley_at_any_angle():
    turn = special_ortho_group.rvs(4, random_state=0)

    def valley(x):
        return (turn @ (x - 0.6)) ** 2 @ [1, 20, 400, 8_000]

    box = [(-1, 1)] * 4
    assert median_best(valley, box, AutoGP) < median_best(valley, box, GPEI) / 100


@pytest.mark.parametrize("optimum", [0.0, 0.31, 1.0])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1e20, 0), (1, 1e3)])
def test_place_and_units_do_not_matter(optimum, scale, offset):
    run = played(lambda x: offset + scale * np.sum((x - optimum) ** 2), [(0, 1)] * 2, horizon=50)
    assert run.best == pytest.approx([optimum] * 2, abs=0.01)


def test_fifty_dimensions():
    centre = np.linspace(-0.8, 0.8, 50)
    ours, chance = (
        played(lambda x: np.sum((x - centre) ** 2), [(-1, 1)] * 50, agent, horizon=150)
        for agent in (AutoGP, RandomAgent)
    )
    assert ours.evaluations.value.min() < chance.evaluations.value.min() / 2


def test_a_mixed_space():
    def loss(rate, width, activation):
        extra = {"relu": 0.3, "tanh": 0.0, "gelu": 0.6}[activation]
        return (np.log10(rate) + 2) ** 2 + ((width - 70) / 50) ** 2 + extra

    space = {
        "rate": bt.Range(1e-5, 1, log=True),
        "width": bt.Range(1, 200, integer=True),
        "activation": ["relu", "tanh", "gelu"],
    }
    best = played(loss, space, horizon=60).best
    assert best == {"rate": pytest.approx(0.01, rel=0.05), "width": 70, "activation": "tanh"}


def test_a_rough_function_without_noise_has_one_repeat_at_most():
    run = played(lambda x: np.sum(x**2 - np.cos(40 * x)), [(-1, 2)] * 3)
    assert run.evaluations.duplicated(["x0", "x1", "x2"]).sum() <= 1


def test_under_noise_it_beats_thompson_sampling_and_ignores_the_luckiest_value():
    env = ("ContinuousBandit-v0", {"problem": "hartmann3", "noise": 0.1})
    results = bt.compare(env, {"ours": AutoGP(), "theirs": GPTS()}, runs=30, jobs=1)
    medians = results.summary("recommendation_regret").set_index("agent")["median"]
    assert medians["ours"] < min(medians["theirs"], 0.01)


def test_a_constant_function_is_still_searched():
    run = played(lambda x: 1.0, [(0, 1)] * 2, horizon=40)
    assert not run.evaluations.duplicated(["x0", "x1"]).any()
