import math

import gymnasium as gym
import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

import banditarium as bt
from banditarium.agents import GPMW, Exp3P, Hedge
from banditarium.agents.games.hedge import MultiplicativeWeights
from banditarium.agents.games.payoffs import PayoffFunction, PayoffTable
from banditarium.envs.parallel import ParallelGame
from banditarium.experiments.running.papers import reproduce
from banditarium.kernels import SquaredExponential


def game(**keywords):
    return gym.make("AdversarialGameBandit-v0", **keywords)


def per_round(env, agent, runs):
    regrets = [bt.play(env, agent, seed).info["cumulative_regret"] for seed in range(runs)]
    return np.mean(regrets) / env.unwrapped.task.horizon


def test_three_rounds_of_gp_mw_by_hand():
    """Payoffs span [-4, 4]. The kernel is so short that all outcomes are independent N(0, 1)."""
    agent = GPMW(kernel=SquaredExponential(0.01))
    env = game(payoffs=[[4, -4], [0, 0]], noise=1, horizon=3)
    env.reset(seed=0)
    agent.reset(env.unwrapped.task, seed=0)
    for action, reward, opponent in [(0, 3.0, 0), (1, -1.0, 0), (0, 0.0, 0)]:
        agent.update(action, reward, {"opponent": opponent})
    # One value y gives mu = y / 2 and sigma = sqrt(1/2); no value gives 0 and 1.
    first = [2, 1.5 + 2 * math.sqrt(0.5), 1.5 + 2 * math.sqrt(0.5)]
    second = [2, 2, -0.5 + 2 * math.sqrt(0.5)]
    lead = (sum(first) - sum(second)) / 8
    eta = math.sqrt(8 * math.log(2) / 3)
    assert agent.weights.probabilities[0] == pytest.approx(1 / (1 + math.exp(-eta * lead)))


def test_hedge_by_hand():
    agent, env = Hedge(0.5), game(payoffs=[[2, 0], [1, 1]], feedback="full")
    env.reset(seed=0)
    agent.reset(env.unwrapped.task, seed=0)
    agent.update(0, 0.0, {"opponent": 0, "payoffs": np.array([2.0, 1.0])})
    assert agent.weights.probabilities[0] == pytest.approx(1 / (1 + math.exp(-0.25)))


def test_ada_hedge_by_hand():
    weights = MultiplicativeWeights(2, "adaptive", 10)
    weights.update(np.array([1.0, 0.0]))  # The gap is 1 - 1/2, so eta = 2 ln 2.
    assert weights.probabilities == pytest.approx([0.8, 0.2])
    weights.update(np.array([0.0, 1.0]))
    gap = math.log(0.8 + 0.2 * 4) / math.log(4) - 0.2
    assert weights.eta == pytest.approx(math.log(2) / (0.5 + gap))


@pytest.mark.parametrize("rate", ["paper", "adaptive"])
def test_weights_stay_finite(rate):
    weights = MultiplicativeWeights(3, rate, 10)
    weights.totals += [1e9, 0, 5e8]  # A million rounds of rewards up to 1e3.
    weights.update(np.array([1e3, 0, 500]))
    assert weights.probabilities.tolist() == [1, 0, 0]


@pytest.mark.parametrize("rate", ["paper", "adaptive"])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9)])
def test_gp_mw_moves_to_a_dominant_action_in_any_units(rate, scale, shift):
    payoffs = np.random.default_rng(0).random((4, 3))
    payoffs[2] += 1.5
    agent = GPMW(rate)
    bt.play(game(payoffs=scale * payoffs + shift, noise=0.3 * scale), agent, seed=0)
    assert agent.weights.probabilities[2] > 0.99


@pytest.mark.parametrize("kind", [GPMW, Hedge, Exp3P])
def test_constant_noiseless_payoffs(kind):
    env = game(payoffs=np.full((3, 3), 5.0), noise=0, feedback="full", horizon=60)
    run = bt.play(env, kind(), seed=0)
    assert (run.info["cumulative_regret"], set(run.actions)) == (0, {0, 1, 2})


def test_the_papers_matrix_games():
    ours = reproduce("matrix-game", jobs=1).ours.tolist()
    assert ours[:3] == pytest.approx([0.145, 0.30, 0.70], abs=0.04)
    assert ours[3] <= 0.20


def test_regret_per_round_falls_against_the_adaptive_opponent():
    regrets = [per_round(game(horizon=horizon), GPMW("adaptive"), 3) for horizon in (200, 3_000)]
    assert regrets[1] < regrets[0] / 2


def test_regret_per_round_falls_on_a_continuous_game():
    def payoff(a, b):
        return math.sin(3 * a[0]) * b[0] - (a[0] - 0.3) ** 2

    regrets = [per_round(game(payoffs=payoff, noise=0.1, horizon=t), GPMW(), 2) for t in (50, 500)]
    assert regrets[1] < regrets[0] / 2


def test_many_dimensions_use_a_capped_sobol_set():
    agent, env = GPMW(max_actions=50), game(payoffs=np.dot, bounds=[(0, 1)] * 5, horizon=10)
    run = bt.play(env, agent, seed=0)
    assert agent.points.shape == (50, 5)
    assert run.recommendation in env.action_space


@pytest.mark.parametrize("kind", [GPMW, Hedge])
def test_self_play_averages_to_the_equilibrium(kind):
    env = ParallelGame(payoffs="rock-paper-scissors", noise=0.1, horizon=4_000, feedback="full")
    frame = bt.play_together(env, kind(), seed=0)
    for _, moves in frame.groupby("player").action:
        assert np.bincount(moves) / 4_000 == pytest.approx([1 / 3] * 3, abs=0.04)


def test_sioux_falls_with_a_hundred_learners(real_data):
    real_data("SiouxFalls_net.tntp")
    hedge, gp_mw, exp3p = reproduce("routing", runs=1).ours
    assert hedge < gp_mw < exp3p / 2


@pytest.mark.parametrize("rate", [0.7, "adaptive"])
def test_draws_follow_the_weights(rate):
    weights, rng = MultiplicativeWeights(3, rate, 10), np.random.default_rng(0)
    weights.update(np.array([1.0, 0.0, 0.5]))
    shares = np.bincount([weights.draw(rng) for _ in range(10_000)]) / 10_000
    expected = np.exp(weights.eta * np.array([1.0, 0.0, 0.5]))
    assert shares == pytest.approx(expected / expected.sum(), abs=0.015)


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize(("n_arms", "form"), [(12, PayoffTable), (150, PayoffFunction)])
@pytest.mark.parametrize("noise", [1.0, 0.05])
def test_both_forms_of_the_belief_are_the_exact_gp(n_arms, form, noise, delay):
    env, agent = game(n_arms=n_arms, noise=noise, lengthscale=n_arms / 2), GPMW()
    env.reset(seed=0)
    agent.reset(task := env.unwrapped.task, seed=0)
    assert isinstance(agent.model, form)
    cells = np.random.default_rng(0).integers(n_arms, size=(60, 2))
    rewards = [env.unwrapped.game.matrices[0, a, b] for a, b in cells]
    for t, (a, b) in enumerate(cells):
        agent.model.forecast(a, {"opponent": b})
        if t >= delay:
            agent.model.add(rewards[t - delay])
    exact = GaussianProcessRegressor(RBF(n_arms / 2), alpha=noise**2, optimizer=None)
    exact.fit(cells[: 60 - delay], rewards[: 60 - delay])
    expected = exact.predict([(a, 5) for a in range(task.n_arms)], return_std=True)
    forecast = agent.model.forecast(0, {"opponent": 5})
    assert np.array(forecast) == pytest.approx(np.array(expected), abs=0.02 * noise)


def test_a_kernel_that_was_changed_between_runs_takes_effect():
    env, kernel, spreads = game(n_arms=5), SquaredExponential(1.0), []
    for kernel.variance in (1.0, 9.0):
        (agent := GPMW(kernel=kernel)).reset(env.unwrapped.task, seed=0)
        spreads.append(agent.model.forecast(0, {"opponent": 0})[1][0])
    assert spreads == pytest.approx([1, 3], rel=0.01)
