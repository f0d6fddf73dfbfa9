import math

import gymnasium as gym
import numpy as np
import optuna
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import GPEI, AutoGP, GaussianProcess
from banditarium.agents.gp.boundary import projected
from banditarium.agents.gp.limits import Limits
from banditarium.agents.gp.warp import SignedLog
from banditarium.kernels import SquaredExponential
from banditarium.tasks import Evaluation

NOTHING = np.empty((0, 1))


def lens(x, z=None):
    """The best point is a corner of two discs' overlap: (0, sqrt(3) / 2)."""
    return x[1], [(x[0] - 0.5) ** 2 + x[1] ** 2 - 1, (x[0] + 0.5) ** 2 + x[1] ** 2 - 1]


def lens_problem(function=lens, **keywords):
    return bt.Problem(function, [(-2, 2)] * 2, constraints=2, maximum=math.sqrt(0.75), **keywords)


def taught(rows):
    """An objective and its limits, from rows of a point, a value and a constraint."""
    model, slack = (GaussianProcess(SquaredExponential(0.5), noise=1e-4).clear(1) for _ in "ab")
    limits = Limits([slack])
    for x, value, constraint in rows:
        model.add([x], value)
        limits.record(Evaluation(np.array([x]), value, constraints=np.array([constraint])))
    return model, slack, limits


def test_the_score_is_improvement_over_the_best_feasible_point_times_the_chance():
    model, slack, limits = taught([(-0.5, 1.0, -0.4), (0.5, 3.0, 0.7)])
    points, score = np.array([[-0.9], [-0.2], [0.1]]), limits.improvement(model.posterior, NOTHING)
    (mean, std), (room, doubt) = model.predict(points), slack.predict(points)
    gain = (mean - 1) * stats.norm.cdf(mean, 1, std) + std**2 * stats.norm.pdf(mean, 1, std)
    assert np.exp(score(points)) == pytest.approx(gain * stats.norm.sf(0, room, doubt), rel=1e-5)
    slopes = (score(points + 1e-6) - score(points - 1e-6)) / 2e-6
    assert score.with_gradient(points)[1][:, 0] == pytest.approx(slopes, rel=1e-4)


def test_without_a_feasible_point_the_score_is_the_chance_alone():
    model, slack, limits = taught([(-0.5, 1.0, 0.4), (0.5, 3.0, 0.7)])
    points = np.array([[-0.9], [0.0], [0.49]])
    expected = stats.norm.logsf(0, *slack.predict(points))
    assert limits.improvement(model.posterior, NOTHING)(points) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("move", "rooms", "expected"),
    [
        ([0, 0], [1, 1], [0, 0]),
        ([3, 0], [1, 9], [1, 0]),
        ([3, 2], [1, 1], [1, 0]),
        ([0, 2], [1, 1], [-0.5, 1.5]),
    ],
)
def test_a_move_is_projected_onto_the_constraints(move, rooms, expected):
    slopes = np.array([[-1.0, 0], [-1, -1]])  # x <= the first room, and x + y <= the second.
    assert projected(np.array(move, float), slopes, np.array(rooms, float)) == pytest.approx(
        expected
    )


def test_constraints_that_exclude_each_other_give_no_move():
    assert projected(np.ones(1), np.array([[1.0], [-1]]), np.array([-1.0, -1])) == 0


def test_a_signed_log_keeps_signs_and_can_be_undone():
    warp, values = SignedLog(2.0), np.array([-1e6, -1, 0, 3])
    assert (np.sign(warp(values)) == np.sign(values)).all()
    assert warp.restore(warp(values), np.zeros(4))[0] == pytest.approx(values)
    slopes = (warp(values + 1e-3) - warp(values - 1e-3)) / 2e-3
    assert np.exp(warp.log_slopes(values)) == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize("kind", [AutoGP, GPEI])
@pytest.mark.parametrize("env_id", ["ContinuousBandit-v0", "MultiWorkerBandit-v0"])
def test_it_finds_an_optimum_where_two_boundaries_meet(kind, env_id):
    run = bt.play(gym.make(env_id, problem=lens_problem(), horizon=50), kind(), seed=0)
    assert run.info["simple_regret"] < 2e-3
    assert max(lens(run.best)[1]) <= 0


@pytest.mark.parametrize("kind", [AutoGP, GPEI])
def test_it_finds_a_region_that_random_points_would_miss(kind):
    def ball(x):  # A share of 3e-5 of the box.
        return -x[0], [1e6 * (np.sum((x - 0.4) ** 2) - 0.01)]

    run = bt.optimize(bt.Problem(ball, [(-1, 1)] * 4, constraints=1), 50, agent=kind(), seed=0)
    assert run.info["best_value"] > -0.35


def test_it_copes_with_noise_and_failures():
    problem = lens_problem(lambda x: math.nan if x[1] < -1 else lens(x))
    env = gym.make("ContinuousBandit-v0", problem=problem, noise=0.1, horizon=60)
    run = bt.play(env, AutoGP(), seed=0)
    assert max(lens(run.best)[1]) <= 0
    assert run.best[1] > 0.8


def test_it_keeps_to_constraints_with_fidelities():
    problem = lens_problem(fidelities=[(0, 1)], cost=lambda z: 0.02 + z[0])
    run = bt.optimize(problem, 30, seed=0)
    assert max(lens(run.best)[1]) <= 0
    assert run.info["simple_regret"] < 0.02


def test_in_optuna_it_keeps_to_constraints_that_some_trials_lack():
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["small", "large"])
        width, rate = trial.suggest_int("width", 1, 100), trial.suggest_float("rate", 0, 1)
        trial.set_constraint("size", width * len(kind) - 200)
        if trial.number == 12:
            trial.set_constraint("rare", -1)
        return width + (kind == "large") - 30 * (rate - 0.3) ** 2

    study = optuna.create_study(sampler=bt.OptunaSampler(seed=0), direction="maximize")
    study.optimize(objective, 45)
    assert 40.5 < study.best_value <= 41
