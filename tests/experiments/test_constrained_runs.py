import gymnasium as gym
import numpy as np
import optuna
import pytest

import banditarium as bt
from banditarium.agents import RandomAgent
from banditarium.errors import DataError


def ramp(x):
    return x, [x - 0.5]


PROBLEM = bt.Problem(ramp, {"x": (0, 1)}, constraints=1, maximum=0.5, minimum=0)


class Recorder(RandomAgent):
    def setup(self):
        super().setup()
        self.results = []

    def observe(self, result):
        self.results.append(result)


def test_a_saved_history_keeps_its_constraints(tmp_path, capsys):
    first = bt.optimize(PROBLEM, 10, agent=RandomAgent(), seed=0).evaluations
    first.to_csv(tmp_path / "run.csv")
    run = bt.optimize(
        PROBLEM, 12, agent=(agent := Recorder()), history=tmp_path / "run.csv", progress=True
    )
    table = run.evaluations
    assert [r.constraints[0] for r in agent.results] == pytest.approx(table["x"] - 0.5)
    assert table["feasible"].tolist() == (table["x"] <= 0.5).tolist()
    assert run.info["violations"] == (table["x"] > 0.5).sum() > 0
    assert run.best == {"x": table["x"][table["feasible"]].max()}
    assert f"{run.info['violations']} infeasible" in capsys.readouterr().err


def test_a_history_needs_its_constraints():
    table = bt.optimize(PROBLEM, 3, agent=RandomAgent(), seed=0).evaluations
    with pytest.raises(DataError, match="constraint0"):
        bt.optimize(PROBLEM, 5, history=table.drop(columns="constraint0"))
    table.loc[1, "constraint0"] = np.nan
    with pytest.raises(DataError, match=r"row.*constraint0"):
        bt.optimize(PROBLEM, 5, history=table)


def test_the_best_is_feasible_although_an_agent_ignores_constraints():
    class Reckless(Recorder):
        def recommend(self):
            return self.task.action(max(self.results, key=lambda result: result.value).point)

    run = bt.optimize(PROBLEM, 10, agent=Reckless(), noisy=True, seed=0)
    assert run.recommendation[0] > 0
    assert run.best == {"x": run.info["best_value"]}


def test_plots_mark_infeasible_points():
    run = bt.optimize(PROBLEM, 10, agent=RandomAgent(), seed=0)
    lines = {line.get_label(): line.get_ydata() for line in run.plot("x").axes[0].lines}
    assert min(lines["infeasible"]) > 0.5 >= max(lines["evaluation"]) == lines["best"][0]


@pytest.mark.parametrize("env_id", ["ContinuousBandit-v0", "MultiWorkerBandit-v0"])
def test_frames_mark_infeasible_points(env_id):
    frames = []
    for excess in (-1, 1):
        problem = bt.Problem(lambda x, c=excess: (0.0, [c]), [(0, 1)], constraints=1)
        env = gym.make(env_id, problem=problem, horizon=9, render_mode="rgb_array")
        bt.play(env, RandomAgent(), seed=0)
        frames.append(env.render()[60:, :300])  # The left panel, below the heading.
    assert (frames[0] != frames[1]).any()


def test_text_marks_them_too():
    env = gym.make("ContinuousBandit-v0", problem=PROBLEM, render_mode="ansi")
    env.reset(seed=0)
    env.step(np.ones(1, np.float32))
    assert "violations 1" in env.render()
    assert "value 1, infeasible" in env.render()


def test_a_comparison_keeps_violations(tmp_path):
    def fixed(point):
        class Fixed(Recorder):
            def suggest(self, pending):
                return bt.Query(np.array([point]))

        return Fixed()

    env = gym.make("ContinuousBandit-v0", problem=PROBLEM, horizon=5)
    bt.compare(env, {"out": fixed(1.0), "in": fixed(-0.5)}, runs=2, jobs=1, out=tmp_path)
    results = bt.load(tmp_path)
    table = results.summary("violations")
    assert (table["agent"].tolist(), table["mean"].tolist()) == (["in", "out"], [0, 5])
    assert results.summary()["unscored"].tolist() == [0, 2]
    results.report(tmp_path / "report.html")
    assert "violations" in (tmp_path / "report.html").read_text()


def test_optuna_is_told_the_constraints():
    agent = bt.OptunaAgent(optuna.samplers.TPESampler)
    history = bt.optimize(PROBLEM, 4, agent=RandomAgent(), seed=0).evaluations
    run = bt.optimize(PROBLEM, 14, agent=agent, history=history, seed=0)
    told = [trial.constraints["constraint0"] for trial in agent.study.trials]
    assert told == run.evaluations["constraint0"].tolist()
    assert run.best == pytest.approx(agent.study.best_params)
    never = bt.Problem(lambda x: (x, [1]), {"x": (0, 1)}, constraints=1)
    assert bt.optimize(never, 3, agent=agent).recommendation is None


def test_the_sampler_passes_on_the_constraints_that_trials_set():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("size", np.inf if trial.number == 1 else trial.number - 2)
        if trial.number == 2:
            trial.set_constraint("latency", -7)
        return x

    study = optuna.create_study(sampler=bt.OptunaSampler(Recorder(), seed=0))
    study.optimize(objective, 5)
    (search,) = study.sampler._searches.values()
    results, huge = search._agent.results, np.finfo(np.float32).max
    expected = [[np.nan, -2], [np.nan, huge], [-7, 0], [np.nan, 1]]
    np.testing.assert_array_equal([result.constraints for result in results], expected)
    assert [result.is_feasible for result in results] == [True, False, True, False]
