"""Objectives as real ones are: diverging, steep, penalised, flaky, discrete, or parallel."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import rosen
from scipy.spatial.distance import pdist

import banditarium as bt
from banditarium.agents import GPEI, GPTS, GPUCB, AutoGP
from banditarium.tasks import Query

each_agent = pytest.mark.parametrize("agent", [GPUCB, GPTS, GPEI, AutoGP])
BRANIN_BOX = [(-5, 10), (0, 15)]
FEATURES = np.random.default_rng(0).normal(size=(200, 10)) * np.geomspace(0.2, 3, 10)
TARGETS = FEATURES.sum(axis=1) + np.random.default_rng(1).normal(size=200)


def branin_regret(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * (np.cos(x[0]) + 1)


def loss_after_descent(x):
    rate, momentum, decay = x
    weights = velocity = np.zeros(10)
    for batch, targets in zip(FEATURES.reshape(20, 10, 10), TARGETS.reshape(20, 10), strict=True):
        gradient = batch.T @ (batch @ weights - targets) / 10 + decay * weights
        velocity = momentum * velocity + gradient
        weights = weights - rate * velocity
    return np.mean((FEATURES @ weights - TARGETS) ** 2)


def runs(function, bounds, agent, horizon, seeds=5):
    problem = bt.Problem(function, bounds, minimize=True)
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=horizon)
    return [bt.play(env, agent(), seed) for seed in range(seeds)]


@each_agent
def test_a_diverging_loss(agent):
    bounds = [bt.Range(1e-4, 3, log=True), (0, 0.99), bt.Range(1e-5, 1, log=True)]
    losses = [
        loss_after_descent(run.best) for run in runs(loss_after_descent, bounds, agent, 100, 15)
    ]
    assert np.median(losses) < 1.033  # Optuna's TPE, on the same seeds.
    assert max(losses) < 1.2


@each_agent
def test_rosenbrock(agent):
    regrets = [rosen(run.best) for run in runs(lambda x: rosen(x), [(-5, 10)] * 4, agent, 100)]
    assert np.median(regrets) < 26 / 4  # Optuna's TPE gets 26.


@each_agent
def test_a_huge_penalty(agent):
    played = runs(lambda x: 1e10 if sum(x) > 14 else branin_regret(x), BRANIN_BOX, agent, 60)
    assert max(branin_regret(run.best) for run in played) < 0.05


@each_agent
@pytest.mark.filterwarnings("ignore:.*fail")
def test_failures_at_random(agent):
    rng = np.random.default_rng(0)

    def flaky(x):
        return np.nan if rng.random() < 0.15 else branin_regret(x)

    regrets = [branin_regret(run.best) for run in runs(flaky, BRANIN_BOX, agent, 60)]
    assert np.median(regrets) < 0.005


@each_agent
@pytest.mark.filterwarnings("ignore:.*fail")
def test_a_region_that_always_fails_is_avoided(agent):
    played = runs(lambda x: np.nan if x[0] > 5 else branin_regret(x), BRANIN_BOX, agent, 60)
    # Random search would fail a third of the time.
    assert np.mean([run.evaluations.failed[20:].mean() for run in played]) < 1 / 6
    assert np.median([branin_regret(run.best) for run in played]) < 0.005


@pytest.mark.parametrize("agent", [GPEI, AutoGP])
@pytest.mark.parametrize(("side", "dim", "horizon"), [(10, 2, 60), (3, 3, 27), (6, 4, 60)])
def test_a_noiseless_grid_is_never_repeated(agent, side, dim, horizon):
    bounds = [bt.Range(1, side, integer=True)] * dim
    for run in runs(lambda x: np.sum((x - 2.2) ** 2), bounds, agent, horizon):
        assert not run.evaluations.iloc[:, :dim].duplicated().any()
        assert list(run.best) == [2] * dim


@pytest.mark.parametrize("agent", [GPUCB, GPEI, AutoGP])
def test_idle_workers_go_to_different_points(agent):
    env = gym.make("MultiWorkerBandit-v0", problem="hartmann3", workers=20, horizon=20)
    player = agent()
    bt.play(env, player, seed=0)
    batch = []
    for _ in range(20):
        batch.append(Query(player.suggest(batch).point))
    assert np.median(pdist([query.point for query in batch])) > 0.1


@pytest.mark.parametrize("agent", [GPEI, AutoGP])
def test_a_polished_peak_is_left_for_the_unknown(agent):
    def two_pits(x):
        return -np.exp(-np.sum((x + 0.4) ** 2) / 0.5) - 2 * np.exp(-np.sum((x - 0.6) ** 2) / 0.02)

    played = runs(two_pits, [(-1, 1)] * 2, agent, 200, seeds=3)
    assert all(run.evaluations.duplicated(["x0", "x1"]).sum() <= 1 for run in played)
    assert np.median([two_pits(run.best) for run in played]) < -2


@pytest.mark.parametrize("agent", [GPEI, AutoGP])
def test_noise_on_a_small_grid_is_found_and_measured(agent):
    problem = bt.Problem(lambda x: -np.sum((x - 3) ** 2) / 20, [bt.Range(1, 8, integer=True)] * 2)
    env = gym.make("ContinuousBandit-v0", problem=problem, noise=0.5, horizon=60)
    assert bt.play(env, agent(), seed=0).evaluations.duplicated(["x0", "x1"]).sum() > 10


@each_agent
def test_a_penalty_at_random_spoils_no_good_point(agent):
    rng = np.random.default_rng(0)

    def flaky(x):
        return 1e4 if rng.random() < 0.15 else np.sum((x - 0.37) ** 2)

    for run in runs(flaky, [(-1, 1)] * 3, agent, 80):
        assert np.sum((run.best - 0.37) ** 2) < 0.02


@each_agent
def test_the_slopes_of_a_ridge_are_not_penalties(agent):
    problem = bt.Problem(lambda x: -((x[0] - x[1]) ** 2), [(-1, 1)] * 2)
    bt.play(gym.make("ContinuousBandit-v0", problem=problem), player := agent(), seed=0)
    model = player.model
    assert len(model.succeeded()) > 0.8 * len(model.sifted().order)


@each_agent
def test_a_fixed_kernel_gives_the_textbook_belief(agent):
    kernel = bt.kernels.Matern52(0.5, variance=1e4)
    problem = bt.Problem(lambda x: -np.exp(3 * np.sum((x - 0.37) ** 2)), [(-1, 1)] * 2)
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=30)
    table = bt.play(env, player := agent(kernel=kernel, noise=0.1), seed=0).evaluations
    points = table[["x0", "x1"]].to_numpy()
    gram = kernel(points, points)
    expected = gram @ np.linalg.solve(gram + 0.01 * np.eye(30), table.value)
    assert player.belief(points)[0] == pytest.approx(expected, rel=1e-4, abs=1e-3)
