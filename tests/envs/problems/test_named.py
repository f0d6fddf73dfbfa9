import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import minimize

import banditarium as bt
from banditarium.envs.problems.named import NAMED

MAXIMA = {
    "branin": -0.3978873577,
    "currin": 13.7987220447,
    "hartmann3": 3.8627797873,
    "hartmann6": 3.3223680114,
    "borehole": 309.5755876604,
    "park1": 25.5892541586,
    "park2": 5.9260373993,
    "currin14": 7 * 13.7987220447,
    "hartmann12": 2 * 3.3223680114,
    "hartmann18": 3 * 3.3223680114,
}


def searched(problem, sign, starts=12):
    def loss(point):
        return -sign * problem.evaluate(problem.bounds.decode(point))

    dim, rng = len(problem.bounds), np.random.default_rng(0)
    points = sorted(rng.uniform(-1.3, 1.3, (1_000, dim)).clip(-1, 1), key=loss)[:starts]
    return -sign * min(minimize(loss, x, bounds=[(-1, 1)] * dim, tol=1e-12).fun for x in points)


@pytest.mark.parametrize("name", [name for name in NAMED if not NAMED[name].problem.constraints])
def test_the_stated_extremes_are_reached_and_never_beaten(name):
    problem = NAMED[name].problem
    assert problem.maximum == pytest.approx(MAXIMA[name], abs=1e-9)
    if len(problem.bounds) <= 8:
        assert 0 <= problem.maximum - searched(problem, 1) + 1e-12 < 1e-6
        assert 0 <= searched(problem, -1) - problem.minimum + 1e-12 < 1e-4


@pytest.mark.parametrize(
    ("name", "x", "z", "value", "cost"),
    [
        ("branin", [0, 6], [0, 0, 0], -(20 - 10 / (8 * math.pi) - 0.05), 0.05),
        ("branin", [math.pi, 2.275], [1, 1, 1], -0.3978873577, 1),
        ("currin", [0, 0.5], [0.5], 3 * (1 - 0.95 / math.e), 0.35),
        ("currin", [0, 0], [1], 3, 1.1),
        ("hartmann3", [0.114614, 0.555649, 0.852547], [1, 1], 3.86278, 1),
        ("park1", [0, 1, 0, 1], None, 0.5 + 3 * math.e, None),
        ("currin14", [0, 0] * 7, None, 21, None),
    ],
)
def test_hand_computed_values(name, x, z, value, cost):
    problem = NAMED[name].problem
    assert problem.evaluate(x, z) == pytest.approx(value, abs=1e-5)
    assert cost is None or problem.cost(np.array(z, float)) == pytest.approx(cost)


def test_a_hartmann_fidelity_lowers_its_own_peak():
    problem, centre = NAMED["hartmann3"].problem, [0.3689, 0.117, 0.2673]
    assert problem.evaluate(centre) - problem.evaluate(centre, [0, 1]) == pytest.approx(0.1)
    assert problem.cost(np.array([0.5, 0.5])) == pytest.approx(0.05 + 0.95 / 32)


def test_boreholes_crude_model():
    problem = NAMED["borehole"].problem
    x = problem.bounds.decode(np.zeros(8))
    high, low = problem.evaluate(x), problem.evaluate(x, [0])
    assert (high, low / high) == pytest.approx((70.87, 5 / (2 * math.pi)), abs=0.01)


@pytest.mark.parametrize("name", ["branin", "hartmann3"])
def test_scrambling_moves_the_optimum_and_keeps_its_value(name):
    env = gym.make("ContinuousBandit-v0", problem=name, randomize=True, horizon=10**5).unwrapped
    probe = np.linspace(-0.8, 0.3, env.task.dim)
    assert (
        len({env.reset(seed=seed) and env.step(probe)[4]["true_value"] for seed in range(5)}) >= 3
    )
    as_played = bt.Problem(lambda point: env.step(point)[4]["true_value"], [(-1, 1)] * len(probe))
    assert searched(as_played, 1) == pytest.approx(env.problem.maximum, abs=1e-6)


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_a_gp_samples_extremes_stand_up_to_another_search(dim):
    env = gym.make("ContinuousBandit-v0", problem="gp-sample", dim=dim).unwrapped
    for seed in range(3):
        env.reset(seed=seed)
        assert searched(env.problem, 1) <= env.problem.maximum + 1e-9
        assert searched(env.problem, -1) >= env.problem.minimum - 1e-9


def test_gp_samples_follow_the_tasks_prior():
    env = gym.make("MultiFidelityBandit-v0", problem="gp-sample", dim=1).unwrapped
    values = []
    for seed in range(300):
        env.reset(seed=seed)
        values.append([env.problem.evaluate([x], [z]) for x, z in [(0, 1), (0.3, 1), (0, 0)]])
    inputs = [[0, 1], [0.3, 1], [0, -1]]
    expected = (env.task.prior.kernel * env.task.fidelity_kernel)(inputs, inputs)
    assert expected[0] == pytest.approx([1, math.exp(-0.5), math.exp(-0.5)])
    assert np.cov(np.transpose(values)) == pytest.approx(expected, abs=0.2)


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # SciPy 1.15's SLSQP.
@pytest.mark.parametrize(("name", "published"), [("gardner", 0.2532), ("welded-beam", 1.724852)])
def test_the_constrained_optima_are_those_of_a_search_and_of_the_papers(name, published):
    problem, rng = NAMED[name].problem, np.random.default_rng(0)
    limits = {"type": "ineq", "fun": lambda x: -np.array(problem.measure(x)[1])}
    box = list(zip(problem.bounds.low, problem.bounds.high, strict=True))
    starts = problem.bounds.decode(rng.uniform(-1, 1, (20, len(box))))
    ends = [
        minimize(problem.evaluate, x, bounds=box, constraints=limits, tol=1e-12) for x in starts
    ]
    best = min(end.fun for end in ends if max(problem.measure(end.x)[1]) < 1e-6)
    assert problem.minimum == pytest.approx(best, abs=1e-6)
    assert problem.minimum == pytest.approx(published, abs=5e-5)
    assert problem.maximum == pytest.approx(searched(problem, 1))
