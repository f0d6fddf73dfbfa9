import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import GPUCB, AutoGP
from banditarium.agents.search.fresh_starts import FreshStarts
from banditarium.agents.search.restarts import Gains

BOX = [(-1, 1)] * 5
NOTHING = np.empty((0, 5))


def bowl(x):
    return -np.sum((x - 0.3) ** 2)


def make(function=bowl, bounds=BOX, **keywords):
    return gym.make("ContinuousBandit-v0", problem=bt.Problem(function, bounds), **keywords)


def search(agent, steps):
    for _ in range(steps):
        point = agent.suggest([]).point
        agent.observe(bt.Evaluation(point, bowl(point)))


@pytest.fixture
def beginnings(monkeypatch):
    """The budget that each fresh search was given."""
    horizons, begin = [], FreshStarts.begin

    def noted(self, agent, horizon, running):
        horizons.append(horizon)
        begin(self, agent, horizon, running)

    monkeypatch.setattr(FreshStarts, "begin", noted)
    return horizons


def test_a_polished_peak_is_climbed_afresh_and_the_best_of_all_is_recommended(beginnings):
    run = bt.play(make(horizon=400), agent := AutoGP(), seed=0)
    values = run.evaluations.value.to_numpy()
    assert len(beginnings) >= 2
    starts = [400 - horizon for horizon in beginnings]
    assert starts[0] >= 100
    for start, end in zip(starts, [*starts[1:], 400], strict=True):
        assert np.median(values[start : start + 10]) < -0.5
        assert values[start:end].max() > -1e-5
    assert bowl(agent.recommend().astype(float)) == pytest.approx(values.max(), abs=1e-12)
    assert agent.model.count == 400


def test_a_subclass_shares_no_state_with_its_restarts(beginnings):
    class Own(AutoGP):
        def __init__(self):
            super().__init__()
            self.gp, self.log = bt.agents.GaussianProcess(), []

        def make_model(self):
            return self.gp.clear(self.task.dim)

        def observe(self, result):
            self.log.append(result.value)
            super().observe(result)

    agent = Own()
    agent.reset(make(horizon=300).unwrapped.task, seed=0)
    search(agent, 200)
    assert beginnings
    assert agent.gp.count == len(agent.log) == 200


def test_a_run_past_its_plan_starts_again_too(beginnings):
    agent = AutoGP()
    agent.reset(make(horizon=50).unwrapped.task, seed=0)
    search(agent, 200)
    assert set(beginnings) == {None}


def test_a_short_run_is_one_search(beginnings):
    assert len(bt.play(make(horizon=170), AutoGP(), seed=0).evaluations) == 170
    assert not beginnings


def test_a_flat_function_is_one_search(beginnings):
    assert len(bt.play(make(lambda x: 0.0, horizon=250), AutoGP(), seed=0).evaluations) == 250
    assert not beginnings


def test_under_noise_the_end_goes_to_the_best_peak(beginnings):
    run = bt.play(make(horizon=400, noise=0.05), AutoGP(), seed=0)
    assert beginnings
    assert np.median(run.evaluations.value[-100:]) > -0.05
    assert bowl(run.best) > -0.005


def test_a_long_history_is_climbed_before_any_restart(beginnings):
    history = bt.optimize(bt.Problem(bowl, BOX), 150, agent=bt.agents.RandomAgent(), seed=0)
    agent = AutoGP()
    agent.reset(make(horizon=1_000).unwrapped.task, seed=0)
    for point in history.evaluations.filter(regex=r"^x").to_numpy():
        agent.observe(bt.Evaluation(point, bowl(point)))
    search(agent, 40)
    assert not beginnings
    assert bowl(agent.recommend()) > -1e-3


def test_a_fresh_search_is_given_what_an_earlier_one_found_at_a_corner():
    task, agent = make(np.sum).unwrapped.task, GPUCB(initial_points=8)
    agent.reset(task, seed=0)
    starts = FreshStarts(task)
    starts.observe(bt.Evaluation(np.ones(5), 5.0))
    starts.begin(agent, 30, NOTHING)
    asked = 0
    while starts.current.model.count == asked < 30:
        point = starts.suggest(NOTHING)
        starts.observe(bt.Evaluation(point, point.sum()))
        asked += 1
    assert starts.current.model.count == asked + 1


def test_jobs_left_running_do_not_reach_the_next_search():
    task, agent = make().unwrapped.task, AutoGP()
    agent.reset(task, seed=0)
    starts = FreshStarts(task)
    starts.begin(agent, 30, np.zeros((1, 5)))
    assert not starts.observe(bt.Evaluation(np.zeros(5), 1.0))
    assert starts.observe(bt.Evaluation(np.full(5, 0.5), 0.0))
    assert starts.current.model.count == 1


@pytest.mark.parametrize(
    ("last", "noise", "have_ceased"),
    [
        (10.0, 0, True),
        (10 + 1e-8, 0, True),
        (10.001, 0, False),
        (10.9, 0.5, True),
        (12, 0.5, False),
    ],
)
def test_a_gain_counts_by_the_lead_and_the_noise(last, noise, have_ceased):
    gains = Gains()
    for value in [*[0.0] * 16, 10.0, *[3.0] * 9, last]:
        gains.add(bt.Evaluation(np.zeros(1), value), is_history=False)
    assert gains.have_ceased(10, noise) == have_ceased
    assert not gains.have_ceased(12, noise)


def test_a_full_model_keeps_a_lone_best_value():
    model = bt.agents.GaussianProcess(bt.kernels.Matern52(1.0), noise=1.0, max_points=40)
    for point in np.linspace(-1, -0.5, 30):
        model.add([point], 1.0)
    model.add([0.5], 1.5)
    for point in np.linspace(0.49, 0.51, 30):
        model.add([point], -1.0)
    assert model.sifted().rows.values.max() == 1.5
