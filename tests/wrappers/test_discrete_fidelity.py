import gymnasium as gym
import pytest

import banditarium as bt
from banditarium.errors import ActionError, SettingError
from banditarium.wrappers import DiscreteFidelity


@pytest.mark.parametrize(
    ("choice", "z"), [(-1, 1), (-0.34, 1), (-0.33, 5), (0.33, 5), (0.34, 9), (1, 9)]
)
def test_each_level_gets_a_third_of_the_range(choice, z, ramp):
    env = DiscreteFidelity(ramp)
    env.reset(seed=0)
    obs, _, _, _, info = env.step([0, choice])
    assert (obs["value"][0], info["cost"], info["at_target"]) == (5 + z, z, z == 9)


def test_given_levels_are_sorted_by_cost_and_end_at_the_target():
    problem = bt.Problem(
        lambda x, z: 0, [(0, 1)], fidelities=[(1, 9), (1, 9)], cost=lambda z: z[0] + 10 * z[1]
    )
    env = gym.make("MultiFidelityBandit-v0", problem=problem)
    env = DiscreteFidelity(env, [[1, 5], [9, 1], [1, 5]])
    assert env.levels.tolist() == [[9, 1], [1, 5], [9, 9]]
    assert env.action_space.shape == (2,)


def test_levels_that_round_to_the_same_fidelity_are_merged():
    problem = bt.Problem(
        lambda x, z: 0, [(0, 1)], fidelities=[bt.Range(1, 2, integer=True)], cost=lambda z: z[0]
    )
    env = gym.make("MultiFidelityBandit-v0", problem=problem)
    assert DiscreteFidelity(env, 5).levels.tolist() == [[1], [2]]
    assert DiscreteFidelity(env, 1).levels.tolist() == [[2]]


def test_the_task_prices_and_plays_the_nearest_level(ramp):
    task = DiscreteFidelity(ramp).task
    assert task.action([0.5], [-0.8]).tolist() == pytest.approx([0.5, -2 / 3])
    assert (task.cost([-0.8]), task.cost([0.2]), task.cost()) == (1, 5, 9)


@pytest.mark.parametrize("levels", [0, 2.5, True, 10**9, [], [0], [[1, 2]], "low", range(10**9)])
def test_bad_levels_are_refused(levels, ramp):
    with pytest.raises(SettingError, match="levels"):
        DiscreteFidelity(ramp, levels)


def test_a_bad_action_is_refused(ramp):
    env = DiscreteFidelity(ramp)
    env.reset(seed=0)
    with pytest.raises(ActionError, match=r"\[0, 1.5\] is not in Box"):
        env.step([0, 1.5])


@pytest.mark.parametrize("kind", [bt.agents.MFGPUCB, bt.agents.BOCA])
def test_multi_fidelity_agents_use_the_levels_on_offer(kind):
    env = DiscreteFidelity(gym.make("MultiFidelityBandit-v0", problem="currin"), [0.1, 0.4])
    run = bt.play(env, kind(), seed=0)
    assert set(run.evaluations.z0.round(9)) == {0.1, 0.4, 1}
    assert run.info["simple_regret"] < 0.1


@pytest.mark.parametrize("levels", [["mid"], [{"size": "mid"}]])
def test_named_levels(levels):
    sizes = {"size": bt.Choice(["small", "mid", "big"], ordered=True)}
    problem = bt.Problem(lambda **_: 0, {"x": (0, 1)}, fidelities=sizes, cost=lambda size: 1)
    env = DiscreteFidelity(gym.make("MultiFidelityBandit-v0", problem=problem), levels)
    assert env.levels == [{"size": "mid"}, {"size": "big"}]
