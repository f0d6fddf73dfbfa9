"""Our agents as Optuna samplers."""

import copy
import math
import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import banditarium as bt
from banditarium.errors import SettingError, TaskError


class Spy(bt.SearchAgent):
    """Always suggests the same coordinate, and shows what its latest copy was told."""

    def __init__(self, coordinate=0.3):
        self.coordinate = coordinate

    def setup(self):
        self.results, self.pending = [], []
        Spy.playing = self

    def suggest(self, pending):
        self.pending.append([self.task.to_natural(query.point) for query in pending])
        return bt.Query(np.full(self.task.dim, self.coordinate))

    def observe(self, result):
        value = None if result.failed else result.value
        self.results.append((self.task.to_natural(result.point), value))


def new_study(agent=None, seed=0, **keywords):
    return optuna.create_study(sampler=bt.OptunaSampler(agent, seed=seed), **keywords)


def mixed(trial):
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    layers = trial.suggest_int("layers", 1, 9, step=2)
    dropout = trial.suggest_float("dropout", 0, 0.5, step=0.1)
    kind = trial.suggest_categorical("kind", [None, "wide", 3])
    return (math.log10(rate) + 3) ** 2 + abs(layers - 3) + abs(dropout - 0.3) + (kind is not None)


def grid(trial):
    return sum((trial.suggest_int(name, 0, 3) - 1) ** 2 for name in "ab")


def points(study):
    return [tuple(sorted(trial.params.items())) for trial in study.trials if trial.params]


def finished(study, x, value=None, state=TrialState.COMPLETE, reports=()):
    study.enqueue_trial({"x": x})
    trial = study.ask()
    trial.suggest_int("x", 0, 9)
    for step, report in enumerate(reports):
        trial.report(report, step)
    study.tell(trial, value, state)


def told(study):
    study.ask().suggest_int("x", 0, 9)
    return {point["x"]: value for point, value in Spy.playing.results}


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_finds_the_optimum_of_mixed_parameters_in_either_direction(direction, sign):
    study = new_study(direction=direction)
    study.optimize(lambda trial: sign * mixed(trial), n_trials=60)
    rate = pytest.approx(1e-3, rel=0.5)
    assert study.best_params == {"rate": rate, "layers": 3, "dropout": 0.3, "kind": None}


def test_a_seed_repeats_a_study_and_a_sampler_serves_many():
    sampler, seen = bt.OptunaSampler(seed=3), []
    for each in (sampler, sampler, pickle.loads(pickle.dumps(sampler)), bt.OptunaSampler(seed=4)):
        study = optuna.create_study(sampler=each, study_name="the same")
        study.optimize(mixed, n_trials=13)
        seen.append([trial.params for trial in study.trials])
    assert seen[0] == seen[1] == seen[2] != seen[3]


def test_the_agent_is_told_each_kind_of_finished_trial():
    study = new_study(Spy())
    finished(study, 0, 1.0, reports=[3.0, 2.0])
    finished(study, 1, 2.0, reports=[6.0, 3.0])
    finished(study, 2, 9.0, reports=[20.0, 10.0])
    finished(study, 3, state=TrialState.PRUNED, reports=[11.0])  # They gained 4 after step 0.
    finished(study, 4, state=TrialState.PRUNED, reports=[9.0, 0.5])  # No better than the median.
    finished(study, 5, state=TrialState.PRUNED)
    finished(study, 6, state=TrialState.FAIL)
    finished(study, 7, math.inf)
    finished(study, 8, state=TrialState.PRUNED, reports=[math.nan])
    assert told(study) == {0: -1, 1: -2, 2: -9, 3: -7, 4: -2} | dict.fromkeys([5, 6, 7, 8])


def test_hyperbands_brackets_hide_no_trial():
    study = new_study(Spy(), pruner=optuna.pruners.HyperbandPruner(1, 27), study_name="fixed")
    study.optimize(
        lambda trial: trial.report(1.0, 1) or trial.should_prune() + trial.suggest_int("x", 0, 9), 8
    )
    assert len(told(study)) == 8


def test_running_trials_are_pending_before_they_have_all_their_parameters():
    study = new_study(Spy())
    study.optimize(grid, n_trials=1)
    study.enqueue_trial({"b": 0})
    asked = [study.ask() for _ in range(3)]
    firsts = [trial.suggest_int("a", 0, 3) for trial in asked]
    seconds = [trial.suggest_int("b", 0, 3) for trial in asked]
    expected = [{"a": a, "b": b} for a, b in zip(firsts, seconds, strict=True)]
    assert seconds[0] == 0
    assert Spy.playing.pending[-1][:2] == expected[:2]
    assert len(set(points(study))) == 4


@pytest.mark.filterwarnings("ignore:Fixed parameter")
def test_a_trial_outside_the_range_is_left_out():
    study = new_study(Spy())
    finished(study, 50, 1.0)
    finished(study, 5, 2.0)
    assert told(study) == {5: -2}


@pytest.mark.parametrize("agent", [None, Spy(), bt.agents.GPUCB(), bt.agents.RandomAgent()])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_no_point_comes_twice_until_all_have_been_tried(agent, n_jobs):
    study = new_study(agent)
    study.optimize(grid, n_trials=1)
    study.optimize(grid, n_trials=15, n_jobs=n_jobs)
    assert len(set(points(study))) == 16
    study.optimize(grid, n_trials=2)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 18


def test_with_noise_a_finished_point_may_come_again_but_not_a_running_one():
    study = optuna.create_study(sampler=bt.OptunaSampler(Spy(), seed=0, noisy=True))
    study.optimize(grid, n_trials=3)
    for trial in (study.ask(), study.ask()):
        grid(trial)
    assert [trial.params == {"a": 2, "b": 2} for trial in study.trials[1:]] == [1, 1, 1, 0]


def test_a_point_claimed_while_the_agent_thinks_is_given_up():
    class Overtaken(Spy):
        def suggest(self, pending):
            if not rivals:
                rivals.append(optuna.load_study(**shared, sampler=bt.OptunaSampler(Spy())).ask())
                grid(rivals[0])
            return super().suggest(pending)

    rivals, shared = [], {"storage": optuna.storages.InMemoryStorage(), "study_name": "shared"}
    study = new_study(Overtaken(), **shared)
    study.enqueue_trial({"a": 0, "b": 0})
    study.optimize(grid, n_trials=2)
    assert rivals[0].params == {"a": 2, "b": 2}
    assert len(set(points(study))) == 3


def test_parameters_that_only_some_trials_have_are_searched_too():
    def objective(trial):
        if trial.suggest_categorical("model", ["tree", "net"]) == "tree":
            return 0.5 + abs(trial.suggest_int("depth", 1, 4) - 2)
        return sum((trial.suggest_float(name, -2, 2) - 1) ** 2 for name in "xy")

    study = new_study()
    study.optimize(objective, n_trials=50)
    assert study.best_value < 0.005  # By chance, once in 30 such studies.
    assert len(set(points(study))) == 50


def test_a_coordinate_that_a_trial_ignored_or_clipped_is_told_as_suggested():
    study = new_study(Spy(0.9))
    study.optimize(lambda trial: trial.suggest_int("x", 0, 9) + trial.suggest_int("y", 0, 9), 1)
    study.optimize(lambda trial: trial.suggest_int("x", 0, 4), 1)
    study.ask().suggest_int("x", 0, 9)
    assert (study.trials[1].params, Spy.playing.results[1]) == ({"x": 4}, ({"x": 9, "y": 9}, -4))


def test_a_range_that_depends_on_another_parameter():
    def objective(trial):
        total = trial.suggest_int("total", 2, 60)
        return abs(total - 40) + abs(trial.suggest_int("part", 1, total) - 35)

    study = new_study()
    study.optimize(objective, n_trials=50)
    assert study.best_value <= 1
    assert all(trial.params["part"] <= trial.params["total"] for trial in study.trials)


@pytest.mark.parametrize("agent", [None, Spy(1.0), Spy(-1.0)])
@pytest.mark.parametrize("ends", [lambda a: (1, a), lambda a: (a, 6), lambda a: (a, a + 2)])
def test_suggestions_that_a_range_would_clip_to_one_trial_are_not_repeated(agent, ends):
    def objective(trial):
        a = trial.suggest_int("a", 1, 6)
        return (a - 3) ** 2 + abs(trial.suggest_int("b", *ends(a)) - 3)

    study = new_study(agent)
    study.optimize(objective, n_trials=16)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 16


def test_a_range_that_is_widened_is_searched_past_its_old_end():
    study = new_study()
    study.optimize(lambda trial: -trial.suggest_int("x", 1, 5), n_trials=5)
    study.optimize(lambda trial: -trial.suggest_int("x", 1, 12), n_trials=7)
    assert study.best_value == -12


def test_an_edited_range_is_followed():
    study = new_study()
    study.optimize(lambda trial: abs(trial.suggest_float("x", 0, 10) - 2), n_trials=12)
    study.optimize(lambda trial: abs(trial.suggest_float("x", 20, 30) - 27), n_trials=18)
    assert all(20 <= trial.params["x"] <= 30 for trial in study.trials[12:])
    assert min(trial.value for trial in study.trials[12:]) < 0.05


def test_unusual_distributions():
    def objective(trial):
        seeds.append(trial.suggest_int("seed", 0, 2**63 - 1))
        trial.suggest_categorical("many", range(2_000))
        trial.suggest_categorical("alike", [1, 1.0, True, math.nan])
        return trial.suggest_float("value", 0, 1) + trial.suggest_int("only", 4, 4)

    study, seeds = new_study(Spy(1.0)), []
    study.optimize(objective, n_trials=4)
    assert seeds[1] == 2**63 - 1
    assert len({trial.params["many"] for trial in study.trials}) == 4


def test_a_loaded_study_goes_on_without_a_new_design(tmp_path):
    def bowl(trial):
        return sum((trial.suggest_float(name, 0, 10) - 3) ** 2 for name in "xy")

    storage = optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/study.db")
    for trials in (4, 4, 4, 4):  # The same seed each time, as in a script that is run again.
        study = new_study(bt.agents.GPEI(), storage=storage, study_name="bowl", load_if_exists=True)
        study.optimize(bowl, n_trials=trials)
    assert len(set(points(study))) == 16
    assert min(trial.value for trial in study.trials[12:]) < 0.1  # By chance, once in 80.
    storage.engine.dispose()


WORKER = """
import sys, optuna, banditarium as bt

def objective(trial):
    value = sum((trial.suggest_int(name, 0, 3) - 1) ** 2 for name in "abc")
    if len(done) == 12:
        print("waiting", flush=True)
        sys.stdin.readline()
    return value

done = []
study = optuna.load_study(study_name="s", storage=sys.argv[1], sampler=bt.OptunaSampler(seed=0))
print("ready", flush=True)
sys.stdin.readline()
report = lambda study, trial: done.append(print(trial.number, trial.value, flush=True))
study.optimize(objective, n_trials=30, callbacks=[report])
"""


def test_two_processes_and_a_kill_lose_no_trial_and_repeat_no_point(tmp_path):
    storage = optuna.storages.RDBStorage(url := f"sqlite:///{tmp_path}/study.db")
    study = new_study(storage=storage, study_name="s")
    study.optimize(lambda trial: sum(trial.suggest_int(name, 0, 3) for name in "abc"), 1)
    command = [sys.executable, "-c", WORKER, url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as victim, subprocess.Popen(command, **pipes) as other:
        assert victim.stdout.readline() == other.stdout.readline() == "ready\n"
        victim.stdin.write("go\n")
        other.stdin.write("go\n")
        lines = [victim.stdout.readline() for _ in range(13)]
        victim.kill()  # Signal 9, in the middle of its 13th trial.
        lines += other.communicate("go on\n")[0].splitlines()
    reported = dict(line.split() for line in lines if "waiting" not in line)
    complete = study.get_trials(states=[TrialState.COMPLETE])[1:]
    assert {str(trial.number): str(trial.value) for trial in complete} == reported
    assert (len(reported), len(study.get_trials(states=[TrialState.RUNNING]))) == (12 + 30, 1)
    assert len(set(points(study))) == len(study.trials) == 44  # Of 64 points.
    storage.engine.dispose()


def test_the_given_agent_is_left_alone_and_n_trials_is_its_horizon():
    agent = Spy()
    sampler = copy.deepcopy(bt.OptunaSampler(agent, n_trials=7))
    optuna.create_study(sampler=sampler).optimize(grid, n_trials=2)
    assert (vars(agent), Spy.playing.task.horizon) == ({"coordinate": 0.3}, 7)


def test_refusals_name_their_cause():
    with pytest.raises(SettingError, match="one objective, and this study has 2"):
        new_study(directions=["minimize"] * 2).optimize(lambda trial: (grid(trial), 0), 1)
    with pytest.raises(TaskError, match=r"BOCA cannot play .* it needs fidelities"):
        bt.OptunaSampler(bt.agents.BOCA())
    for keywords in ({"agent": bt.agents.UCB()}, {"agent": Spy}, {"seed": -1}, {"n_trials": 0}):
        with pytest.raises(SettingError, match=f"^{next(iter(keywords))} must"):
            bt.OptunaSampler(**keywords)


def test_optuna_loads_only_when_asked_for_and_its_absence_names_the_extra():
    script = (
        "import sys, banditarium as bt\n"
        "from banditarium import *\n"
        "assert 'optuna' not in sys.modules\n"
        "sys.modules['optuna'] = None\n"
        "bt.OptunaSampler"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "need the optuna extra" in result.stderr.splitlines()[-1]
