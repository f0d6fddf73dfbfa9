import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import BOCA, GPUCB, MFGPUCB, AutoGP
from banditarium.agents.gp import GaussianProcess
from banditarium.agents.gp.dataset import Rows
from banditarium.agents.gp.trend import Trend
from banditarium.agents.search.audition import Audition
from banditarium.agents.search.equal_searches import EqualSearches
from banditarium.agents.search.rungs import nearest_within
from banditarium.agents.search.survey import noise_hides_bias
from banditarium.kernels import SquaredExponential
from banditarium.tasks import Queries
from banditarium.wrappers import DiscreteFidelity

CHEAP = -np.ones(1)


def hill(x):
    return math.exp(-8 * np.sum((x - 0.7) ** 2))


def peaks(x):
    return float(np.sum(np.cos(14 * (x - 0.3)) - 3 * (x - 0.3) ** 2 - 1))


def problem_of(target, cheap, dim=2, maximum=1, **keywords):
    def function(x, z):
        return target(x) if z[0] == 1 else cheap(x)

    keywords |= {"cost": lambda z: 0.01 + 0.99 * z[0] ** 2, "maximum": maximum}
    return bt.Problem(function, [(0, 1)] * dim, fidelities=[(0, 1)], **keywords)


def make(problem, **keywords):
    return gym.make("MultiFidelityBandit-v0", problem=problem, **keywords)


def typical_regret(env, agent, runs):
    regrets = [bt.play(env, agent, seed).info["simple_regret"] for seed in range(runs)]
    return stats.gmean(np.maximum(regrets, 1e-4))


@pytest.mark.parametrize("seed", range(12))
def test_an_audition_passes_when_scipy_finds_a_correlation(seed):
    rng = np.random.default_rng(seed)
    audition = Audition(make(problem_of(hill, hill)).unwrapped.task, CHEAP, 30, rng)
    cheap = rng.normal(size=7).round(1)
    target = (cheap + 0.7 * rng.normal(size=7)) ** 3
    for point, low, high in zip(rng.uniform(-1, 1, (7, 2)), cheap, target, strict=True):
        audition.observe(bt.Evaluation(point, high, np.ones(1)))
        audition.observe(bt.Evaluation(point, low, CHEAP))
    tests = [t(cheap, target, alternative="greater") for t in (stats.pearsonr, stats.spearmanr)]
    assert audition.passes == (min(test.pvalue for test in tests) < 0.02)


def test_a_trend_finds_the_multiple_of_its_shape():
    x = np.linspace(-1, 1, 40)[:, None]
    cheap = GaussianProcess(SquaredExponential(0.3), noise=1e-4).fit(x, np.sin(6 * x[:, 0]))
    few = x[3::9]
    kernel = Trend.of(cheap, few) + SquaredExponential(50.0)
    target = GaussianProcess(kernel, noise=1e-3).fit(few, 3 * np.sin(6 * few[:, 0]) + 0.5)
    assert target.predict(x)[0] == pytest.approx(3 * np.sin(6 * x[:, 0]) + 0.5, abs=0.02)
    assert target.sample(0)(x) == pytest.approx(target.predict(x)[0], abs=0.1)


def test_the_fidelity_that_saves_most_falls_first():
    def cost(z):
        return (0.5 + z[0] / 2) * (0.01 + 0.99 * z[1])

    problem = bt.Problem(lambda x, z: 0, [(0, 1)], fidelities=[(0, 1)] * 2, cost=cost)
    task = make(problem).unwrapped.task
    assert nearest_within(task, 0.109) == pytest.approx([1, -0.8], abs=1e-5)
    assert nearest_within(task, 0.0075) == pytest.approx([0, -1], abs=1e-5)
    assert nearest_within(task, 1e-9).tolist() == [-1, -1]


@pytest.mark.parametrize(("kind", "plain"), [(AutoGP, AutoGP), (BOCA, GPUCB)])
def test_a_small_bias_helps_among_many_peaks(kind, plain):
    problem = problem_of(peaks, lambda x: peaks(x) + 0.1 * x[0], dim=3, maximum=0)
    alone = gym.make("ContinuousBandit-v0", problem=problem, horizon=30)
    assert typical_regret(make(problem), kind(), 8) < typical_regret(alone, plain(), 8) / 1.5


@pytest.mark.parametrize(("kind", "plain"), [(AutoGP, AutoGP), (BOCA, GPUCB)])
@pytest.mark.parametrize(
    "cheap",
    [lambda x: hill(1 - x), lambda x: -hill(x), lambda x: 0.0, lambda x: math.sin(1e5 * x[0])],
)
def test_a_fidelity_that_misleads_costs_little(kind, plain, cheap):
    problem = problem_of(hill, cheap)
    alone = gym.make("ContinuousBandit-v0", problem=problem, horizon=30)
    assert typical_regret(make(problem), kind(), 5) <= 2 * typical_regret(alone, plain(), 5)


@pytest.mark.parametrize("kind", [AutoGP, BOCA])
def test_a_fidelity_that_always_fails_is_given_up(kind):
    run = bt.play(make(problem_of(hill, lambda x: math.nan)), kind(), seed=0)
    assert run.curves["at_target"].sum() >= 27
    assert run.info["simple_regret"] < 1e-3


def test_where_only_jobs_are_counted_all_are_at_the_target():
    env = gym.make("MultiFidelityWorkerBandit-v0", problem=problem_of(hill, hill), horizon=15)
    assert bt.play(env, AutoGP(), seed=0).evaluations.z0.tolist() == [1] * 15


@pytest.mark.parametrize("keywords", [{"budget": 1}, {"budget": 2.5}, {"max_queries": 9}])
def test_a_tiny_allowance_reaches_the_target(keywords):
    run = bt.play(make(problem_of(hill, hill), **keywords), AutoGP(), seed=0)
    assert run.recommendation is not None
    assert run.info["best_value"] > 0


def test_a_budget_of_three_is_enough_to_scout():
    assert typical_regret(make(problem_of(hill, hill), budget=3), AutoGP(), 3) < 1e-3


def test_many_workers_on_a_short_clock():
    keywords = {"problem": problem_of(hill, hill), "workers": 8, "time_budget": 3}
    run = bt.play(gym.make("MultiFidelityWorkerBandit-v0", **keywords), AutoGP(), seed=0)
    assert run.evaluations.duplicated(["x0", "x1", "z0"]).sum() <= 3  # One for each search.
    assert len(run.evaluations) > 2 * 8 * 3
    assert run.info["simple_regret"] < 1e-3


def test_the_owner_of_a_cost_function_is_never_copied():
    class Trainer:
        def __deepcopy__(self, memo):
            raise TypeError("it holds a lock")

        def cost(self, z):
            return 0.01 + 0.99 * z[0] ** 2

    problem = bt.Problem(
        lambda x, z: hill(x), [(0, 1)] * 2, fidelities=[(0, 1)], cost=Trainer().cost
    )
    agent = AutoGP()
    for seed in range(2):
        assert bt.optimize(problem, 30, agent=agent, seed=seed).info["best_value"] > 0.99


def test_a_few_levels():
    run = bt.play(DiscreteFidelity(make(problem_of(hill, hill)), 3), AutoGP(), seed=0)
    assert (~run.curves["at_target"].astype(bool)).sum() > 20
    assert run.info["simple_regret"] < 1e-4


def test_a_longer_run_keeps_the_fidelity_of_its_history():
    problem = problem_of(peaks, peaks, maximum=0)
    first = bt.optimize(problem, 12, seed=0).evaluations
    longer = bt.optimize(problem, 40, history=first, seed=0).evaluations
    assert longer.z0.round(5).nunique() == 2
    assert (longer.z0 < 1).sum() > (first.z0 < 1).sum()


@pytest.mark.parametrize("kind", [AutoGP, BOCA])
def test_target_values_from_elsewhere_make_the_audition_cheap(kind):
    problem = problem_of(peaks, peaks, maximum=0)
    earlier = bt.optimize(problem, 10, agent=bt.agents.RandomAgent(), seed=0).evaluations
    later = bt.optimize(problem, 25, agent=kind(), history=earlier, seed=0).evaluations[10:]
    assert set(later.x0[:8].round(5)) < set(earlier.x0.round(5))
    assert (later.z0[:11] < 1).all()


@pytest.mark.parametrize("keywords", [{"workers": 4}, {"workers": 2, "synchronous": True}])
def test_a_small_budget_on_several_workers(keywords):
    problem = problem_of(hill, hill)
    env = gym.make("MultiFidelityWorkerBandit-v0", problem=problem, budget=4, **keywords)
    assert bt.play(env, AutoGP(), seed=0).info["simple_regret"] < 1e-2


def test_a_small_budget_with_nothing_feasible_at_the_cheap_fidelity():
    problem = problem_of(lambda x: (hill(x), [-1]), lambda x: (hill(x), [1]), constraints=1)
    assert bt.optimize(problem, 4, seed=0).best is not None


@pytest.mark.parametrize("value", [math.nan, 0.0])
def test_a_small_budget_puts_no_trust_in_a_fidelity_that_says_nothing(value):
    run = bt.optimize(problem_of(hill, lambda x: value), 7, seed=0)
    assert run.curves["at_target"].sum() == 6


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_lone_point_does_not_leave_a_trend_in_the_units_of_the_values(scale):
    x = np.linspace(-1, 1, 41)[:, None]
    kernel = SquaredExponential(0.3, variance=scale**2)
    cheap = GaussianProcess(kernel, noise=scale * 1e-4).fit(x, scale * x[:, 0])
    assert Trend.of(cheap, x[20:21]).diagonal(x)[0].mean() == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("kind", [AutoGP, BOCA])
@pytest.mark.parametrize("workers", [1, 4])
def test_a_clock_with_time_for_one_job_at_the_target(kind, workers):
    keywords = {"workers": workers, "time_budget": 1.5, "durations": "constant"}
    env = gym.make("MultiFidelityWorkerBandit-v0", problem=problem_of(hill, hill), **keywords)
    assert (bt.play(env, kind(), seed=0).evaluations.z0 == 1).sum() == workers


@pytest.mark.parametrize("kind", [AutoGP, BOCA, MFGPUCB])
@pytest.mark.parametrize(("size", "budget"), [(2, 9), (6, 3), (6, 20), (40, 7)])
def test_a_finite_space_has_no_repeats_at_a_cheap_fidelity(kind, size, budget):
    problem = bt.Problem(
        lambda x, epochs: abs(x - 2) + 1 / epochs,
        {"x": bt.Range(1, size, integer=True)},
        fidelities={"epochs": bt.Range(1, 81, integer=True, log=True)},
        cost=lambda epochs: epochs,
        minimize=True,
    )
    run = bt.optimize(problem, budget, agent=kind(), seed=0)
    assert not run.evaluations.duplicated(["x", "epochs"]).any()
    assert run.best == {"x": 2} or kind is not AutoGP


def test_boca_recommends_a_cheap_point_only_while_the_target_has_no_success():
    agent = BOCA()
    agent.reset(make(problem_of(hill, hill), budget=10).unwrapped.task, 0)
    points = np.random.default_rng(0).uniform(-1, 0, (12, 2))
    for point in [*points, best := np.full(2, 0.375)]:
        agent.observe(bt.Evaluation(point, hill((point + 1) / 2), CHEAP))
    assert agent.recommend()[:2] == pytest.approx(best)
    agent.observe(bt.Evaluation(best, math.nan, np.ones(1), failed=True))
    assert agent.recommend()[:2] != pytest.approx(best)
    agent.observe(bt.Evaluation(points[0], hill((points[0] + 1) / 2), np.ones(1)))
    assert agent.recommend()[:2] == pytest.approx(points[0])


def test_each_restart_is_blind_to_those_before_it():
    task = gym.make("ContinuousBandit-v0", problem=problem_of(hill, hill)).unwrapped.task
    agent = AutoGP()
    agent.reset(task, seed=0)
    search, values, running = EqualSearches(task, agent, 60, 2), [], []
    for _ in range(60):
        running.append(search.suggest(np.reshape(running, (-1, 2))))
        if len(running) > 2:  # So the first search's last results arrive during the second.
            point = task.query(task.action(running.pop(0))).point
            values.append(hill((point + 1) / 2))
            search.observe(bt.Evaluation(point, values[-1]))
    assert np.median(values[30:40]) < 0.5
    assert min(max(values[:30]), max(values[30:])) > 0.99
    assert search.model.count == 58
    assert hill((search.recommend() + 1) / 2) == pytest.approx(max(values))


def test_a_fidelity_that_failed_on_a_plain_passes_once_the_target_has_found_a_peak():
    rng = np.random.default_rng(0)
    audition = Audition(make(problem_of(hill, hill)).unwrapped.task, CHEAP, 30, rng)

    def play(point, fidelity=None):
        value = 20 * (point[0] == 1) + point[1] * (-1 if fidelity is None else 1)
        audition.observe(bt.Evaluation(point, value, np.ones(1) if fidelity is None else fidelity))

    idle = Queries.of([], 2, 1)
    while query := audition.suggest(idle):
        play(*query)
    assert not audition.passes
    for point in [np.ones(2), *rng.uniform(-1, 1, (7, 2))]:
        assert audition.suggest(idle) is None
        play(point)
    play(*audition.suggest(idle))
    assert audition.passes


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize(("shift", "fewest", "most"), [(0, 38, 40), (0.05, 0, 2)])
def test_noise_hides_no_shift_of_its_own_size(scale, shift, fewest, most):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 200)[:, None]
    kernel = SquaredExponential(0.5, variance=scale**2)
    cheap = GaussianProcess(kernel, noise=scale * 0.01).fit(x, scale * np.sin(3 * x[:, 0]))
    few, hidden = x[::5], 0
    for _ in range(40):
        values = scale * (7 + 2 * np.sin(3 * (few[:, 0] + shift)) + 0.2 * rng.normal(size=40))
        hidden += noise_hides_bias(cheap, Rows(few, values, np.ones(40), np.zeros(40)), scale * 0.2)
    assert fewest <= hidden <= most


def test_noise_is_averaged_at_the_cheap_fidelity_unless_a_bias_shows():
    def share_spent(cheap):
        run = bt.play(make(problem_of(hill, cheap), noise=0.05, budget=80), AutoGP(noise=0.05), 0)
        return 1 - run.curves["at_target"].sum() / 80

    assert 0.37 < share_spent(hill) < 0.5
    assert share_spent(lambda x: hill(x + 0.08)) < 0.32


@pytest.mark.parametrize("noisy", [False, True])
def test_a_survey_stays_on_its_peak_whether_or_not_it_may_repeat(noisy):
    rng = np.random.default_rng(0)

    def measured(x):
        return hill(x) + 0.05 * rng.normal()

    agent = AutoGP(noise=0.05)
    run = bt.optimize(
        problem_of(measured, measured, maximum=None), 60, agent=agent, noisy=noisy, seed=0
    )
    last = run.evaluations.query("z0 < 1")[-40:]
    assert last.duplicated(["x0", "x1"]).any() == noisy
    assert last.value.quantile(0.2) > 0.3


def test_a_noisy_history_is_not_judged_by_its_luckiest_value():
    agent, rng = AutoGP(), np.random.default_rng(0)
    agent.reset(gym.make("ContinuousBandit-v0", problem=problem_of(hill, hill)).unwrapped.task, 0)
    points = rng.uniform(-1, 1, (40, 2)).repeat(4, axis=0)
    for point in points:
        agent.observe(bt.Evaluation(point, hill((point + 1) / 2) + 0.4 * rng.normal()))
    agent.observe(bt.Evaluation(-np.ones(2), 1.5))
    assert hill((agent.recommend() + 1) / 2) > 0.5


def two_levels(price, function):
    levels = {"z": bt.Choice([0, 1], ordered=True)}
    space = {"x": (-1, 1), "y": (-1, 1)}
    return bt.Problem(function, space, fidelities=levels, cost=lambda z: price if z else 1)


def test_a_level_that_is_all_but_free_is_used():
    run = bt.optimize(two_levels(1000, lambda x, y, z: -((x - 0.3) ** 2) - y**2), 12, seed=0)
    assert (run.evaluations["z"] == 0).sum() > 50


def test_a_quiet_target_is_not_overruled_by_a_noisy_fidelity():
    def height(x, y):
        return -((x - 0.3) ** 2) - 2 * (y + 0.2) ** 2

    rng = np.random.default_rng(0)
    problem = two_levels(30, lambda x, y, z: height(x, y) + rng.normal(0, 0.02 if z else 0.3))
    regrets = [-height(**bt.optimize(problem, 50, noisy=True, seed=seed).best) for seed in range(5)]
    assert np.median(regrets) < 0.002  # A tenth of the target's noise.
