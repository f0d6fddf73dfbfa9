import pickle

import numpy as np
import pandas as pd
import pytest
from loky import get_reusable_executor
from scipy.optimize import linprog

import banditarium as bt
from banditarium.agents import GPMW, Exp3P, Hedge, RandomAgent
from banditarium.envs.parallel import ParallelGame
from banditarium.errors import SettingError, StorageError, TaskError

DILEMMA = {"payoffs": "prisoners-dilemma", "noise": 0, "horizon": 4}


class Cycle(bt.Agent):
    def __init__(self, *moves):
        self.moves = moves

    def setup(self):
        self.earned = []

    def act(self, obs):
        return self.moves[len(self.earned) % len(self.moves)]

    def update(self, action, reward, next_obs):
        self.earned.append(reward)


def value_of(payoffs):
    """The most that the row player can be sure of."""
    rows, columns = payoffs.shape
    at_most_any_column = np.c_[-payoffs.T, np.ones(columns)], np.zeros(columns)
    is_a_distribution = [[1] * rows + [0]], [1]
    bounds = [(0, None)] * rows + [(None, None)]
    return -linprog([0] * rows + [-1], *at_most_any_column, *is_a_distribution, bounds).fun


def test_agents_strategies_and_the_gap_by_hand():
    seated = {"player_1": Cycle(1), "player_0": Cycle(0, 1, 1, 1)}
    played = bt.play_together(ParallelGame(**DILEMMA), seated, seed=0)
    assert played.agents["player_0"].earned == [0, 1, 1, 1]
    assert played.agents["player_1"].earned == [5, 1, 1, 1]
    assert not hasattr(seated["player_0"], "earned")
    assert played.strategies["player_0"].tolist() == [0.25, 0.75]
    assert played.strategies["player_1"].tolist() == [0, 1]
    assert played.equilibrium_gap.to_dict() == {1: 1, 2: 1 / 2, 3: 1 / 3, 4: 1 / 4}
    assert played.groupby("player").cumulative_regret.last().tolist() == [1, 0]
    assert type(played[played.step == 1]) is pd.DataFrame
    assert pickle.loads(pickle.dumps(played)).equilibrium_gap[4] == 1 / 4


def test_the_gap_is_the_best_deviation_from_the_joint_distribution():
    payoffs = np.random.default_rng(0).random((2, 3, 4))
    played = bt.play_together(ParallelGame(payoffs=payoffs, horizon=50), RandomAgent(), seed=0)
    joint = np.zeros((3, 4))
    np.add.at(joint, tuple(played.pivot(index="player", columns="step").action.to_numpy()), 1 / 50)
    deviations = [(payoffs[0] @ joint.sum(0)).max(), (joint.sum(1) @ payoffs[1]).max()]
    gains = deviations - (payoffs * joint).sum((1, 2))
    assert played.equilibrium_gap[50] == pytest.approx(gains.max())


def test_the_gap_is_zero_where_everyone_beats_every_fixed_action():
    game = ParallelGame(payoffs="battle-of-the-sexes", noise=0, horizon=2)
    assert bt.play_together(game, Cycle(0, 1)).equilibrium_gap.tolist() == [0, 0]


def test_a_continuous_strategy_is_over_points_in_their_own_units():
    game = ParallelGame(payoffs=np.dot, bounds=[(0, 10), (0, 1)], horizon=4, grid_points=4)
    strategy = bt.play_together(game, Cycle([-1, 1], [0, 0], [0, 0])).strategies["player_1"]
    assert strategy.to_dict() == {(0, 1): 0.5, (5, 0.5): 0.5}


@pytest.mark.parametrize("agent", [Hedge(), GPMW(), GPMW("adaptive")], ids=repr)
def test_average_strategies_in_self_play_approach_the_value(agent):
    payoffs = np.random.default_rng(1).random((4, 5))
    value, shortfalls = value_of(payoffs), []
    for horizon in (100, 3_000):
        game = ParallelGame(payoffs=payoffs, noise=0.1, horizon=horizon, feedback="full")
        rows, columns = bt.play_together(game, agent, seed=0).strategies.values()
        sure_to_get, sure_to_hold = (rows.to_numpy() @ payoffs).min(), (payoffs @ columns).max()
        assert sure_to_get <= value <= sure_to_hold
        shortfalls.append(sure_to_hold - sure_to_get)
    assert shortfalls[1] < min(0.04, shortfalls[0] / 2)


def test_a_comparison_puts_each_agent_in_every_seat():
    agents = {"trusting": Cycle(0), "wary": Cycle(1)}
    results = bt.compare(ParallelGame(**DILEMMA), agents, runs=2, jobs=1)
    finals = results.to_frame(final=True).groupby("agent", observed=True).first()
    columns = ["mean_reward", "cumulative_regret", "equilibrium_gap"]
    assert finals[columns].to_numpy().tolist() == [[3, 8, 2], [1, 0, 0]]
    assert results.summary("equilibrium_gap").agent.tolist() == ["wary", "trusting"]
    assert results.plot("equilibrium_gap").axes[0].lines[0].get_ydata().tolist() == [2] * 4


def test_self_play_is_swept_stored_and_resumed(tmp_path):
    def compare(agents, runs, **keywords):
        games = bt.sweep(ParallelGame, horizon=[5, 10])
        return bt.compare(games, agents, env_kwargs=keywords, runs=runs, jobs=1, out=tmp_path)

    compare(GPMW(), 2)
    compare(Exp3P(), 2)
    results = compare([GPMW(), Exp3P()], 3)
    assert [line.get_xdata().tolist() for line in results.plot("study").axes[0].lines] == [
        [5, 10]
    ] * 2
    with pytest.raises(StorageError, match="noise"):
        compare(GPMW(), 3, noise=2)


def test_other_processes_give_the_same_self_play():
    town = ParallelGame("RoutingGameBandit-v0", learners=3, horizon=5)
    with get_reusable_executor(1) as pool:
        there = bt.compare(town, Exp3P(), runs=2, executor=lambda: pool)
    here = bt.compare(town, Exp3P(), runs=2, jobs=1)
    assert there.to_frame().equals(here.to_frame())


def test_refusals_name_their_cause():
    game = ParallelGame(**DILEMMA)
    with pytest.raises(TaskError, match="feedback='full'"):
        bt.compare(game, Hedge())
    with pytest.raises(SettingError, match="already made"):
        bt.compare(game, Exp3P(), env_kwargs={"horizon": 3})
    with pytest.raises(SettingError, match="one for each of"):
        bt.play_together(game, [Exp3P(), Exp3P()])
    with pytest.raises(SettingError, match="ParallelGame"):
        bt.play_together("AdversarialGameBandit-v0", Exp3P())
