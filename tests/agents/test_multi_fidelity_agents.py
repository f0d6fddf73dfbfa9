import math

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import brentq

import banditarium as bt
from banditarium.agents import BOCA, GPUCB, MFGPUCB
from banditarium.kernels import SquaredExponential

each_agent = pytest.mark.parametrize("kind", [BOCA, MFGPUCB])


def hill(x):
    return math.exp(-8 * np.sum((x - 0.7) ** 2))


def make(function, cost, dim=2, **keywords):
    problem = bt.Problem(function, [(0, 1)] * dim, fidelities=[(0, 1)], cost=cost, maximum=1)
    return gym.make("MultiFidelityBandit-v0", problem=problem, **keywords)


def finals(env_id, agent, runs, **keywords):
    results = bt.compare(env_id, [agent], env_kwargs=keywords, runs=runs, jobs=1)
    return results.to_frame(final=True).simple_regret


def test_the_fidelity_rule_by_hand():
    """With no data, sigma = 1 everywhere, and phi(z) = exp(-(1 - z)^2 / 2) in action units."""
    env = make(lambda x, z: hill(x), lambda z: 0.1 + 0.9 * z[0], dim=1)
    agent = BOCA(beta=4, kernel=SquaredExponential(1.0), noise=0.1)
    agent.reset(env.unwrapped.task, seed=0)

    def chosen(c, spare=10):
        agent.c = c
        return agent.choose_fidelity(agent.posterior, np.zeros(1), spare)

    def gamma(z):
        return math.sqrt(1 - math.exp(-((1 - z) ** 2))) * (0.55 + 0.45 * z) ** (1 / 4)

    assert chosen(0.99 / gamma(-1)).tolist() == [-1]
    # gamma dips below gamma(-1) again near the target, but xi > max xi / 2 needs z < 0.4695.
    dip = brentq(lambda z: gamma(z) - gamma(-1) / 1.01, 0, 0.4695)
    assert 0 < chosen(1.01 / gamma(-1))[0] - dip < 2 * 2 / 128  # The next candidate up.
    assert chosen(1.01 / gamma(0.4695)) is None
    assert chosen(0.1, spare=0.05) is None


@pytest.mark.parametrize(
    ("problem", "budget"), [("hartmann3", 20), ("hartmann6", 20), ("currin", 22)]
)
def test_boca_halves_gp_ucbs_regret(problem, budget):
    ours, theirs = (
        finals("MultiFidelityBandit-v0", agent, 40, problem=problem, budget=budget).mean()
        for agent in (BOCA(), GPUCB())
    )
    assert ours <= theirs / 2


def test_useless_fidelities_cost_boca_little():
    keywords = {"problem": "gp-sample", "fidelity_lengthscale": 0.01, "budget": 124}
    ours, theirs = (
        finals("MultiFidelityBandit-v0", a, 40, **keywords).mean() for a in (BOCA(), GPUCB())
    )
    assert ours <= 2 * theirs


def test_boca_on_real_supernovae(real_data):
    real_data("davis2007.txt")
    ours, theirs = (
        finals("SupernovaBandit-v0", agent, 20, data="davis2007").median()
        for agent in (BOCA(), GPUCB())
    )
    assert ours < min(0.002, theirs / 2)


@each_agent
def test_one_dimension_uses_cheap_queries_and_ends_at_the_target(kind):
    env = make(
        lambda x, z: hill(x) - 0.3 * (1 - z[0]) * x[0], lambda z: 0.02 + z[0] ** 2, 1, noise=0.1
    )
    run = bt.play(env, kind(), seed=0)
    at_target = run.curves["at_target"]
    assert not at_target[10:].all()  # The design has at most ten points.
    assert at_target[-4:].all()
    assert run.info["simple_regret"] < 0.01


@each_agent
def test_a_fidelity_a_million_times_cheaper(kind):
    env = make(lambda x, z: hill(x) - 0.1 * (1 - z[0]), lambda z: 1e-6 ** (1 - z[0]), noise=0.02)
    run = bt.play(env, kind(), seed=0)
    assert run.info["spent"] > 29
    assert len(run.steps) < 400
    assert run.info["simple_regret"] < 0.01


@pytest.mark.parametrize(
    "cheap",
    [lambda x: hill(1 - x), lambda x: -hill(x), lambda x: 0.0, lambda x: math.sin(1e5 * x[0])],
)
@each_agent
def test_a_fidelity_that_misleads(kind, cheap):
    env = make(lambda x, z: hill(x) if z[0] == 1 else cheap(x), lambda z: 0.05 + 0.95 * z[0] ** 2)
    runs = [bt.play(env, kind(), seed) for seed in range(9)]
    assert all(run.curves["at_target"].sum() >= 4 for run in runs)
    assert all(run.recommendation in env.action_space for run in runs)
    assert np.median([run.info["simple_regret"] for run in runs]) < 0.01


@each_agent
@pytest.mark.parametrize(
    "keywords", [{"budget": 1}, {"budget": 2.5}, {"max_queries": 1}, {"max_queries": 9}]
)
def test_a_tiny_allowance_still_reaches_the_target(kind, keywords):
    run = bt.play(gym.make("MultiFidelityBandit-v0", **keywords), kind(), seed=0)
    assert run.info["at_target"]
    assert math.isfinite(run.info["recommendation_regret"])


@each_agent
def test_with_a_flat_cost_there_is_only_the_target(kind):
    run = bt.play(make(lambda x, z: hill(x) * z[0], lambda z: 2.0), kind(), seed=0)
    assert run.curves["at_target"].all()
    assert run.info["simple_regret"] < 0.01


def test_mf_gp_ucb_raises_its_bias_bound_when_a_level_is_further_off():
    agent = MFGPUCB(levels=2, beta=4, kernel=SquaredExponential(), noise=0.001)
    agent.reset(make(lambda x, z: 0, lambda z: 0.1 + z[0]).unwrapped.task, seed=0)
    agent.zeta = 0.1
    agent.observe(bt.Evaluation(np.zeros(2), 0.2, -np.ones(1)))
    agent.observe(bt.Evaluation(np.zeros(2), 0.25, np.ones(1)))
    assert agent.zeta == 0.1
    agent.observe(bt.Evaluation(np.zeros(2), 0.7, np.ones(1)))
    assert agent.zeta == pytest.approx(2 * (0.5 - 2 * math.sqrt(2) * 0.001), abs=1e-5)
