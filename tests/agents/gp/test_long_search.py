import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import GaussianProcess
from banditarium.agents.gp.acquisition import UpperBound
from banditarium.agents.gp.maximiser import FAR_CANDIDATES, FULL_SEARCHES, Climber
from banditarium.agents.gp.posterior import Posterior
from banditarium.blas import one_thread
from banditarium.kernels import Matern52
from banditarium.search_space import SearchSpace


class Counted(UpperBound):
    scored = 0

    def rule(self, mean, std):
        self.scored += len(mean)
        return super().rule(mean, std)


@one_thread
def test_a_late_search_scores_few_points_and_still_finds_the_top():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3 * FULL_SEARCHES, 2))
    posterior = GaussianProcess(Matern52(0.4), noise=0.1).fit(x, np.sin(5 * x).sum(1)).posterior
    climber, scored = Climber(SearchSpace("bounds", [(-1, 1)] * 2), rng), []
    for _ in x:
        climber(counted := Counted(posterior, 2.0), posterior)
        scored.append(counted.scored)
    assert min(scored[:FULL_SEARCHES]) > FAR_CANDIDATES  # However many points it was told.
    assert scored[-1] < scored[0] / 5
    other = GaussianProcess(Matern52(0.4), noise=0.1).fit(x, np.cos(2 * x - 1).sum(1)).posterior
    bound, grid = UpperBound(other, 2.0), np.mgrid[-1:1:81j, -1:1:81j].reshape(2, -1).T
    found = [climber(bound, other) for _ in range(20)][-1]
    assert bound(found[None])[0] >= bound(grid).max() - 1e-4


def test_gpei_polishes_late_in_a_run_and_repeats_nothing():
    env = gym.make("ContinuousBandit-v0", problem="branin", noise=0.0, horizon=400)
    run = bt.play(env, bt.agents.GPEI(), seed=0)
    assert len(np.unique(run.actions, axis=0)) == 400
    assert (run.actions == run.recommendation).all(axis=1).any()
    assert run.info["simple_regret"] < 1e-5


@pytest.mark.parametrize("agent", [bt.agents.GPUCB, bt.agents.GPEI])
def test_a_late_search_plays_valid_points_of_a_mixed_space(agent):
    space = {"x": bt.Range(-1, 1), "k": bt.Range(1, 20, integer=True), "c": bt.Choice(list("abc"))}
    problem = bt.Problem(lambda x, k, c: (c == "b") - (x - 0.3) ** 2 - (k - 7) ** 2 / 50, space)
    run = bt.play(gym.make("ContinuousBandit-v0", problem=problem, horizon=300), agent(), seed=0)
    assert run.best == {"x": pytest.approx(0.3, abs=0.01), "k": 7, "c": "b"}


@pytest.mark.parametrize(("count", "factor"), [(100, 1), (400, 8)])
def test_a_model_that_settles_doubts_less_only_in_a_long_search(count, factor):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (count, 1))
    y = x[:, 0] + 0.3 * rng.standard_normal(count)
    doubting, settling = (
        GaussianProcess(searching=True, settles=settles).fit(x, y).posterior.kernel.variance
        for settles in (False, True)
    )
    assert doubting / settling == pytest.approx(factor)  # 4^2 against 4^(2 * 100 / count).


def test_gp_ucb_stays_on_a_noiseless_peak_that_it_has_found():
    env = gym.make("ContinuousBandit-v0", problem="branin", noise=0.0, horizon=320)
    regret = bt.play(env, bt.agents.GPUCB(), seed=100).curves["cumulative_regret"]
    assert regret[-1] - regret[100] < 1  # One random point would add about 50.


def test_among_failures_a_large_model_stays_equal_to_one_built_afresh():
    rng, model = np.random.default_rng(0), GaussianProcess(Matern52(0.4), noise=0.1)
    points, probes = rng.uniform(-1, 1, (260, 2)), rng.uniform(-1, 1, (20, 2))
    points[200:220] = points[:20]  # Repeats of successes, and of failures.
    for count, point in enumerate(points):
        model.add(point, np.sin(3 * point.sum()) + rng.normal(0, 0.1), failed=bool(point[0] > 0.6))
        posterior = model.posterior
        if count > 170:
            rows = model.sifted().rows
            assert model.sifted().successes < len(rows.points)
            afresh = Posterior.build(posterior.prior, *rows[:3])
            afresh = afresh.hallucinate(model.sifted().accidents, -1.0)
            np.testing.assert_allclose(posterior.predict(probes), afresh.predict(probes), atol=1e-8)
