"""What goes wrong in real tuning: small grids, crashes, and histories from spreadsheets."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np
import optuna
import pandas as pd
import pytest

import banditarium as bt
from banditarium.agents import ASHA, GPEI, RandomAgent
from banditarium.errors import BanditariumError, DataError, SettingError

THREADS = partial(ThreadPoolExecutor, 2)
LINE = bt.Problem(lambda x: x, {"x": (0, 1)})


def grid(side, **keywords):
    def loss(a, b, epochs=81):
        return abs(a - 2) + abs(b - 2) * 1.1 + 1 / epochs

    space = {name: bt.Range(1, side, integer=True) for name in "ab"}
    return bt.Problem(loss, space, minimize=True, **keywords)


def with_epochs(side):
    epochs = {"epochs": bt.Range(1, 81, integer=True, log=True)}
    return grid(side, fidelities=epochs, cost=lambda epochs: epochs)


def resumed(tmp_path, text, problem=LINE, evaluations=2):
    (tmp_path / "h.csv").write_text(text)
    return bt.optimize(problem, evaluations, agent=RandomAgent(), history=tmp_path / "h.csv")


def test_asha_takes_a_small_grid_to_the_target_without_repeats():
    env = gym.make("MultiFidelityBandit-v0", problem=with_epochs(7), budget=30 * 81)
    run = bt.play(env, ASHA(), seed=0)
    assert not run.evaluations.duplicated(["a", "b", "epochs"]).any()
    assert run.info["best_value"] == 1 / 81


@pytest.mark.parametrize("pool", [{}, {"workers": 2, "executor": THREADS}])
def test_a_search_ends_when_a_finite_space_is_used_up(pool):
    table = bt.optimize(grid(3), seed=0, **pool).evaluations
    assert len(table) == len(table.drop_duplicates(["a", "b"])) == 9
    assert len(bt.optimize(grid(3), history=table, **pool).evaluations) == 9
    assert len(bt.optimize(grid(3), 15, history=table, noisy=True, **pool).evaluations) == 15


def test_with_fidelities_it_ends_when_all_have_been_at_the_target():
    table = bt.optimize(with_epochs(3), 20, agent=ASHA(), seed=0).evaluations
    assert (table["epochs"] == 81).sum() == 9
    assert len(bt.optimize(with_epochs(3), 30, history=table).evaluations) == len(table)


def test_a_resumed_run_gets_past_the_point_that_raised():
    def train(width):
        if width > 56:
            raise MemoryError
        return width

    problem, history = bt.Problem(train, {"width": bt.Range(1, 64, integer=True)}), None
    for _ in range(9):
        try:
            history = bt.optimize(problem, 20, history=history, seed=0).evaluations
        except MemoryError as error:
            history, notes = error.run.evaluations, error.__notes__
            assert history["failed"].iloc[-1]
            assert f"{{'width': {history['width'].iloc[-1]}}}" in notes[0]
    assert len(history) == history["width"].nunique() == 20
    assert history["failed"].any()


def test_errors_in_workers_give_one_warning():
    problem = bt.Problem(lambda x: 1 / (x < 0.5), {"x": (0, 1)})
    with pytest.warns(UserWarning, match="(?s)evaluations failed.*ZeroDivisionError") as caught:
        run = bt.optimize(problem, 12, agent=RandomAgent(), workers=2, executor=THREADS, seed=0)
    (warning,) = caught
    assert str(warning.message).startswith(f"{run.evaluations['failed'].sum()} of 12")


def test_a_spent_budget_starts_no_worker():
    table = bt.optimize(LINE, 3, seed=0).evaluations
    run = bt.optimize(LINE, 3, history=table, workers=2, executor=lambda: 1 / 0)
    assert run.best == {"x": pytest.approx(table["x"].max())}


def test_settings_that_would_mislead_are_refused():
    with pytest.raises(SettingError, match="workers="):
        bt.optimize(LINE, executor=THREADS)
    with pytest.raises(SettingError, match=r"pass GPEI\(\)"):
        bt.optimize(LINE, agent=GPEI)


def test_cheap_results_cannot_pass_for_real_ones():
    table = bt.optimize(with_epochs(7), 5, agent=ASHA(), seed=0).evaluations
    with pytest.raises(DataError, match="'cost' that varies"):
        bt.optimize(grid(7), 500, history=table)


@pytest.mark.parametrize("digits", ["%.10G", "%.2E"])
def test_a_history_may_be_rounded_as_a_spreadsheet_displays_it(tmp_path, digits):
    exact = {"g": 2**-15, "C": 10**1.5, "share": 2 / 3}
    space = {
        "g": bt.Range(2**-15, 8, log=True),
        "C": list(np.logspace(-3, 3, 5)),
        "share": bt.Range(0, 1, step=1 / 3),
    }
    problem = bt.Problem(lambda g, C, share: g, space)
    text = pd.DataFrame([exact | {"value": 1.0}]).to_csv(float_format=digits)
    row = resumed(tmp_path, text, problem).evaluations.iloc[0]
    assert row[list(exact)].to_dict() == pytest.approx(exact, rel=1e-14)
    with pytest.raises(DataError, match="column 'g'"):
        resumed(tmp_path, "g,C,share,value\n3e-05,1,0,1\n", problem)


def test_the_zeros_of_a_whole_number_are_digits_too(tmp_path):
    problem = bt.Problem(lambda n: n, {"n": bt.Range(1, 9_999, integer=True)})
    with pytest.raises(DataError, match="column 'n'"):
        resumed(tmp_path, "n,value\n10000,1\n", problem)


def test_a_row_added_by_hand_needs_no_failed_cell():
    table = bt.optimize(LINE, 2, seed=0).evaluations
    added = pd.concat([table, pd.DataFrame({"x": [0.1, 0.2], "value": [0.1, math.nan]})])
    assert bt.optimize(LINE, 4, history=added).evaluations["failed"].tolist() == [0, 0, 0, 1]
    with pytest.raises(DataError, match="position 2, column 'x'"):
        bt.optimize(LINE, 4, history=pd.concat([table, pd.DataFrame({"x": [7], "value": [0]})]))


def test_a_separator_line_is_heeded(tmp_path):
    assert resumed(tmp_path, "sep=;\nx;value\n0.5;3\n").info["best_value"] == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My search\nx,value\n0.5,1\n", "header must come first"),
        ("x,value\n0.5,1\n0.2", "line 3 has 1 cells"),
        ("x,value\n,1\n", "line 2, column 'x': it is empty"),
        ("x;value\n0,5;1\n", "no comma"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        resumed(tmp_path, text)


def test_choices_without_names_are_not_blamed_on_the_path(tmp_path):
    problem = bt.Problem(lambda f: 0, {"f": bt.Choice([lambda: 0, lambda: 1])})
    text = f"f,value\n{str(problem.bounds.ranges[0].options[0])[:-5]}0000>,1\n"
    with pytest.raises(DataError, match=r"different names$"):
        resumed(tmp_path, text, problem)


def test_one_diverged_value_does_not_flatten_the_plot():
    table = pd.DataFrame({"best": [1, 0.1, 0.2, 0.3], "value": [1e12, -1, -0.9, -0.8]})
    problem = bt.Problem(lambda best: 0, {"best": (0, 1)}, minimize=True)
    run = bt.optimize(problem, 4, history=table)
    for kind, label in [("best", "evaluations"), (["best"], "best")]:
        (ax,) = run.plot(kind).axes
        assert ax.get_xlabel() == label
        assert -1.1 < ax.get_ylim()[0] < ax.get_ylim()[1] < -0.7
        assert "off the scale" in ax.get_legend_handles_labels()[1]


def test_a_fidelity_can_be_plotted():
    run = bt.optimize(with_epochs(7), 3, agent=ASHA(), seed=0)
    assert run.plot("epochs").axes[0].get_xlabel() == "epochs"


@pytest.mark.filterwarnings("ignore:.*out of range")
def test_a_grid_of_values_in_place_of_indices_is_refused():
    space = {"a": [16, 32, 64]}
    agent = bt.OptunaAgent(optuna.samplers.GridSampler, search_space=space)
    with pytest.raises(BanditariumError, match=r"gave a=.*index"):
        bt.optimize(bt.Problem(lambda a: a, space), 3, agent=agent)


def test_a_suggestion_that_is_not_played_is_not_left_running():
    agent = bt.OptunaAgent(optuna.samplers.RandomSampler)
    bt.optimize(grid(5), 15, agent=agent, seed=0)
    states = [trial.state.name for trial in agent.study.trials]
    assert states.count("COMPLETE") == 15 < len(states)
    assert "RUNNING" not in states


def test_the_sampler_ranks_values_past_float32():
    study = optuna.create_study(sampler=bt.OptunaSampler(seed=0), direction="maximize")
    study.optimize(lambda t: math.exp(120 - 300 * (t.suggest_float("x", 0, 1) - 0.3) ** 2), 25)
    assert math.log(study.best_value) > 119.99
    assert repr(study.sampler) == "OptunaSampler(AutoGP, seed=0, n_trials=None, noisy=False)"
