"""`optimize`, its history, and the plots of one run."""

import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import banditarium as bt
from banditarium.agents import ASHA, BOCA, GPUCB, RandomAgent
from banditarium.errors import DataError, SettingError, TaskError
from banditarium.figures import Picture

SPACE = {
    "rate": bt.Range(1e-5, 0.1, log=True),
    "layers": bt.Range(1, 4, integer=True),
    "shape": [None, (3, 3), "wide, deep"],
}
EPOCHS = {"fidelities": {"epochs": bt.Range(1, 9, integer=True, log=True)}}
EPOCHS["cost"] = lambda epochs: 0.1 * epochs


def loss(rate, layers, shape, epochs=9):
    if layers == 4 and shape is None:
        return math.nan
    return (math.log10(rate) + 3) ** 2 + abs(layers - 2) + (shape != (3, 3)) + 0.9 / epochs


PROBLEM = bt.Problem(loss, SPACE, minimize=True)
PRICED = bt.Problem(loss, SPACE, minimize=True, **EPOCHS)


class Counted:
    """An objective that keeps its calls, and meets Ctrl-C in one of them."""

    def __init__(self, function, interrupted_at=None):
        self.function, self.interrupted_at, self.calls = function, interrupted_at, []

    def __call__(self, **point):
        if len(self.calls) == self.interrupted_at:
            self.interrupted_at = None
            raise KeyboardInterrupt
        self.calls.append(tuple(point.values()))
        return self.function(**point)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(3) as pool:
        yield {"workers": 3, "executor": lambda: pool}


@pytest.fixture
def history():
    return bt.optimize(PROBLEM, 12, agent=RandomAgent(), seed=1).evaluations


def test_by_default_it_finds_the_optimum():
    run = bt.optimize(PROBLEM, 50, seed=0)
    assert run.best == {"rate": pytest.approx(1e-3, rel=0.3), "layers": 2, "shape": (3, 3)}
    assert len(run.evaluations) == 50


@pytest.mark.parametrize(
    ("problem", "env_id", "budget"),
    [
        (PROBLEM, "ContinuousBandit-v0", {"horizon": 14}),
        (PRICED, "MultiFidelityBandit-v0", {"budget": 12.6}),
    ],
)
def test_it_is_make_and_play(problem, env_id, budget):
    played = bt.play(gym.make(env_id, problem=problem, **budget), GPUCB(), seed=2)
    assert bt.optimize(problem, 14, agent=GPUCB(), seed=2).evaluations.equals(played.evaluations)


@pytest.mark.parametrize("read", [pd.read_csv, str], ids=["frame", "path"])
@pytest.mark.parametrize(
    ("agent", "fidelities"), [(None, {}), (RandomAgent(), {}), (ASHA(), EPOCHS), (BOCA(), EPOCHS)]
)
@pytest.mark.parametrize("stop", [0, 4, 13])
def test_ctrl_c_and_a_csv_file_evaluate_nothing_twice(tmp_path, read, agent, fidelities, stop):
    objective = Counted(loss, stop)
    problem = bt.Problem(objective, SPACE, minimize=True, **fidelities)
    with pytest.raises(KeyboardInterrupt) as caught:
        bt.optimize(problem, 16, agent=agent, seed=0)
    (first := caught.value.run.evaluations).to_csv(file := tmp_path / "history.csv")
    run = bt.optimize(problem, 16, agent=agent, seed=0, history=read(file))
    rows = run.evaluations
    assert len(first) == stop
    if stop:
        pd.testing.assert_frame_equal(rows[:stop], first)
    assert len(objective.calls) == len(rows)
    assert not stop or len(set(objective.calls)) == len(rows)
    assert 15 < (rows.cost.sum() / 0.9 if fidelities else len(rows)) < 16 + 1e-9
    at_target = rows[rows.epochs == 9] if fidelities else rows
    assert run.info["best_value"] == at_target.value.min()


@pytest.mark.parametrize("agent", [None, RandomAgent(), GPUCB()])
def test_a_small_space_is_not_repeated_from_the_history(agent):
    objective = Counted(lambda a, b: a + b)
    problem = bt.Problem(objective, {"a": [0, 1, 2], "b": [0, 1, 2]})
    done = pd.DataFrame([(a, b, a + b) for a in range(3) for b in range(3)][2:])
    history = done.set_axis(["a", "b", "value"], axis=1)
    run = bt.optimize(problem, 9, agent=agent, history=history, seed=0)
    assert sorted(objective.calls) == [(0, 0), (0, 1)]
    assert run.best == {"a": 2, "b": 2}


def test_the_agent_plans_by_the_whole_budget_and_learns_the_history(history):
    class Spy(bt.SearchAgent):
        def setup(self):
            self.values, self.left = [], []

        def suggest(self, pending):
            self.left.append(self.last_obs["budget_left"][0])
            return bt.Query(self.rng.uniform(-1, 1, 3))

        def observe(self, result):
            self.values.append(math.nan if result.failed else -result.value)

    run = bt.optimize(PROBLEM, 16, agent=(spy := Spy()), history=history)
    assert (spy.task.horizon, spy.left) == (16, [4 / 16, 3 / 16, 2 / 16, 1 / 16])
    np.testing.assert_array_equal(spy.values, run.evaluations.value)


def test_a_history_that_fills_the_budget_is_the_result(history, threads):
    for keywords in ({}, threads):
        run = bt.optimize(PROBLEM, 12, agent=RandomAgent(), history=history, **keywords)
        assert run.evaluations[list(history)].equals(history)
        assert loss(**run.best) == pytest.approx(history.value.min())
    with pytest.raises(SettingError, match="evaluations must be at least the 12 of the history"):
        bt.optimize(PROBLEM, 5, history=history)


@pytest.mark.parametrize(
    ("problem", "agent"), [(PROBLEM, None), (PRICED, ASHA()), (PRICED, BOCA())]
)
def test_workers_keep_to_the_budget_and_take_any_history(problem, agent, threads):
    history = None
    for budget, keywords in [(6, {}), (12, threads), (18, threads), (20, {})]:
        rows = bt.optimize(
            problem, budget, agent=agent, history=history, seed=0, **keywords
        ).evaluations
        assert budget - 1 < (rows.cost.sum() / 0.9 if agent else len(rows)) < budget + 1e-9
        assert ("ended_at" in rows) == bool(keywords)
        if history is not None:
            shared = [name for name in history if name in rows]
            assert rows[: len(history)][shared].equals(history[shared])
        history = rows


SCRIPT = """
import os, sys, time
import banditarium as bt

def objective(x):
    with open("calls", "a") as calls:
        print(x, os.getpid(), file=calls)
    if not history and len(open("calls").readlines()) >= 7:
        os.mkdir(f"stuck{os.getpid()}")
        time.sleep(600)
    return x

history = sys.argv[1] if sys.argv[1:] else None
problem, agent = bt.Problem(objective, {"x": (0, 1)}), bt.agents.RandomAgent()
try:
    run = bt.optimize(problem, 12, agent=agent, workers=2, seed=0, history=history)
except KeyboardInterrupt as error:
    run = error.run
run.evaluations.to_csv("history.csv")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_a_real_ctrl_c_on_two_processes_loses_only_the_running_jobs(tmp_path):
    command, pause = [sys.executable, "-c", SCRIPT], threading.Event()
    listening = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=listening) as process:
        while len(list(tmp_path.glob("stuck*"))) < 2 and process.poll() is None:
            pause.wait(0.05)
        process.send_signal(signal.SIGINT)
    started = np.loadtxt(tmp_path / "calls")
    assert len(pd.read_csv(tmp_path / "history.csv")) == len(started) - 2
    assert len(set(started[:, 1]) - {process.pid, os.getpid()}) == 2
    subprocess.run([*command, "history.csv"], cwd=tmp_path, check=True)
    xs = np.loadtxt(tmp_path / "calls")[:, 0]
    assert (len(xs), len(set(xs)), len(pd.read_csv(tmp_path / "history.csv"))) == (14, 14, 12)


def test_a_failure_before_the_first_step_still_carries_the_history(history):
    def no_cluster():
        raise ConnectionError

    with pytest.raises(ConnectionError) as caught:
        bt.optimize(PROBLEM, 20, history=history, workers=1, executor=no_cluster)
    assert caught.value.run.evaluations[list(history)].equals(history)


@pytest.mark.parametrize(
    "options",
    [
        [None, 3, 5],
        [None, True, False],
        ["None", "NaN?", " a ", "2"],
        [(1, 2), (1,), [3], {"a": 1}],
        [1, 1.0, "sqrt"],
        [0.1, 1 / 3, 2e-300],
        [math.sin, loss, Counted],
        [np.zeros(2), np.ones(2)],
    ],
)
def test_every_kind_of_choice_comes_back_from_a_file(tmp_path, options):
    problem = bt.Problem(lambda option: 0.0, {"option": bt.Choice(options)})
    rows = bt.optimize(problem, 20, agent=RandomAgent(), seed=0).evaluations
    rows.to_csv(file := tmp_path / "history.csv", index=False)
    for history in (rows, file, pd.read_csv(file)):
        again = bt.optimize(problem, 20, agent=RandomAgent(), history=history).evaluations
        assert list(map(repr, again.option)) == list(map(repr, rows.option))


@pytest.mark.parametrize("options", [[1, 1.0], [None, "None"]])
def test_choices_that_pandas_has_merged_are_refused_and_their_file_is_not(tmp_path, options):
    problem = bt.Problem(lambda option: 0.0, {"option": bt.Choice(options)})
    rows = bt.optimize(problem, 9, agent=RandomAgent(), seed=0).evaluations
    rows.to_csv(file := tmp_path / "history.csv")
    with pytest.raises(DataError, match=r"row 0, column 'option': .* could be .* file's path"):
        bt.optimize(problem, 9, history=pd.read_csv(file))
    for history in (rows, file):
        again = bt.optimize(problem, 9, history=history).evaluations
        assert list(map(repr, again.option)) == list(map(repr, rows.option))


@pytest.mark.parametrize(
    ("column", "cell", "fault"),
    [
        ("rate", 0.2, "it must be at most the limit of 0.1, got 0.2"),
        ("rate", math.nan, "it is empty"),
        ("rate", "0,01", "it must be a number, such as 0.25, with a decimal point and no"),
        ("layers", 2.5, "it must be 1 plus a multiple of 1, got 2.5"),
        ("shape", "narrow", r"it must be one of \[None, \(3, 3\), 'wide, deep'\], got 'narrow'"),
        ("value", "low", "it must be a number"),
        ("value", math.nan, "it has no value, although 'failed' is False"),
        ("value", -1e40, "it must be within"),
        ("failed", "maybe", "it must be True or False"),
    ],
)
def test_a_bad_cell_is_refused_by_row_and_column(tmp_path, history, column, cell, fault):
    history = history.astype(object)[2:]
    history.loc[7, column] = cell
    with pytest.raises(DataError, match=f"^history, row 7, column '{column}': {fault}"):
        bt.optimize(PROBLEM, 20, history=history)
    history.to_csv(tmp_path / "old.csv")
    with pytest.raises(DataError, match=f"old.csv, line 7, column '{column}'"):
        bt.optimize(PROBLEM, 20, history=tmp_path / "old.csv")


def test_a_history_without_its_columns_is_refused(tmp_path, history):
    for column in ("layers", "value"):
        with pytest.raises(DataError, match=f"no column '{column}'; its header row is .'rate'"):
            bt.optimize(PROBLEM, 20, history=history.drop(columns=column))
    with pytest.raises(DataError, match="no column 'epochs'"):
        bt.optimize(PRICED, 20, history=history)
    with pytest.raises(DataError, match=r"nowhere\.csv cannot be read"):
        bt.optimize(PROBLEM, 20, history=tmp_path / "nowhere.csv")


def test_a_file_from_a_spreadsheet_is_read(home):
    lines = ["rate;layers;shape;value;failed;note", "1E-05;2;;3.5;FALSE;a", ";;;;;", ""]
    lines += ["0.100000000000001;1.0;(3, 3);inf;TRUE;", "0.01;3;wide, deep;7;TRUE;by hand"]
    (home / "old.csv").write_text("\r\n".join(lines), "utf-8-sig")
    rows = bt.optimize(PROBLEM, 3, history="~/old.csv").evaluations
    assert rows.fillna({"value": -1}).values.tolist() == [
        [1e-5, 2, None, 3.5, False],
        [0.1, 1, (3, 3), -1, True],
        [0.01, 3, "wide, deep", -1, True],
    ]


@pytest.mark.parametrize(
    "keywords",
    [
        {"problem": loss},
        {"evaluations": 0},
        {"agent": GPUCB},
        {"history": [1]},
        {"workers": 0},
        {"executor": "threads"},
        {"job_timeout": -1},
        {"progress": "yes"},
    ],
)
def test_bad_keywords_are_refused_by_name(keywords):
    with pytest.raises(SettingError, match=f"^{next(iter(keywords))} must be"):
        bt.optimize(**{"problem": PROBLEM} | keywords)


def test_an_agent_that_cannot_play_is_named(history):
    with pytest.raises(TaskError, match=r"ASHA cannot play .* it needs fidelities"):
        bt.optimize(PROBLEM, 20, agent=ASHA(), history=history)


def test_the_bar_starts_from_the_history_and_shows_the_best_value(history, capsys):
    bt.optimize(PROBLEM, 3)
    assert capsys.readouterr().err == ""
    rows = bt.optimize(PROBLEM, 40, agent=RandomAgent(), history=history, seed=0, progress=True)
    first, *_, last = capsys.readouterr().err.strip().split("\r")
    assert "12/40" in first
    assert f"best {history.value.min():.6g}" in first
    assert "40/40" in last
    assert f"best {rows.info['best_value']:.6g}, {rows.evaluations.failed.sum()} failed" in last


def lines_of(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def test_the_plots_show_the_functions_own_values_and_keep_cheap_ones_apart():
    columns = {"rate": 0.01, "layers": [1, 2, 3, 4, 2], "shape": None, "epochs": [1, 9, 9, 9, 9]}
    history = pd.DataFrame(columns | {"value": [0.5, 3, 4, math.nan, 2]})
    problem = bt.Problem(loss, SPACE, minimize=True, **EPOCHS | {"cost": lambda epochs: epochs})
    run = bt.optimize(problem, 5, history=history)
    lines = lines_of(ax := run.plot().axes[0])
    assert lines["best so far"][1:] == [[10, 3], [19, 3], [28, 3], [37, 2]]
    assert (lines["cheaper"], lines["failed"][0][0]) == ([[1, 0.5]], 28)
    assert ax.get_xlabel() == "cost spent"
    rate, layers, shape = (figure := run.plot("parameters")).axes
    assert (rate.get_xscale(), lines_of(layers)["best"]) == ("log", [[2, 2]])
    assert [label.get_text() for label in shape.get_xticklabels()][:2] == ["None", "(3, 3)"]
    assert figure._repr_png_().startswith(b"\x89PNG")
    ax = Picture(4, 3).add_subplot()
    assert run.plot("layers", ax=ax) is ax.figure
    assert lines_of(ax) == lines_of(layers)
    with pytest.raises(SettingError, match="ax takes one panel, but there are 3"):
        run.plot("parameters", ax=ax)
    with pytest.raises(SettingError, match="kind must be one of 'best', 'parameters', 'rate'"):
        run.plot("regret")


def test_a_run_without_a_value_has_plots_and_one_of_arms_says_why_not():
    run = bt.optimize(bt.Problem(lambda x: math.nan, [(0, 1)]), 3)
    for kind in ("best", "parameters"):
        assert len(lines_of(run.plot(kind).axes[0])["failed"]) == 3
    with pytest.raises(TaskError, match="only the search of a Problem"):
        bt.play("KArmedBandit-v0", RandomAgent()).plot()


@pytest.mark.parametrize("agent", [None, GPUCB()])
def test_without_noise_the_best_point_is_the_best_seen_however_rough_the_function(agent):
    def rough(a, b, c):
        return ((a - 15) ** 2 + (b - 10) ** 2 + c**2) / 100 + math.sin(1e3 * a * (b + 1) + 77 * c)

    problem = bt.Problem(rough, {name: bt.Range(0, 20, integer=True) for name in "abc"})
    first = bt.optimize(problem, 40, agent=agent, seed=0)
    second = bt.optimize(problem, 45, agent=agent, history=first.evaluations, seed=0)
    for run in first, second:
        assert rough(**run.best) == run.evaluations["value"].max()
