import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import banditarium as bt
from banditarium.agents import UCB, Hedge
from banditarium.envs.parallel import ParallelGame
from banditarium.errors import ActionError, AgentError, ObjectiveError, SettingError

PAYOFFS = [[3, 0, 1], [1, 2, 4]]


def make(**keywords):
    env = gym.make("AdversarialGameBandit-v0", **{"payoffs": PAYOFFS, "noise": 0} | keywords)
    env.reset(seed=0)
    return env


def replies(env, actions):
    return [env.step(action)[0]["opponent"] for action in actions]


def test_regret_is_against_the_best_fixed_action_and_can_be_negative():
    env = make(opponent=[0, 1], feedback="full")
    steps = [env.step(action) for action in (0, 1, 1)]
    assert [reward for _, reward, *_ in steps] == [3, 2, 1]
    assert [info["cumulative_regret"] for *_, info in steps] == [0, -2, 0]
    assert [obs["payoffs"].tolist() for obs, *_ in steps] == [[3, 1], [0, 2], [3, 1]]
    assert env.unwrapped.task.reward_range == (0, 4)


def test_the_adaptive_opponent_attacks_past_play_and_never_sees_the_current_move():
    assert replies(make(), [0, 1, 1, 1, 1, 1])[1:3] == [1, 1]
    assert replies(make(), [0, 1, 1, 1, 1, 1])[5] == 0  # Totals 7, 8, 17.
    assert replies(make(), [0, 0]) == replies(make(), [0, 1])


@pytest.mark.parametrize(
    ("opponent", "shares"),
    [("uniform", [1 / 3] * 3), ([0.2, 0, 0.8], [0.2, 0, 0.8]), ({"mixed": [0, 0, 1]}, [0, 0, 1])],
)
def test_fixed_strategies(opponent, shares):
    moves = replies(make(opponent=opponent, horizon=2_000), [0] * 2_000)
    assert np.bincount(moves) / 2_000 == pytest.approx(shares, abs=0.03)


def test_an_agent_opponent_learns_its_own_payoffs_and_is_copied():
    shared = Hedge(5)
    envs = gym.make_vec(
        "AdversarialGameBandit-v0",
        2,
        payoffs=(PAYOFFS, [[0, 0, 1], [1, 0, 0]]),
        opponent=shared,
        feedback="full",
    )
    envs.reset(seed=0)
    for _ in range(10):
        obs, *_ = envs.step([0, 1])
    assert obs["opponent"].tolist() == [2, 0]
    assert not hasattr(shared, "task")


def test_an_opponents_illegal_move_is_blamed_on_the_opponent():
    class Lost(bt.Agent):
        def act(self, obs):
            return None

    with pytest.raises(AgentError, match="the opponent Lost"):
        bt.play(make(opponent=Lost()), UCB())


def test_gp_samples_have_the_papers_kernel():
    env, entries = make(payoffs="gp-sample").unwrapped, []
    for seed in range(1_500):
        env.reset(seed=seed)
        entries.append(env.game.matrices[0][[0, 6, 6], [0, 0, 6]])
    assert np.cov(np.transpose(entries))[0] == pytest.approx(np.exp([0, -0.5, -1]), abs=0.1)
    features = env.task.features[[0, 6], 0]
    assert env.task.prior.kernel([[features[0]] * 2], [[features[1]] * 2]) == pytest.approx(
        np.exp(-1)
    )


def test_a_continuous_game_by_hand():
    def payoff(a, b):
        value = -((a[0] - b[0]) ** 2)
        a[:] = b[:] = 99
        return value

    env = make(payoffs=payoff, bounds=[(0, 4)], opponent=[[-0.5], [0.5]])
    steps = [env.step([-1.0]) for _ in range(2)]
    assert [reward for _, reward, *_ in steps] == [-1, -9]
    assert steps[1][4]["cumulative_regret"] == 8  # Always 2 would have lost 2.
    assert replies(make(payoffs=payoff), [[0.3], [0.3]])[1] == [-1]


def test_a_payoff_function_must_be_finite():
    with pytest.raises(ObjectiveError, match="finite"):
        make(payoffs=lambda a, b: np.nan if a[0] > 0 else 0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"payoffs": "chess"}, "rock-paper-scissors"),
        ({"payoffs": [[1, np.nan]]}, "payoffs must be"),
        ({"payoffs": [[1, 2], [3]]}, "payoffs must be"),
        ({"payoffs": ([[1, 2]], [[1], [2]])}, "payoffs must be"),
        ({"payoffs": np.broadcast_to(0.0, (10**6, 10**6))}, "limit"),
        ({"payoffs": "gp-sample", "n_arms": 10**6}, "limit of 3,000"),
        ({"opponent": "kind"}, "opponent"),
        ({"opponent": [0.5, 0.6, 0]}, "summing to 1"),
        ({"opponent": [0, 3]}, r"opponent: action 3 is not in Discrete\(3\)"),
        ({"opponent": [1, 0, 0]}, "could be probabilities or a sequence"),
        ({"opponent": Hedge()}, "feedback='full'"),
        ({"feedback": "some"}, "feedback"),
        ({"payoffs": np.dot, "feedback": "full"}, "continuous"),
        ({"payoffs": np.dot, "bounds": [(1, 1)]}, "bounds"),
        ({"bounds": [(0, 1)]}, "bounds"),
    ],
)
def test_bad_settings_are_refused_at_make(keywords, message):
    with pytest.raises(SettingError, match=message):
        make(**keywords)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"payoffs": "chicken", "feedback": "full"},
        {"payoffs": np.dot, "horizon": 10},
        {"env_id": "RoutingGameBandit-v0", "learners": 5},
    ],
)
def test_pettingzoos_checks(keywords):
    parallel_api_test(ParallelGame(**keywords), num_cycles=250)
    parallel_seed_test(lambda: ParallelGame(**keywords))


def test_the_parallel_game_pays_each_side_and_names_an_illegal_mover():
    env = ParallelGame(payoffs="prisoners-dilemma", noise=0)
    env.reset(seed=0)
    with pytest.raises(ActionError, match="player_1: action None"):
        env.step({"player_0": 0})
    obs, rewards, _, _, infos = env.step({"player_0": 0, "player_1": 1})
    assert rewards == {"player_0": 0, "player_1": 5}
    assert (obs["player_0"]["opponent"], infos["player_0"]["cumulative_regret"]) == (1, 1)


@pytest.mark.parametrize(
    ("payoffs", "action", "reward"), [(PAYOFFS, 0, 3), (lambda a, b: a[0] + 2, [0.5], 2.5)]
)
def test_the_users_own_game_has_no_noise_unless_asked(payoffs, action, reward):
    env = gym.make("AdversarialGameBandit-v0", payoffs=payoffs, opponent={"sequence": [0]})
    env.reset(seed=0)
    assert env.step(action)[1] == reward
    assert gym.make("AdversarialGameBandit-v0", payoffs="chicken").unwrapped.task.noise == 1


@pytest.mark.parametrize(
    ("keywords", "count"), [({}, 17**2 + 200 + 2 * 129), ({"grid_points": 5}, 5**2 + 200 + 2 * 5)]
)
def test_a_payoff_function_is_called_as_often_as_documented(keywords, count):
    calls = []
    env = make(payoffs=lambda a, b: calls.append(a) or 0.0, opponent=[[-0.5], [0.5]], **keywords)
    bt.play(env, bt.agents.RandomAgent(), seed=0)
    assert len(calls) == count


def test_randomize_is_refused_only_where_it_cannot_be_made_true():
    gym.make("AdversarialGameBandit-v0", payoffs="gp-sample", randomize=True)
    with pytest.raises(SettingError, match="no rows or columns to shuffle"):
        gym.make("AdversarialGameBandit-v0", payoffs=lambda a, b: 0.0, randomize=True)
