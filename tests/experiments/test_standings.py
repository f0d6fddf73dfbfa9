"""Scores, ranks and targets over many environments, by hand."""

import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import SettingError


class Walker(bt.Agent):
    """Plays these values of x in turn."""

    def __init__(self, xs):
        self.xs = xs

    def setup(self):
        self.left = list(self.xs)

    def act(self, obs):
        return [2 * self.left.pop(0) - 1]


AGENTS = {"base": Walker([0.5, 0.5]), "late": Walker([1, 0]), "early": Walker([0.125, 0.125])}


def compared(known=True, agents=AGENTS, **keywords):
    def env(function, bounds=(0, 1)):
        problem = bt.Problem(function, {"x": bounds}, minimize=True, minimum=0 if known else None)
        return "ContinuousBandit-v0", {"problem": problem, "horizon": 2}

    envs = {
        "line": env(lambda x: 7 * x),
        "square": env(lambda x: x * x, bt.Range(0, 1, step=1 / 8)),
    }
    return bt.compare(envs, agents, runs=3, jobs=1, **keywords)


def test_scores_and_ranks():
    scores = compared().scores("base").set_index("agent")
    assert scores.index.tolist() == ["late", "early", "base"]
    # An exact hit counts as 1e-4, or 1e-2 on a finite domain.
    assert scores.score.tolist() == pytest.approx([1e-3, (1 / 4 * 1 / 16) ** 0.5, 1])
    assert scores["rank"].tolist() == [1, 2, 3]
    assert compared().scores(env="line").score.tolist() == pytest.approx([1e-4, 1 / 4, 1])


def test_ties_share_a_rank_and_without_an_optimum_there_are_only_ranks():
    results = compared(known=False, agents=AGENTS | {"twin": AGENTS["late"]})
    assert results.scores()["rank"].tolist() == [1.5, 1.5, 3, 4]
    assert "score" not in results.scores()
    with pytest.raises(SettingError, match="needs regrets"):
        results.plot("targets")


def test_the_plots_follow_the_budget():
    results = compared()
    ax = results.plot("rank").axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("evaluations", "mean rank")
    assert [line.get_ydata()[[49, 99]].tolist() for line in ax.lines] == [[2, 3], [3, 1], [1, 2]]
    base, late, _ = results.plot("targets").axes[0].lines
    assert late.get_ydata()[[49, 99]].tolist() == [0, 1]
    assert base.get_ydata()[99] == pytest.approx(1 / 21)


def test_intervals_cover_the_score_of_other_runs():
    envs = bt.sweep("ContinuousBandit-v0", problem=["branin", "currin", "park1"], horizon=5)
    agents = {"base": bt.agents.RandomAgent(), "other": bt.agents.RandomAgent()}
    results = bt.compare(envs, agents, runs=40, jobs=1)
    row, finals = results.scores().iloc[0], results.to_frame(final=True).query("agent == 'base'")
    regrets = finals.simple_regret.to_numpy().reshape(3, 40)
    logs = np.log(regrets / regrets.mean(axis=1, keepdims=True))
    error = 1.96 * np.sqrt(logs.var(axis=1, ddof=1).sum() / 40) / 3
    assert np.log([row.score_low, row.score, row.score_high]) == pytest.approx(
        logs.mean() + np.array([-error, 0, error])
    )


def test_environments_with_different_budgets_and_the_report(tmp_path):
    envs = ["MultiFidelityBandit-v0", "MultiWorkerBandit-v0", "SmoothKArmedBandit-v0"]
    agents = {"<b>": bt.agents.GPTS(), "random": bt.agents.RandomAgent()}
    bt.compare(envs, agents, runs=2, jobs=1, out=tmp_path)
    results = bt.load(tmp_path)
    assert results.plot("rank").axes[0].get_xlabel() == "share of the budget"
    assert "Over 3 environments" in repr(results)
    assert results.scores().agent.tolist() == ["<b>", "random"]
    results.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("All environments", "Plot of rank", "Plot of targets"))
    assert "<b>" not in page
