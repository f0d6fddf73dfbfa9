import math

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import SafeOpt
from banditarium.agents.gp.posterior import Posterior
from banditarium.agents.search.safe_opt import choose, expands
from banditarium.errors import SettingError, TaskError
from banditarium.kernels import SquaredExponential
from banditarium.tasks import Prior

NOTHING = np.empty((0, 1))


def belief(points, values, lengthscale=1.0):
    prior = Prior(SquaredExponential(lengthscale), 1e-6)
    return Posterior.build(prior, column(points), np.array(values, float), np.ones(len(points)))


def column(numbers):
    return np.array(numbers, float)[:, None]


def test_the_safe_region_ends_where_the_bound_reaches_zero():
    # With k = exp(-x^2 / 2), the slack's lower bound is k - 2 sqrt(1 - k^2): 0 where k^2 = 4/5.
    edge = math.sqrt(math.log(5 / 4))
    points = column([0, 0.2, edge - 1e-3, edge + 1e-3, 0.9])
    assert choose(points, belief([0], [0]), [belief([0], [1])], 2, NOTHING) == 2
    tighter = belief([0], [0.5])  # Its region ends at sqrt(log(17/16)) = 0.246.
    assert choose(points, belief([0], [0]), [belief([0], [1]), tighter], 2, NOTHING) == 1


def test_a_point_that_cannot_be_best_is_played_only_to_expand():
    # At 0.4 the objective is at most 10 exp(-2) + 2 = 3.4, against 10. The slack there is at most
    # 1.69, which would lift the lower bound at 0.6 from -0.26 to 1.7, and at 5 hardly from -2.
    objective, slacks = belief([0], [10], 0.2), [belief([0], [1])]
    assert choose(column([0, 0.4, 0.6]), objective, slacks, 2, NOTHING) == 1
    assert choose(column([0, 0.4, 5]), objective, slacks, 2, NOTHING) == 0


def test_expansion_agrees_with_a_rebuilt_posterior():
    slack, found = belief([0, 0.3], [1, 0.6], 0.5), set()
    for x in np.linspace(-0.2, 0.45, 9):
        (mean,), (std,) = slack.predict(column([x]))
        rebuilt = belief([0, 0.3, x], [1, 0.6, mean + 2 * std], 0.5)
        for other in np.linspace(-1, 1, 21):
            (mean,), (std,) = rebuilt.predict(column([other]))
            assert expands(column([x]), column([other]), [slack], 2)[0] == (mean >= 2 * std)
            found.add(bool(mean >= 2 * std))
    assert found == {False, True}


def test_a_running_point_is_not_played_again_and_makes_none_safe():
    points, objective, slacks = column([0, -0.3, 0.4, 0.55]), belief([0], [0]), [belief([0], [1])]
    assert choose(points, objective, slacks, 2, NOTHING) == 2
    assert choose(points, objective, slacks, 2, column([0.4])) == 1


@pytest.mark.parametrize("env_id", ["ContinuousBandit-v0", "MultiWorkerBandit-v0"])
def test_with_a_known_prior_it_is_safe_and_finds_the_optimum(env_id):
    env = gym.make(env_id, problem="safe-gp-sample", horizon=100)
    runs = [bt.play(env, SafeOpt(), seed) for seed in range(3)]
    assert all(not run.actions[0].any() for run in runs)
    assert sum(run.info["violations"] for run in runs) <= 1
    assert np.median([run.info["simple_regret"] for run in runs]) < 0.05


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_without_a_prior_it_is_safe_at_any_scale_and_after_a_history(scale):
    def disc(a, b):
        return math.nan if a < -0.3 else (a + b, [scale * (a * a + b * b - 0.5)])

    space = {"a": (-1, 1), "b": (-1, 1)}
    problem = bt.Problem(disc, space, constraints=1, safe_point={"a": 0, "b": -0.2})
    history = bt.optimize(problem, 20, agent=SafeOpt(), seed=0).evaluations
    run = bt.optimize(problem, 60, agent=SafeOpt(), history=history, seed=0)
    assert run.info["violations"] <= 1
    assert run.info["best_value"] > 0.9
    assert run.evaluations["failed"].sum() < 15


def test_it_is_never_sent_to_an_unsafe_point_to_avoid_a_repeat():
    space = {"n": bt.Range(0, 40, integer=True)}
    problem = bt.Problem(lambda n: (n, [n / 10 - 1]), space, constraints=1, safe_point={"n": 0})
    agent = SafeOpt(constraint_kernel=SquaredExponential(0.5), constraint_noise=0)
    history = bt.optimize(problem, 2, agent=agent, seed=0).evaluations
    run = bt.optimize(problem, 30, agent=agent, history=history, seed=0)
    assert run.info["violations"] == 0
    assert run.best["n"] >= 9


def test_what_it_refuses():
    with pytest.raises(TaskError, match="safe_point"):
        bt.play(gym.make("ContinuousBandit-v0", problem="gardner"), SafeOpt())
    for keywords in [{"initial_points": 5}, {"beta": -1}, {"constraint_noise": -1}]:
        with pytest.raises(SettingError):
            SafeOpt(**keywords)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_a_safe_sample_has_a_safe_centre_and_a_true_optimum(dim):
    env = gym.make("ContinuousBandit-v0", problem="safe-gp-sample", dim=dim).unwrapped
    for seed in range(3):
        env.reset(seed=seed)
        problem, points = env.problem, np.random.default_rng(0).uniform(-1.1, 1.1, (1_500, dim))
        values, constraints = map(
            np.array, zip(*map(problem.measure, points.clip(-1, 1)), strict=True)
        )
        assert problem.measure(env.task.safe_point)[1][0] <= -0.5
        assert 0 <= problem.maximum + 1e-9 - values[constraints[:, 0] <= 0].max() < 0.06 * dim**2
        assert problem.minimum <= values.min() + 1e-9


def test_a_safe_point_that_is_not_feasible_is_named():
    problem = bt.Problem(
        lambda x: (x, [x - 0.5]), {"x": (0, 1)}, constraints=1, safe_point={"x": 1}
    )
    with pytest.raises(TaskError, match=r"safe_point is not feasible.*\[0.5\]") as caught:
        bt.optimize(problem, 20, agent=SafeOpt(), seed=0)
    assert len(caught.value.run.evaluations) == 2
