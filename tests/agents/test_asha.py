"""ASHA's rungs and promotions, against values worked out by hand."""

import math

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import ASHA, RandomAgent
from banditarium.errors import SettingError


def problem(epochs=(1, 9), x=(0, 100), cost=lambda epochs: epochs):
    epochs = bt.Range(*epochs, integer=True, log=True) if isinstance(epochs, tuple) else epochs
    return bt.Problem(
        lambda x, epochs: abs(x - 30) + 9 / epochs,
        {"x": x},
        fidelities={"epochs": epochs},
        cost=cost,
        minimize=True,
    )


def started(agent, problem, env_id="MultiFidelityBandit-v0", **keywords):
    agent.reset(gym.make(env_id, problem=problem, **keywords).unwrapped.task, seed=0)
    return agent


def epochs_of(agent, fidelity):
    ranges = agent.task.fidelity.ranges
    return ranges.natural(ranges.decode(fidelity))["epochs"]


def tell(agent, epochs, losses):
    for x, loss in losses.items():
        agent.observe(agent.task.evaluation({"x": x}, loss, {"epochs": epochs}))


def promotion(agent, pending=()):
    """(x, epochs), or None for a new point on the lowest rung."""
    point, fidelity = agent.suggest(pending)
    if np.array_equal(fidelity, agent.fidelities[0]):
        return None
    return round(agent.task.to_natural(point)["x"]), epochs_of(agent, fidelity)


def test_promotions_follow_the_papers_rule():
    agent = started(ASHA(), problem())
    tell(agent, 1, {10: 5.0, 20: 3.0})
    assert promotion(agent) is None  # 2 // 3 = 0 places.
    tell(agent, 1, {30: 4.0})
    assert [promotion(agent), promotion(agent)] == [(20, 3), None]
    tell(agent, 1, {40: 1.0})  # It takes the one place from 20.
    assert [promotion(agent), promotion(agent)] == [(40, 3), None]
    tell(agent, 1, {50: 6.0, 60: 7.0})  # Two places, and both are promoted.
    assert promotion(agent) is None
    tell(agent, 1, {70: 8.0, 80: 9.0, 90: 9.5})
    assert [promotion(agent), promotion(agent)] == [(30, 3), None]
    tell(agent, 3, {20: 2.0, 40: 2.5, 30: 0.5})
    tell(agent, 1, {5: 0.1})
    assert [promotion(agent) for _ in range(3)] == [(30, 9), (5, 3), None]  # From the top down.
    assert agent.task.to_natural(agent.recommend())["x"] == pytest.approx(30)
    tell(agent, 9, {20: 7.0})
    assert agent.task.to_natural(agent.recommend())["x"] == pytest.approx(20)


def test_a_failure_takes_a_place_in_the_count_but_is_never_promoted():
    agent = started(ASHA(), problem())
    tell(agent, 1, dict.fromkeys([10, 20, 30, 40, 50], math.nan))
    assert (promotion(agent), agent.recommend()) == (None, None)
    tell(agent, 1, {60: 1.0})
    assert [promotion(agent), promotion(agent)] == [(60, 3), None]


def test_what_is_running_or_done_elsewhere_is_not_promoted_again():
    agent = started(ASHA(), problem())
    tell(agent, 1, {x: x for x in range(10, 100, 10)})
    tell(agent, 9, {10: 0.0})
    running = agent.task.evaluation({"x": 20}, 0.0, {"epochs": 4})
    pending = [bt.Query(running.point, running.fidelity)]
    assert [promotion(agent, pending), promotion(agent, pending)] == [(30, 3), None]


def test_a_cheap_result_is_never_taken_for_the_targets():
    agent = started(ASHA(rungs=1), problem())
    tell(agent, 9, {10: 5.0})
    tell(agent, 8, {20: 0.0})
    assert agent.task.to_natural(agent.recommend())["x"] == pytest.approx(10)


@pytest.mark.parametrize(
    ("agent", "settings", "keywords", "expected"),
    [
        (ASHA(), {"epochs": (1, 81)}, {}, [1, 3, 9, 27, 81]),
        (ASHA(), {"epochs": (1, 729)}, {}, [9, 27, 81, 243, 729]),
        (ASHA(rungs=9), {"epochs": (1, 729)}, {}, [1, 3, 9, 27, 81, 243, 729]),
        (ASHA(4), {"epochs": bt.Range(1, 100, integer=True)}, {}, [2, 6, 25, 100]),
        (
            ASHA(2, rungs=3),
            {"epochs": (1, 64), "cost": lambda epochs: epochs**0.5},
            {},
            [4, 16, 64],
        ),
        (ASHA(), {"epochs": bt.Choice([5, 90, 100], ordered=True)}, {}, [5, 100]),
        (ASHA(), {"cost": lambda epochs: 1}, {}, [9]),
        (ASHA(), {"epochs": (1, 81)}, {"budget": 7 * 81}, [9, 27, 81]),
        (ASHA(), {}, {"env_id": "MultiFidelityWorkerBandit-v0", "horizon": 25}, [3, 9]),
    ],
)
def test_rungs_grow_in_cost_by_eta(agent, settings, keywords, expected):
    started(agent, problem(**settings), **keywords)
    assert [epochs_of(agent, fidelity) for fidelity in agent.fidelities] == expected


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [("MultiFidelityBandit-v0", {}), ("MultiFidelityWorkerBandit-v0", {"time_budget": 8})],
)
def test_it_repeats_nothing_and_beats_random_search(env_id, keywords):
    env = gym.make(env_id, problem=problem((1, 27), bt.Range(0, 999, integer=True)), **keywords)
    runs = [bt.play(env, ASHA(), seed) for seed in range(8)]
    chance = [bt.play(env, RandomAgent(), seed).info["best_value"] for seed in range(8)]
    assert np.mean([run.info["best_value"] for run in runs]) < np.mean(chance) / 3
    for run in runs:
        assert not run.evaluations.duplicated(["x", "epochs"]).any()
        assert sorted(set(run.evaluations.epochs)) == [1, 3, 9, 27]


@pytest.mark.parametrize("keywords", [{"eta": 1}, {"eta": "3"}, {"rungs": 0}])
def test_bad_keywords_are_refused_by_name(keywords):
    with pytest.raises(SettingError, match=next(iter(keywords))):
        ASHA(**keywords)
