import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import banditarium as bt
from banditarium.errors import ObjectiveError, SettingError
from banditarium.tasks import task_of
from banditarium.wrappers import DelayedFeedback, DiscreteFidelity, History, NaturalUnits


def ramp(x, z=None):
    """Feasible from -0.75 to 0.5. It fails at 1."""
    return math.nan if x[0] == 1 else (x[0], [x[0] - 0.5, -0.75 - x[0]])


def make(env_id="ContinuousBandit-v0", problem=None, **keywords):
    settings = {"constraints": 2, "maximum": 0.5, "minimum": -1}
    if "Fidelity" in env_id:
        settings |= {"fidelities": [(0, 1)], "cost": lambda z: 0.5 + z[0] / 2}
    else:
        keywords["horizon"] = 4
    if "Worker" in env_id:
        keywords |= {"workers": 2, "horizon": 4}
    elif "Fidelity" in env_id:
        keywords["budget"] = 4
    problem = bt.Problem(ramp, [(-1, 1)], **settings | (problem or {}))
    return gym.make(env_id, problem=problem, **keywords)


class Script(bt.SearchAgent):
    def setup(self):
        self.points, self.results = [0.75, 0.25, 1.0, -1.0], []

    def suggest(self, pending):
        return bt.Query(np.array([self.points.pop(0)]))

    def observe(self, result):
        self.results.append(result)


FAMILIES = [
    "ContinuousBandit-v0",
    "MultiFidelityBandit-v0",
    "MultiWorkerBandit-v0",
    "MultiFidelityWorkerBandit-v0",
]
SETUPS = {env_id: lambda env_id=env_id: make(env_id) for env_id in FAMILIES} | {
    "real workers": lambda: make(FAMILIES[2], executor="processes"),
    "history": lambda: History(make(FAMILIES[2])),
    "delay": lambda: DelayedFeedback(make(), delay=2),
    "history of a delay": lambda: History(DelayedFeedback(make(FAMILIES[1]), batch=3)),
    "natural units": lambda: NaturalUnits(make()),
    "levels": lambda: DiscreteFidelity(make(FAMILIES[1]), 2),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_results_carry_constraints_and_only_feasible_ones_count(setup):
    env, agent = SETUPS[setup](), Script()
    run = bt.play(env, agent, seed=0)
    env.close()
    results = sorted(agent.results, key=lambda result: result.point[0])
    assert [r.constraints.tolist() for r in results] == [
        [-1.5, 0.25],
        [-0.25, -1],
        [0.25, -1.5],
        [0, 0],
    ]
    assert [r.value for r in results[:3]] == [-1, 0.25, 0.75]
    assert [r.is_feasible for r in results] == [False, True, False, False]
    assert (run.info["best_value"], run.info["simple_regret"]) == (0.25, 0.25)
    assert (run.info["violations"], run.best.tolist()) == (2, [0.25])
    assert run.info["cumulative_regret"] == 3 * 1.5 + 0.25
    table = run.evaluations.sort_values("x0")
    assert table["feasible"].tolist() == [False, True, False, False]
    np.testing.assert_array_equal(table["constraint0"], [-1.5, -0.25, 0.25, math.nan])


@pytest.mark.parametrize("env_id", FAMILIES)
def test_the_checker_passes(env_id):
    check_env(make(env_id).unwrapped, skip_render_check=True)


def test_an_infeasible_point_earns_what_a_failure_does():
    assert bt.play(make(), Script()).rewards.tolist() == [-1, 0.25, -1, -1]
    assert bt.play(make(FAMILIES[1]), Script()).rewards.tolist() == [0, 1.25, 0, 0]
    run = bt.play(make(problem={"minimum": None}), Script())
    assert run.rewards.tolist() == [0.25] * 4  # The lowest feasible value.


def test_minimising_leaves_the_constraints_sign():
    agent = Script()
    run = bt.play(make(problem={"minimize": True, "minimum": -0.75, "maximum": 1}), agent)
    assert (agent.results[0].value, agent.results[0].constraints.tolist()) == (-0.75, [0.25, -1.5])
    assert (run.info["best_value"], run.info["simple_regret"]) == (0.25, 1)


def test_without_a_feasible_point_there_is_no_best():
    problem = bt.Problem(lambda x: (x[0], 1.0), [(0, 1)], constraints=1)
    run = bt.optimize(problem, 12, seed=0)
    assert run.best is run.recommendation is run.info["best_point"] is None
    assert run.info["violations"] == 12


def test_an_infeasible_recommendation_has_infinite_regret():
    env = gym.make("ContinuousBandit-v0", problem="gardner").unwrapped
    env.reset(seed=0)
    assert env.recommendation_regret(np.array([0.5, -1])) == math.inf
    regret = math.sin(4.5) + 1.5 - (math.asin(0.95) - 1)
    assert env.recommendation_regret(np.array([0.5, -0.5])) == pytest.approx(regret)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ((1, np.array([2, -3])), (1, (2, -3))),
        ([np.float32(1), (np.array(2), 1e300)], (1, (2, float(np.finfo(np.float32).max)))),
        ((1, [math.nan, 0]), (math.nan, (math.nan, 0))),
        ((math.inf, [1, 0]), (math.nan, (1, 0))),
        (math.inf, (math.nan, (math.nan, math.nan))),
    ],
)
def test_what_a_function_may_return(result, expected):
    problem = bt.Problem(lambda x: result, [(0, 1)], constraints=2)
    np.testing.assert_equal(problem.measure([0]), expected)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (1.0, "constraints=2.*got 1.0"),
        ((1.0, [0]), "a list of 2"),
        ((1.0, 0, 0), "a list of 2"),
        ((1.0, [0, np.True_]), "at most 0 where it is met"),
        ((1.0, [0, "a"]), "each constraint"),
    ],
)
def test_what_it_may_not(result, message):
    with pytest.raises(ObjectiveError, match=message):
        bt.Problem(lambda x: result, [(0, 1)], constraints=2).evaluate([0])


@pytest.mark.parametrize(
    ("bounds", "keywords", "message"),
    [
        ([(0, 1)], {"constraints": -1}, "constraints"),
        ([(0, 1)], {"constraints": [abs]}, "constraints"),
        ([(0, 1)], {"safe_point": [0]}, "safe_point.*without constraints"),
        ([(0, 1)], {"constraints": 1, "safe_point": [2]}, "safe_point.*2"),
        ({"a": (0, 1)}, {"constraints": 1, "safe_point": {"b": 0}}, "safe_point.*'a'"),
        ({"feasible": (0, 1)}, {"constraints": 1}, "rename"),
    ],
)
def test_bad_settings(bounds, keywords, message):
    with pytest.raises(SettingError, match=message):
        bt.Problem(lambda *x, **named: 0, bounds, **keywords)


def test_the_task_has_the_safe_point_in_the_actions_coordinates():
    problem = bt.Problem(lambda a: (a, [a - 3]), {"a": (0, 4)}, constraints=1, safe_point={"a": 1})
    task = pickle.loads(pickle.dumps(task_of(gym.make("ContinuousBandit-v0", problem=problem))))
    assert (task.n_constraints, task.safe_point.tolist()) == (1, [-0.5])
    assert not task.safe_point.flags.writeable
    assert task.evaluation({"a": 4}, (4, [1])).constraints.tolist() == [1]
    with pytest.raises(SettingError, match="safe_point"):
        gym.make("ContinuousBandit-v0", problem=problem, randomize=True)
