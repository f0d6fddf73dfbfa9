import copy

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest

import banditarium as bt
from banditarium.errors import EpisodeError, SettingError
from banditarium.registry import ENVIRONMENTS

LOG_LINE = [bt.Range(1e-3, 1, log=True)]
CASES = [
    *((env_id, {}) for env_id in ENVIRONMENTS),
    ("ContinuousBandit-v0", {"problem": "branin"}),
    ("ContinuousBandit-v0", {"problem": "gp-sample", "dim": 1}),
    (
        "MultiWorkerBandit-v0",
        {"problem": bt.Problem(lambda x: np.nan if x[0] > 0.1 else 1, LOG_LINE)},
    ),
    ("AdversarialGameBandit-v0", {"payoffs": np.dot}),
]


def advance(env, count):
    env.action_space.seed(0)
    for _ in range(count):
        env.step(env.action_space.sample())


@pytest.mark.parametrize(("env_id", "keywords"), CASES)
def test_frames_keep_one_size_show_progress_and_survive_a_copy(env_id, keywords):
    env = gym.make(env_id, render_mode="rgb_array", **keywords)
    env.reset(seed=0)
    first = env.render()
    advance(env, 8)
    later = env.render()
    assert (first.shape, first.dtype) == (later.shape, later.dtype) == ((400, 800, 3), np.uint8)
    assert (first[60:] != later[60:]).any()  # Below the heading.
    assert np.array_equal(env.render(), later)
    assert copy.deepcopy(env).render().shape == later.shape


@pytest.mark.parametrize(("env_id", "keywords"), CASES)
def test_text(env_id, keywords):
    env = gym.make(env_id, render_mode="ansi", **keywords)
    env.reset(seed=0)
    assert env.render().startswith("step 0")
    advance(env, 8)
    assert env.render().startswith("step 8")
    assert len(env.render().splitlines()) > 1


def test_the_text_of_arms():
    env = gym.make("KArmedBandit-v0", means=[1, 3], noise=0, horizon=9, render_mode="ansi")
    env.reset(seed=0)
    for arm in (1, 1, 0):
        env.step(arm)
    assert env.render().splitlines() == [
        "step 3 of 9   cumulative regret 2",
        f"arm 0   {'#' * 15}{'.' * 15}      1 pulls, mean 1 <",
        f"arm 1   {'#' * 30}      2 pulls, mean 3",
    ]


def test_human_mode_keeps_one_window_and_closes_it():
    before = set(plt.get_fignums())
    with gym.make("KArmedBandit-v0", render_mode="human") as env:
        env.reset(seed=0)
        (window,) = set(plt.get_fignums()) - before
        (image,) = plt.figure(window).axes[0].images
        first = image.get_array().copy()
        advance(env, 2)
        assert (image.get_array() != first).any()
        assert env.render() is None
        assert set(plt.get_fignums()) == before | {window}
    assert set(plt.get_fignums()) == before


def test_names_and_the_users_sign_are_shown():
    space = {"$rate^$": bt.Range(1e-3, 1, log=True), "kind": ["relu", None, "$x^$"]}
    problem = bt.Problem(lambda **_: 2.5, space, minimize=True)
    for env_id in ("ContinuousBandit-v0", "MultiWorkerBandit-v0"):
        env = gym.make(env_id, problem=problem, horizon=9, render_mode="rgb_array")
        env.reset(seed=0)
        advance(env, 8)
        env.render()
        left = env.unwrapped._viewer._scene.left
        assert (left.get_xlabel(), left.get_ylabel()) == (r"\$rate^\$", "kind")
        assert [tick.get_text() for tick in left.get_yticklabels()][:2] == ["relu", "None"]
    env = gym.make("ContinuousBandit-v0", problem=problem, render_mode="ansi")
    env.reset(seed=0)
    env.step([1, -1])
    assert env.render().splitlines() == [
        "step 1 of 100   best value 2.5",
        "played $rate^$=1, kind='relu', value 2.5",
    ]


def test_long_choices_push_no_label_out_of_the_frame():
    options = ["W" * 30, "relu"]
    problem = bt.Problem(lambda **_: 0, {"first": options, "second": options})
    env = gym.make("ContinuousBandit-v0", problem=problem, render_mode="rgb_array")
    env.reset(seed=0)
    env.render()
    assert env.unwrapped._viewer._scene.left.get_tightbbox().min.min() > 0


@pytest.mark.parametrize("env_id", ENVIRONMENTS)
@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_record_video(env_id, tmp_path):
    with gym.wrappers.RecordVideo(
        gym.make(env_id, render_mode="rgb_array"), str(tmp_path / "videos")
    ) as env:
        env.reset(seed=0)
        advance(env, 2)
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert video.stat().st_size > 1_000


def test_misuse():
    with pytest.raises(EpisodeError, match="reset"):
        gym.make("KArmedBandit-v0", render_mode="ansi").render()
    with pytest.raises(SettingError, match="render_mode"):
        gym.make("KArmedBandit-v0").render()


def test_a_users_names_are_not_taken_for_ours():
    fields = {"value": 7, "busy": 1, "opponent": 1}

    class Stall(bt.Environment):
        def respond(self, choice, rng):
            info = {"time": "noon", "x": "a", "z": 3, "failed": 2}
            return bt.Round(1.5, observation=fields, info=info)

    lengths = dict.fromkeys(fields, 1)
    env = Stall(bounds=[(0, 4)], horizon=3, observations=lengths, render_mode="ansi")
    env.reset(seed=0)
    env.step([0.5])
    assert env.render() == "step 1 of 3\nplayed [3.], value 1.5\n"
