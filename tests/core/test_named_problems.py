"""Problems as people write them: names, choices, steps, and a loss to minimise."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import banditarium as bt
from banditarium.agents import BOCA, GPEI, GPTS, GPUCB, RandomAgent
from banditarium.errors import SettingError
from banditarium.wrappers import NaturalUnits

SPACE = {
    "rate": bt.Range(1e-5, 1e-1, log=True),
    "layers": bt.Range(1, 8, integer=True),
    "shape": bt.Choice([None, (3, 3), 7, "relu"]),
    "batch": bt.Choice([16, 32, 64], ordered=True),
    "dropout": bt.Range(0, 0.55, step=0.1),
}
EPOCHS = {"fidelities": {"epochs": bt.Range(1, 81, integer=True, log=True)}}
EPOCHS["cost"] = lambda epochs: epochs


def loss(rate, layers, shape, batch, dropout, epochs=81):
    wrong = (shape != (3, 3)) + abs(layers - 3) / 5 + (batch != 32) / 4
    return 2 + (math.log10(rate) + 3) ** 2 / 4 + wrong + (dropout - 0.3) ** 2 + 1 / epochs - 1 / 81


def started(problem, env_id="ContinuousBandit-v0", **keywords):
    env = gym.make(env_id, problem=problem, **keywords)
    env.reset(seed=0)
    return env


def test_the_function_gets_python_values_by_name():
    got = []
    problem = bt.Problem(lambda **given: got.append(given) or 0, SPACE, **EPOCHS)
    env = started(problem, "MultiFidelityBandit-v0")
    assert env.action_space == gym.spaces.Box(-1, 1, (6,), np.float32)
    info = env.step([0, 0.1, -0.4, 1, 0.1, -1])[4]
    expected = {
        "rate": pytest.approx(1e-3),
        "layers": 5,
        "shape": (3, 3),
        "batch": 64,
        "dropout": 0.3,
    }
    assert got == [expected | {"epochs": 1}]
    assert list(map(type, got[0].values())) == [float, int, tuple, int, float, int]
    assert (info["x"], info["z"], info["cost"]) == (expected, {"epochs": 1}, 1)
    assert env.unwrapped.task.to_natural([0, 0.1, -0.4, 1, 0.1]) == expected


def test_each_choice_and_step_has_an_equal_share():
    task = started(bt.Problem(loss, SPACE)).unwrapped.task
    points = task.to_natural(np.linspace(-1, 1, 2_400)[:, None].repeat(5, axis=1))
    for name, values in [
        ("shape", SPACE["shape"].options),
        ("dropout", [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
    ]:
        found = [point[name] for point in points]
        assert [found.count(value) for value in values] == [2_400 // len(values)] * len(values)


@pytest.mark.parametrize(
    "entry",
    [
        bt.Range(1, 10**5, integer=True),
        bt.Range(1, 10**5, integer=True, log=True),
        bt.Range(-3, 700, step=0.01),
    ],
)
def test_a_discrete_value_survives_a_float32_action(entry):
    task = started(bt.Problem(lambda n: 0, {"n": entry})).unwrapped.task
    for value in (1, 2, 3, 17, 699):
        assert task.to_natural(task.action(task.evaluation({"n": value}, 0).point)) == {"n": value}


def test_plain_lists_and_pairs():
    space = {
        "a": ["relu", "tanh"],
        "b": [64, 16, 32],
        "c": (0, 2),
        "d": [True, False],
        "e": ["only"],
    }
    bounds = bt.Problem(lambda **_: 0, space).bounds
    assert bounds.ranges == (
        bt.Choice(["relu", "tanh"]),
        bt.Choice([16, 32, 64], ordered=True),
        bt.Range(0, 2),
        bt.Choice([True, False]),
        bt.Choice(["only"]),
    )
    assert bounds.categories == {0: 2, 3: 2, 4: 1}


def test_a_list_of_parameters_gives_an_array_of_their_values():
    problem = bt.Problem(sum, [bt.Choice([16, 64, 256], ordered=True), bt.Range(0, 1, step=0.1)])
    assert started(problem).step([0, -0.4])[4]["x"].tolist() == [64, 0.3]


def test_minimising_negates_what_agents_see_and_nothing_that_people_read():
    problem = bt.Problem(
        lambda x: math.nan if x > 9 else x + 1, {"x": (0, 10)}, minimize=True, minimum=1, maximum=11
    )
    env = started(problem, horizon=3)
    steps = [env.step([a]) for a in (0, -0.5, 1)]
    assert [(obs["value"][0], reward) for obs, reward, *_ in steps] == [
        (-6, -6),
        (-3.5, -3.5),
        (-11, -11),
    ]
    assert [info["true_value"] for *_, info in steps] == [6, 3.5, 11]
    info = steps[-1][4]
    assert (info["best_value"], info["best_point"]) == (3.5, {"x": 2.5})
    assert (info["simple_regret"], info["cumulative_regret"]) == (2.5, 5 + 2.5 + 10)


def test_the_table_of_evaluations():
    problem = bt.Problem(
        lambda **p: math.nan if p["batch"] == 64 else loss(**p), SPACE, minimize=True, **EPOCHS
    )
    run = bt.play(started(problem, "MultiFidelityBandit-v0", budget=810), BOCA(), seed=0, dense=3)
    table = run.evaluations
    assert list(table.columns) == [*SPACE, "epochs", "value", "failed", "cost"]
    assert (len(table), table.cost.sum()) == (run.steps[-1], run.info["spent"])
    assert table.failed.tolist() == (table.batch == 64).tolist() == table.value.isna().tolist()
    worked = table[~table.failed]
    rows = worked[[*SPACE, "epochs"]].to_dict("records")
    assert worked.value.tolist() == [loss(**row) for row in rows]
    assert set(table["shape"]) == {None, (3, 3), 7, "relu"}
    assert type(run.best) is dict
    assert run.best in [{name: row[name] for name in SPACE} for row in rows]


@pytest.mark.parametrize("kind", [GPUCB, GPTS, GPEI])
def test_gp_agents_solve_a_mixed_space(kind):
    env = started(bt.Problem(loss, SPACE, minimize=True, minimum=2), horizon=60)
    ours, chance = ([bt.play(env, k(), seed) for seed in range(5)] for k in (kind, RandomAgent))
    regrets = [np.median([run.info["simple_regret"] for run in runs]) for runs in (ours, chance)]
    assert regrets[0] < regrets[1] / 5
    assert [run.best["shape"] for run in ours] == [(3, 3)] * 5


def test_the_maximiser_finds_the_best_of_all_valid_points():
    table = np.random.default_rng(0).standard_normal((4, 6))
    space = {name: list("uvwxyz") for name in "abcd"}
    problem = bt.Problem(
        lambda **p: sum(table[i, ord(v) - 117] for i, v in enumerate(p.values())), space
    )
    every = np.array(list(itertools.product(np.arange(-5, 6, 2) / 6, repeat=4)))
    hits = 0
    for seed in range(10):
        agent = GPUCB()
        bt.play(started(problem, horizon=25), agent, seed)
        bound = agent.acquisition(agent.posterior, np.empty((0, 4)))
        hits += bound(agent.maximiser(bound, agent.posterior)[None])[0] >= bound(every).max() - 1e-9
    assert hits >= 8


def test_it_works_under_the_checker_vector_envs_and_natural_units():
    problem = bt.Problem(loss, SPACE, minimize=True)
    check_env(started(problem).unwrapped, skip_render_check=True)
    envs = gym.make_vec("ContinuousBandit-v0", 2, problem=problem)
    envs.reset(seed=0)
    info = envs.step(np.array([[0, 0, 0.3, 0, 0], [0, 0, -1, 0, 0]]))[4]
    assert [point["shape"] for point in info["best_point"]] == [7, None]
    x = NaturalUnits(started(problem)).step([1e-3, 2.2, 3, 0, 0.38])[4]["x"]
    assert list(x.values())[1:] == [2, "relu", 16, 0.4]


@pytest.mark.parametrize(
    ("space", "keywords", "message"),
    [
        ({"a": bt.Choice([])}, {}, r"bounds\['a'\] must be a list of 1 to"),
        ({"a": bt.Choice("relu")}, {}, r"bounds\['a'\] must be a list"),
        ({"a": bt.Choice({"x", "y"})}, {}, r"bounds\['a'\] must be a list"),
        ({"a": bt.Choice(itertools.count())}, {}, r"bounds\['a'\] must be a list of 1 to 1,000"),
        ({"a": bt.Choice(["x", "y", "x"])}, {}, r"bounds\['a'\] must have different .* 'x' twice"),
        ({"a": [0, 1]}, {}, r"bounds\['a'\]=\[0, 1\] could be a range or two choices"),
        ({"a": (3, 1)}, {}, r"bounds\['a'\] must be a low end below"),
        ({"a": (1e-5, 0.1, "log")}, {}, r"bounds\['a'\] must be a Range\(low, high, log="),
        ({"a": (0, 1, 0.1)}, {}, r"bounds\['a'\] must be a Range"),
        ({"a": (0, None)}, {}, r"bounds\['a'\] must be a Range"),
        ({"a": 3}, {}, r"bounds\['a'\] must be a Range"),
        ({"a": (0, 1), "c": (0, 1)}, {}, "unexpected keyword argument 'c'"),
        ({"b": (0, 1)}, {}, "missing a required argument: 'a'"),
        ({"a": (0, 1), "value": (0, 1)}, {}, "rename the parameter 'value'"),
        ([bt.Choice(["x", "y"])], {}, "a dict of names"),
        ({"a": (0, 1)}, {"fidelities": [(0, 1)], "cost": sum}, "both be dicts"),
        ({"a": (0, 1)}, {"fidelities": {"a": (0, 1)}, "cost": lambda a: 1}, "'a' is both"),
        ({"a": (0, 1)}, {"fidelities": {"b": (0, 1)}, "cost": lambda z: 1}, "cost must take .*'b'"),
        ({"a": (0, 1)}, {"fidelities": {"b": ["x", "y"]}, "cost": lambda b: 1}, "b .*ordered=True"),
    ],
)
def test_a_bad_search_space_is_refused_by_name(space, keywords, message):
    with pytest.raises(SettingError, match=message):
        bt.Problem(lambda a, b=0: 0, space, **keywords)


@pytest.mark.parametrize(
    "keywords",
    [{"step": 0}, {"step": 99}, {"step": 1, "log": True}, {"step": 0.5, "integer": True}],
)
def test_a_bad_step_is_refused(keywords):
    with pytest.raises(SettingError, match="step must be"):
        bt.Range(1, 10, **keywords)


@pytest.mark.parametrize(
    "options", [[1, 1.0, True, "sqrt"], [np.int64(32), (64, 32)], [(np.ones(2),), (np.zeros(2),)]]
)
def test_choices_that_only_look_alike_are_told_apart(options):
    task = started(bt.Problem(lambda a: 0, {"a": options})).unwrapped.task
    for option in options:
        assert task.to_natural(task.evaluation({"a": option}, 0).point)["a"] is option


def test_a_row_of_a_table_is_a_point_unless_the_coordinates_are_scrambled():
    problem = bt.Problem(lambda **_: 0.0, SPACE, minimize=True)
    env = started(problem, horizon=9)
    run = bt.play(env, RandomAgent(), seed=0)
    result = env.unwrapped.task.evaluation(run.evaluations[list(SPACE)].iloc[0], 0)
    assert result.point == pytest.approx(env.unwrapped.task.query(run.actions[0]).point)
    assert not np.signbit([*run.evaluations.value, run.info["best_value"]]).any()
    with pytest.raises(bt.BanditariumError, match="randomize=True"):
        started(problem, randomize=True).unwrapped.task.evaluation(run.best, 0)
