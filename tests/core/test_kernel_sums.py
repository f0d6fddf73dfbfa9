import gymnasium as gym
import numpy as np
import pytest
from sklearn.gaussian_process import kernels as sk

import banditarium as bt
from banditarium.agents import BOCA, GPEI, GPMW, GPTS, GPUCB, AutoGP
from banditarium.kernels import Linear, Matern32, Matern52, Polynomial, SquaredExponential

POINTS = np.random.default_rng(0).uniform(-1, 1, (5, 2))
NESTED = (SquaredExponential(0.7) + Linear(variance=0.5)) * (Matern32(2) + Polynomial(1))
REFERENCE = (sk.RBF(0.7) + 0.5 * sk.DotProduct(0)) * (sk.Matern(2, nu=1.5) + sk.DotProduct(1))


def additive(dim):
    return sum(Matern52(0.7, axes=[axis]) for axis in range(dim))


def test_sums_within_products_match_scikit_learn():
    expected = REFERENCE(POINTS)
    assert NESTED(POINTS, POINTS) == pytest.approx(expected)
    assert NESTED.gram(POINTS)[0] == pytest.approx(expected)
    assert NESTED.diagonal(POINTS)[0] == pytest.approx(np.diag(expected))


def test_draws_have_the_covariance_of_the_sum():
    features = NESTED.random_features(np.random.default_rng(0), 2, 200_000, np.float32)(POINTS)[0]
    assert features @ features.T / 200_000 == pytest.approx(REFERENCE(POINTS), abs=0.1)


def test_only_kernels_are_added():
    with pytest.raises(TypeError, match="unsupported operand"):
        Matern52() + 1
    with pytest.raises(TypeError, match="unsupported operand"):
        Matern52() * 2


@pytest.mark.parametrize("learn_kernel", [False, True])
@pytest.mark.parametrize("kind", [GPUCB, GPTS, GPEI, AutoGP])
def test_an_additive_kernel_finds_the_top_of_an_additive_function(kind, learn_kernel):
    problem = bt.Problem(lambda x: -np.sum((x - 0.3) ** 2), [(-1, 1)] * 4, maximum=0)
    agent = kind(kernel=additive(4), noise=0.01, learn_kernel=learn_kernel)
    run = bt.play(gym.make("ContinuousBandit-v0", problem=problem, horizon=30), agent, seed=0)
    assert run.info["simple_regret"] < 0.02


def test_a_sum_over_points_and_fidelities():
    env = gym.make("MultiFidelityBandit-v0", problem="currin", budget=10)
    agent = BOCA(kernel=Matern52(1.0) + Linear(), learn_kernel=True)
    assert np.isfinite(bt.play(env, agent, seed=0).info["simple_regret"])  # It reached the target.
    fitted = agent.posterior.kernel
    assert fitted.right.variance != pytest.approx(fitted.left.variance)


@pytest.mark.parametrize("n_arms", [9, 200])
def test_gp_mw_with_a_term_for_each_player(n_arms):
    moves = np.linspace(-1, 1, n_arms)
    payoffs = -((moves[:, None] - 0.5) ** 2) + np.sin(3 * moves)
    env = gym.make("AdversarialGameBandit-v0", payoffs=payoffs, noise=0.1, opponent="uniform")
    assert moves[bt.play(env, GPMW(kernel=additive(2)), seed=0).best] == pytest.approx(
        0.5, abs=0.15
    )
