import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import GPMW, Exp3P
from banditarium.envs.games.traffic import RoutingGame
from banditarium.envs.parallel import ParallelGame
from banditarium.envs.problems.tntp import read_network
from banditarium.errors import DataError, SettingError

# From 1 to 4 by way of 2, taking 2 + flow / 100, or by way of 3, taking 5.
NET = """<NUMBER OF LINKS> 4
<FIRST THRU NODE> 1
<END OF METADATA>

~ init term capacity length time b power ;
\t1\t2\t100\t1\t1\t1\t1\t;
\t2\t4\t100\t1\t1\t0\t1\t;
\t1\t3\t100\t1\t2.5\t0\t1\t;
\t3\t4\t100\t1\t2.5\t0\t1\t;
"""
TRIPS = """<TOTAL OD FLOW> 450.0
<END OF METADATA>
Origin 1
  1 : 0.0;  2 : 50.0;  4 : 400.0;
"""


@pytest.fixture
def files(tmp_path):
    def write(net=NET, trips=TRIPS):
        (tmp_path / "Town_trips.tntp").write_bytes(trips.encode())
        (tmp_path / "Town_net.tntp").write_bytes(net.encode())
        return tmp_path / "Town_net.tntp"

    return write


def test_a_round_by_hand(files):
    keywords = {"learners": [(1, 4)] * 2, "drivers_per_pair": 2, "noise": 0, "feedback": "full"}
    env = ParallelGame("RoutingGameBandit-v0", network=files(), **keywords)
    env.reset(seed=0)
    obs, rewards, _, _, infos = env.step({"player_0": 0, "player_1": 1})
    assert rewards == {"player_0": -2 * (2 + 2.5), "player_1": -2 * 5}
    assert obs["player_1"]["payoffs"].tolist() == [-2 * (2 + 4.5), -10]
    assert obs["player_1"]["opponent"].tolist() == [2.5, 2, 2, 2]
    assert infos["player_0"]["cumulative_regret"] == 0
    task = env.task("player_1")
    assert task.outcomes(task.features, 1, obs["player_1"])[0].tolist() == [
        1,
        1,
        0,
        0,
        4.5,
        4,
        0,
        0,
    ]


def test_no_route_passes_through_a_zone(files):
    network = read_network(files(NET.replace("NODE> 1", "NODE> 3")), None)
    assert network.routes(1, 4, 5) == [[2, 3]]
    assert network.routes(1, 2, 5) == [[0]]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Our town\n\n" + text.replace("\n", "\n\n"),
        lambda text: text.replace("\t", " ").replace(";", ""),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ";"),
        str.lower,
    ],
)
def test_files_as_people_save_them(files, change):
    clean, changed = (
        read_network(files(), None),
        read_network(files(change(NET), change(TRIPS)), None),
    )
    assert changed.trips == clean.trips == {(1, 2): 50, (1, 4): 400}
    assert changed.free_time.tolist() == clean.free_time.tolist() == [1, 1, 2.5, 2.5]


@pytest.mark.parametrize(
    ("net", "trips", "message"),
    [
        (
            NET.replace("2\t4\t100", "2\t4\tmany"),
            TRIPS,
            "net.tntp, line 7: capacity must be a number",
        ),
        (NET.replace("2\t4\t100", "2\t4\t0"), TRIPS, "line 7: capacity must be positive"),
        (NET.replace("2.5", "2,5"), TRIPS, "line 8: free flow time .* decimal mark"),
        (NET.replace("1\t3\t100\t1\t", "1\t3\t"), TRIPS, "line 8: expected at least 7"),
        (NET.replace("LINKS> 4", "LINKS> 5"), TRIPS, "line 1: the file has 4 links"),
        (NET, TRIPS.replace("2 : 50", "2 50"), "trips.tntp, line 4: expected"),
        (NET, TRIPS.replace("2 : 50", "9 : 50"), "line 4: the network has no node 9"),
        (NET, TRIPS.replace("2 : 50", "4 : 50"), "line 4: .* given before"),
        (NET, TRIPS.replace("400", "40"), "line 1: the trips add up to 90"),
        (NET, "Origin 4\n1 : 5;", "from 4 to 1, but no route"),
    ],
)
def test_a_malformed_file_names_its_line(files, net, trips, message):
    with pytest.raises(DataError, match=message):
        gym.make("RoutingGameBandit-v0", network=files(net, trips))


@pytest.mark.parametrize(
    ("net", "trips"), [("X_Net.tntp", "X_Trips.tntp"), ("X_NET.TNTP", "X_TRIPS.TNTP")]
)
def test_the_trips_are_found_in_any_letter_case_and_under_a_tilde(home, net, trips):
    (home / net).write_text(NET)
    (home / trips).write_text(TRIPS)
    for network, keywords in [(home / net, {}), (f"~/{net}", {"trips": f"~/{trips}"})]:
        env = gym.make("RoutingGameBandit-v0", network=network, **keywords)
        assert env.unwrapped.game.network.trips == {(1, 2): 50, (1, 4): 400}


@pytest.mark.parametrize(("pair", "payoffs"), [((1, 4), [-4 * 1, -4 * 5]), ((1, 2), [0])])
def test_a_link_with_no_capacity_and_no_time_is_free(files, pair, payoffs):
    path = files(NET.replace("1\t2\t100\t1\t1", "1\t2\t0\t1\t0"))
    keywords = {"learners": [pair], "feedback": "full", "horizon": 30, "render_mode": "rgb_array"}
    env = gym.make("RoutingGameBandit-v0", network=path, noise=0, **keywords)
    env.reset(seed=0)
    assert env.step(0)[0]["payoffs"].tolist() == payoffs
    env.render()
    agent = bt.agents.GPMW()
    run = bt.play(gym.make("RoutingGameBandit-v0", network=path, learners=[pair]), agent, seed=0)
    assert np.isfinite(run.total_reward)
    assert agent.weights.probabilities[0] > 0.9


@pytest.mark.parametrize("learners", [0, 241, [(1, 1)], [(1, 2), (1, 2)], [3]])
def test_bad_learners(learners):
    with pytest.raises(SettingError, match="learners"):
        gym.make("RoutingGameBandit-v0", learners=learners)


def test_sioux_falls_link_times_match_the_published_costs(real_data):
    network = read_network(real_data("SiouxFalls_net.tntp"), None)
    published = np.loadtxt(real_data("SiouxFalls_flow.tntp"), skiprows=1)
    assert (len(network.ends), len(network.trips)) == (76, 528)
    assert network.ends.tolist() == published[:, :2].tolist()
    assert network.link_times(published[:, 2]) == pytest.approx(published[:, 3], rel=1e-12)
    times = [network.free_time[route].sum() for route in network.routes(1, 20, 5)]
    assert times == sorted(times)
    assert (times[0], len(times)) == (22, 5)
    assert network.routes(1, 2, 5) == [[0]]  # Every detour takes over three times as long.


def test_braess_paradox(real_data):
    path = real_data("Braess_net.tntp")
    env = ParallelGame("RoutingGameBandit-v0", network=path, drivers_per_pair=6, noise=0)
    env.reset(seed=0)
    for routes, minutes in [([0, 0, 1, 1, 2, 2], 92), ([1, 1, 1, 2, 2, 2], 83)]:
        rewards = env.step(dict(zip(env.agents, routes, strict=True)))[1]
        assert list(rewards.values()) == pytest.approx([-minutes / 100] * 6)


def test_a_lone_learner_takes_no_opponent():
    with pytest.raises(SettingError, match="opponent='uniform' has no effect"):
        gym.make("RoutingGameBandit-v0", learners=1, opponent="uniform")


def test_a_comparison_builds_its_city_once(monkeypatch):
    built, build = [], RoutingGame.__init__
    monkeypatch.setattr(RoutingGame, "__init__", lambda *given: built.append(build(*given)))
    town, agents = ("RoutingGameBandit-v0", {"learners": 4, "horizon": 9}), [Exp3P(), GPMW()]
    finals = bt.compare(town, agents, runs=3, jobs=1).to_frame(final=True)
    assert len(built) == 1
    anew = bt.compare(lambda: gym.make(town[0], **town[1]), agents, runs=3, jobs=1)
    assert finals.total_reward.tolist() == anew.to_frame(final=True).total_reward.tolist()
