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
from banditarium.experiments.reporting.bands import aligned, evened, mean_band, median_band, pooled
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
    assert (middles[[0, -1]].tolist(), means[[0, -1], 0].tolist()) == ([1.5, 50], [15, 500])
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


def shown_ticks(axis):
    axis.figure.canvas.draw()
    low, high = axis.get_view_interval()
    return [
        text.get_text() for text in axis.get_ticklabels() if low <= text.get_position()[0] <= high
    ]


def two_arms(gap, horizon=8):
    return gym.make("KArmedBandit-v0", means=[0, gap], noise=0, horizon=horizon)


def test_an_agent_that_was_not_swept_is_a_level_line():
    agents = {"": bt.sweep(ExploreThenCommit, pulls=[1, 3]), "fixed": ExploreThenCommit(2)}
    ax = bt.compare("KArmedBandit-v0", agents, env_kwargs=TWO_ARMS).plot("study").axes[0]
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 2], [3, 6]], [[1, 4], [3, 4]]]
    assert (ax.lines[1].get_label(), ax.lines[1].get_marker()) == ("fixed", "")


def test_final_regret_against_a_keyword_of_a_function_that_makes_environments():
    envs = [
        bt.sweep(two_arms, gap=[2, 0.5]),
        bt.sweep(lambda horizon: two_arms(1, horizon), horizon=[6, 9]),
    ]
    results = bt.compare([*envs, two_arms(3)], [ExploreThenCommit(1), ExploreThenCommit(2)], runs=2)
    assert results.envs[1:3] == ["two_arms(gap=0.5)", "KArmedBandit-v0(horizon=6)"]
    gaps, horizons = results.plot("study").axes
    assert [line.get_ydata().tolist() for line in gaps.lines] == [[0.5, 2], [1, 4], [3, 3], [6, 6]]
    assert (gaps.get_xlabel(), gaps.get_ylabel()) == ("gap", "final cumulative regret")
    assert (horizons.get_xlabel(), shown_ticks(horizons.xaxis)) == ("horizon", ["6", "9"])
    with pytest.raises(SettingError, match="an Agent or an environment"):
        bt.sweep(lambda gap: gap, gap=[1])


def test_close_values_keep_distinct_labels():
    values = [1, 1 + 1e-6, 1 + 1e-14]
    assert [entry.label for entry in bt.sweep(UCB, c=values)] == [f"UCB(c={c!r})" for c in values]
    envs = bt.sweep("KArmedBandit-v0", horizon=[2, 3], means=[[0] * 7 + [last] for last in (1, 2)])
    assert len(bt.compare(envs, RandomAgent(), runs=2).plot("study").axes[0].lines) == 2


@pytest.mark.parametrize(
    ("gaps", "ticks"),
    [
        ([128, 1024, 8192], ["128", "1,024", "8,192"]),
        ([1000.001, 1000.002], ["1,000.001", "1,000.002"]),
        ([256, 257, 2048], ["256", "512", "1,024", "2,048"]),
    ],
)
def test_ticks_are_plain_numbers(gaps, ticks):
    ax = (
        bt.compare(bt.sweep(two_arms, gap=gaps), ExploreThenCommit(1), runs=1).plot("study").axes[0]
    )
    assert shown_ticks(ax.xaxis) == ticks
    assert ax.yaxis.get_offset_text().get_text() == ""


def test_thinned_records_are_evened_by_hand():
    x, values = np.array([1.0, 2, 3, 4, 6, 8]), np.array([[1.0], [3], [5], [9], [2], [4]])
    assert np.column_stack(evened(x, values, True)).tolist() == [
        [1.5, 2],
        [3.5, 7],
        [5.5, 2],
        [7.5, 4],
    ]
    assert np.column_stack(evened(x, values, False)).tolist() == [[2, 3], [4, 9], [6, 2], [8, 4]]


@pytest.mark.parametrize("metric", ["reward", "optimal"])
def test_a_curve_is_as_noisy_before_step_1000_as_after(metric):
    coins = {"means": [0.4, 0.6], "rewards": "bernoulli", "horizon": 2_500}
    results = bt.compare("KArmedBandit-v0", RandomAgent(), env_kwargs=coins, runs=600, jobs=1)
    x, y = results.plot(metric).axes[0].lines[0].get_data()
    assert y[x < 1_000].std() == pytest.approx(y[x > 1_000].std(), rel=0.3)
    assert (x < 1_000).mean() == pytest.approx(0.4, abs=0.02)


def test_a_long_legend_lies_beside_the_curves_and_within_the_figure():
    agents = {f"agent {number}, " + "with a long name " * 3: UCB() for number in range(14)}
    figure = bt.compare(bt.sweep(two_arms, gap=[1, 2]), agents, runs=1, jobs=1).plot()
    figure.canvas.draw()
    left, right = figure.axes
    box = right.get_legend().get_window_extent()
    assert left.get_legend() is None
    assert right.bbox.x1 <= box.x0 < box.x1 <= figure.bbox.x1
    assert 0 <= box.y0 < box.y1 <= figure.bbox.y1
    assert right.bbox.width > 5 * figure.dpi


class Believer(bt.Agent):
    def act(self, obs):
        return self.task.action(np.random.uniform(-1, 1, self.task.dim))  # noqa: NPY002

    def belief(self, points):
        return points[:, 0], np.ones((len(points), 1))


def test_the_belief_of_a_users_own_agent(tmp_path):
    problem, agent = bt.Problem(lambda x: x[0] ** 2, [(0, 2)], minimize=True), Believer()
    env = gym.make("ContinuousBandit-v0", problem=problem, horizon=3)
    run = bt.play(env, agent, seed=0)
    lines = {
        line.get_label(): line.get_data() for line in bt.plot_belief(agent, env, {}).axes[0].lines
    }
    assert lines["mean ± 2 sd"][1] == pytest.approx(1 - lines["mean ± 2 sd"][0])
    assert lines["data"][1].tolist() == run.evaluations.value.tolist()
    assert lines["next"][0][0] == pytest.approx(1 + agent.act({})[0])
    bt.animate(
        gym.make("ContinuousBandit-v0", problem="branin", horizon=2), agent, tmp_path / "a.gif"
    )
    assert [ax.get_title() for ax in bt.plot_belief(agent).axes[:2]] == [
        "mean",
        "standard deviation",
    ]
    agent.belief = lambda points: (points[:, 0], np.eye(len(points)))
    with pytest.raises(SettingError, match=r"belief returns must be \(mean, std\)"):
        bt.plot_belief(agent)
    with pytest.raises(SettingError, match="a method belief"):
        bt.plot_belief(RandomAgent())
