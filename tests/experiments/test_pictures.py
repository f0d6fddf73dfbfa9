import copy
import io
import math

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import banditarium as bt
from banditarium.agents import BOCA, GPEI, GPTS, GPUCB, MFGPUCB, UCB, ExploreThenCommit, RandomAgent
from banditarium.errors import SettingError
from banditarium.experiments.reporting.bands import aligned, mean_band, median_band, pooled
from banditarium.experiments.storage.curves import Curves
from banditarium.wrappers import NaturalUnits

TWO_ARMS = {"means": [1, 3], "noise": 0, "horizon": 8}
AWKWARD = ["<script>alert(1)</script>", "=1+1", "$x^$", "_hidden"]


def test_bands_by_hand():
    values = np.array([[1.0, 2, 6], [1, np.inf, 3]])
    band = mean_band(np.zeros(1), values[:1])
    assert (band.centre[0], band.high[0]) == pytest.approx((3, 3 + 1.96 * math.sqrt(7 / 3)))
    assert median_band(np.zeros(2), values).centre.tolist() == [2, 3]


def test_few_runs_are_pooled_over_neighbouring_steps_and_many_are_not():
    x = np.arange(1.0, 52)
    middles, means = pooled(x, 10 * x[:, None])
    assert (middles[[0, -1]].tolist(), means[[0, -1], 0].tolist()) == ([1.5, 51], [15, 510])
    assert len(pooled(x, np.ones((51, 2_000)))[0]) == 51


def test_runs_of_different_lengths_are_aligned_by_what_they_had_reached():
    def run(spent, regrets):
        metrics = {"spent": np.array(spent)[:, None], "simple_regret": np.array(regrets)[:, None]}
        return Curves(range(1), np.arange(len(spent)) + 1, metrics, {})

    x, values = aligned(
        [run([1.0, 3], [5.0, 2]), run([2.0], [4.0])], "simple_regret", "spent", np.inf
    )
    assert values[np.searchsorted(x, [0.5, 1.5, 2.5, 3])].tolist() == [
        [np.inf] * 2,
        [5, np.inf],
        [5, 4],
        [2, 4],
    ]


@pytest.mark.parametrize(
    ("env_id", "x_label", "y_label"),
    [
        ("KArmedBandit-v0", "round", "cumulative regret"),
        ("ContinuousBandit-v0", "evaluations", "simple regret (median)"),
        ("MultiFidelityBandit-v0", "cost spent", "simple regret (median)"),
        ("MultiWorkerBandit-v0", "time", "simple regret (median)"),
        ("AdversarialGameBandit-v0", "round", "cumulative regret"),
    ],
)
def test_each_family_has_its_natural_plot(env_id, x_label, y_label):
    figure = bt.compare(env_id, RandomAgent(), runs=3, jobs=1).plot()
    (ax,) = figure.axes
    assert (ax.get_xlabel(), ax.get_ylabel(), len(ax.lines), len(ax.collections)) == (
        x_label,
        y_label,
        1,
        1,
    )
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plots_show_the_numbers_and_the_lai_robbins_bound():
    results = bt.compare("KArmedBandit-v0", ExploreThenCommit(1), env_kwargs=TWO_ARMS, runs=6)
    assert results.plot("optimal").axes[0].lines[0].get_ydata()[2:].tolist() == [1] * 6
    ax = Figure().add_subplot()
    noisy = bt.compare("KArmedBandit-v0", UCB(), env_kwargs=TWO_ARMS | {"noise": 1})
    assert noisy.plot(ax=ax) is ax.figure
    assert ax.lines[1].get_ydata() == pytest.approx(np.log(np.arange(1, 9)))  # 2 / gap = 1
    with pytest.raises(SettingError, match="kind must be one of 'reward'"):
        results.plot("regrets")


def test_studies_over_agents_and_over_environments():
    agents = bt.sweep(ExploreThenCommit, pulls=[3, 1, 2])
    (line,) = bt.compare("KArmedBandit-v0", agents, env_kwargs=TWO_ARMS).plot("study").axes[0].lines
    assert line.get_xydata().tolist() == [[1, 2], [2, 4], [3, 6]]
    envs = bt.sweep("KArmedBandit-v0", horizon=[4, 8])
    results = bt.compare(envs, ExploreThenCommit(1), env_kwargs=TWO_ARMS)
    (line,) = results.plot("study", metric="total_reward").axes[0].lines
    assert line.get_xydata().tolist() == [[4, 10], [8, 22]]


def test_users_text_stays_text(tmp_path):
    envs = {"$y^$ <i>": ("KArmedBandit-v0", TWO_ARMS)}
    results = bt.compare(envs, dict.fromkeys(AWKWARD, UCB()), runs=2)
    figure = results.plot()
    figure.savefig(io.BytesIO())
    shown = [
        text.get_text().replace("\\$", "$") for text in figure.axes[0].get_legend().get_texts()
    ]
    assert shown == AWKWARD
    results.report(tmp_path / "report.html")
    for page in ((tmp_path / "report.html").read_text(), results._repr_html_()):
        assert "&lt;script&gt;alert(1)" in page
        assert not [tag for tag in ("<script", "<i>", "http:", "https:") if tag in page]


@pytest.mark.parametrize(
    ("kind", "env_id", "keywords"),
    [
        (GPUCB, "SmoothKArmedBandit-v0", {"horizon": 8}),
        (GPTS, "ContinuousBandit-v0", {"problem": "gp-sample", "dim": 1, "horizon": 8}),
        (
            GPEI,
            "ContinuousBandit-v0",
            {"problem": bt.Problem(np.sum, [bt.Range(1, 99, log=True)]), "horizon": 8},
        ),
        (GPEI, "ContinuousBandit-v0", {"problem": "branin", "horizon": 12}),
        (BOCA, "MultiFidelityBandit-v0", {"problem": "currin", "budget": 6}),
        (MFGPUCB, "MultiFidelityBandit-v0", {"problem": "currin", "budget": 6}),
    ],
)
def test_a_belief_is_drawn_without_disturbing_the_agent(kind, env_id, keywords):
    env, agent = gym.make(env_id, **keywords), kind()
    bt.play(env, agent, seed=0)
    before = copy.deepcopy(agent.rng).random()
    figure = bt.plot_belief(agent, env)
    figure.savefig(io.BytesIO())
    assert agent.rng.random() == before
    if agent.task.dim == 1:
        lines = {line.get_label(): line for line in figure.axes[0].lines}
        grid = np.linspace(-1, 1, 300)[:, None]
        assert lines["mean ± 2 sd"].get_ydata() == pytest.approx(agent.belief(grid)[0])
    else:
        assert figure.axes[2].get_title() == agent.acquisition_name


def test_the_marked_point_is_the_agents_next_and_the_peak_of_its_sample(steps):
    env, agent = gym.make("ContinuousBandit-v0", problem="gp-sample", dim=1, horizon=4), GPTS()
    obs = list(steps(env, agent))[-1][1]
    lines = {line.get_label(): line for line in bt.plot_belief(agent, env, obs).axes[0].lines}
    x, sample = lines["sample"].get_data()
    assert lines["next"].get_xdata()[0] == pytest.approx(agent.act(obs)[0])
    assert lines["next"].get_xdata()[0] == pytest.approx(x[sample.argmax()], abs=0.02)


def test_an_animation_has_a_frame_for_each_step(tmp_path):
    env = gym.make("ContinuousBandit-v0", problem="gp-sample", dim=1, horizon=3)
    bt.animate(env, GPUCB(), tmp_path / "run.gif", seed=0)
    with Image.open(tmp_path / "run.gif") as image:
        assert image.n_frames == 3
    with pytest.raises(SettingError, match="dimension"):
        bt.animate(gym.make("ContinuousBandit-v0"), GPUCB(), tmp_path / "cube.gif")


@pytest.mark.parametrize("randomize", [False, True])
def test_a_belief_under_natural_units_marks_the_point_that_is_played(randomize):
    problem = bt.Problem(lambda x: -((x[0] - 70) ** 2), [(50, 100)])
    env = NaturalUnits(gym.make("ContinuousBandit-v0", problem=problem, randomize=randomize))
    agent, (obs, _) = GPUCB(), env.reset(seed=0)
    agent.reset(env.task, seed=0)
    ax = bt.plot_belief(agent, env, obs).axes[0]
    lines = {line.get_label(): line.get_data() for line in ax.lines}
    marked, action = lines["next"][0][0], agent.act(obs)
    assert marked == pytest.approx((action[0] - 75) / 25 if randomize else action[0])
    assert ax.get_xlabel() == ("action coordinate 0" if randomize else "x0")


@pytest.mark.parametrize(
    ("entry", "randomize", "edges"),
    [
        (bt.Choice([5, 1, 3]), False, [-0.5, 0.5, 1.5, 2.5]),
        (bt.Choice([5, 1, 3]), True, [-1, -1 / 3, 1 / 3, 1]),
        (bt.Range(1, 3, integer=True, log=True), False, [0.5, 1.5, 2.5, 3.5]),
    ],
)
def test_a_discrete_belief_has_a_step_for_each_value(entry, randomize, edges):
    problem, agent = bt.Problem(lambda a: a, {"a": entry}), GPUCB()
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=8, randomize=randomize)
    bt.play(env, agent, seed=0)
    ax = bt.plot_belief(agent, env).axes[0]
    x, mean = next(line for line in ax.lines if line.get_label() == "mean ± 2 sd").get_data()
    jumps = np.flatnonzero(abs(np.diff(mean)) > 1e-6)
    assert [x[0], *x[jumps], x[-1]] == pytest.approx(edges)
    assert x[jumps].tolist() == x[jumps + 1].tolist()
    assert ax.get_xlim() == pytest.approx((edges[0], edges[-1]))


def test_a_map_of_choices_has_flat_cells_and_room_for_their_names():
    space = {"first": ["W" * 30, "b"], "second": ["W" * 30, "bb", "ccc"]}
    problem, agent = bt.Problem(lambda first, second: len(first) - len(second), space), GPUCB()
    bt.play(gym.make("ContinuousBandit-v0", problem=problem, horizon=14), agent, seed=0)
    ax = bt.plot_belief(agent).axes[0]
    assert ax.get_tightbbox().min.min() > 0
    mesh = ax.collections[0]
    corners = mesh.get_coordinates().data
    first, second = np.rint((corners[:-1, :-1] + corners[1:, 1:]) / 2).reshape(-1, 2).T
    points = agent.task.bounds.encode(np.column_stack([first, second]))
    assert mesh.get_array().data.ravel() == pytest.approx(agent.belief(points)[0])


def test_a_loss_is_drawn_and_ranked_with_its_own_sign_and_names(tmp_path):
    problem = bt.Problem(lambda width: 5 + (width - 2) ** 2, {"width": (0, 3)}, minimize=True)
    keywords, agent = {"problem": problem, "horizon": 12}, GPUCB()
    env = gym.make("ContinuousBandit-v0", **keywords)
    bt.play(env, agent, seed=0)
    ax = bt.plot_belief(agent, env).axes[0]
    lines = {line.get_label(): line.get_data() for line in ax.lines}
    assert lines["mean ± 2 sd"][1] == pytest.approx(5 + (lines["mean ± 2 sd"][0] - 2) ** 2, abs=0.3)
    assert (lines["lower bound"][1] <= lines["mean ± 2 sd"][1] + 1e-3).all()
    assert ax.get_xlabel() == "width"
    envs = {"loss": ("MultiWorkerBandit-v0", keywords | {"workers": 1})}
    bt.compare(envs, [RandomAgent(), GPUCB()], runs=6, jobs=1, out=tmp_path)
    results = bt.load(tmp_path)
    assert results.summary().agent.tolist() == ["GPUCB", "RandomAgent"]
    assert results.summary()["median"][0] == pytest.approx(5, abs=0.01)
    curve = results.plot().axes[0].lines[1].get_ydata()
    assert curve.tolist() == sorted(curve, reverse=True)
    assert "Problem(<lambda>, width, minimize=True)" in results.manifest.envs["loss"].settings
