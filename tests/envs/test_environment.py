import re
from pathlib import Path
from runpy import run_path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import banditarium as bt
from banditarium.agents import GPUCB, UCB, Hedge, LinUCB, RandomAgent
from banditarium.errors import ActionError, ObjectiveError, SettingError
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.rubric import read_rubric
from banditarium.tasks import Arms, Encoding, Schedule
from banditarium.wrappers import DelayedFeedback, History

PAGE = (Path(__file__).parents[2] / "docs/writing-an-environment.md").read_text("utf-8")
EXAMPLE, RUBRIC = (
    re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1] for language in ("python", "toml")
)


@pytest.fixture
def page(tmp_path):
    (tmp_path / "cascade.py").write_text(EXAMPLE)
    return run_path(str(tmp_path / "cascade.py"))


class Scripted(bt.Environment):
    def __init__(self, answer=lambda env, choice: bt.Round(choice), **options):
        self.answer = answer
        super().__init__(**{"n_arms": 3, "horizon": 20} | options)

    def respond(self, choice, rng):
        return self.answer(self, choice)


def test_the_pages_example_is_short_and_uses_public_names_only():
    assert len(EXAMPLE.splitlines()) < 60
    assert not re.findall(r"\._[a-z]|def _[a-z]|banditarium\.", EXAMPLE)


def test_a_round_of_the_cascade_by_hand(page):
    env = page["Cascade"](n_items=3, horizon=2)
    assert env.reset(seed=0)[0]["read"].tolist() == [0, 0, 0]
    env.appeal, env.best = np.array([1.0, 0.0, 0.0]), 1.0
    obs, reward, done, _, info = env.step([0.5, 0.9, -1])
    assert (obs["read"].tolist(), obs["clicked"].tolist()) == ([1, 1, 0], [1, 0, 0])
    assert (reward, done, info) == (1, False, {"items_read": 2, "cumulative_regret": 0})
    with pytest.raises(ActionError, match="Box"):
        env.step([0, 0, 2])
    _, reward, done, _, info = env.step([-1, 0, 1])
    assert (reward, done, info["cumulative_regret"]) == (0, True, 1)


def test_the_cascade_passes_the_checkers_and_renders(page):
    spec = gym.envs.registration.EnvSpec("Cascade-v0", page["Cascade"])
    env = gym.make(spec, render_mode="rgb_array").unwrapped
    check_env(env)
    sb3_check_env(env)
    bt.play(env, RandomAgent(), seed=0)
    assert env.render().shape == (400, 800, 3)


def test_the_cascade_is_compared_stored_and_plotted(page, tmp_path):
    agents = [page["CascadeThompson"](), RandomAgent()]
    sizes = bt.sweep(page["Cascade"], n_items=[6, 12])
    settings = {"env_kwargs": {"horizon": 300}, "jobs": 1, "out": tmp_path / "out"}
    bt.compare(sizes, agents, runs=2, **settings)
    results = bt.compare(sizes, agents, runs=4, **settings)
    learner, random = (line.get_ydata() for line in results.plot("study").axes[0].lines)
    assert (learner < random / 2).all()
    assert results.plot("items_read").axes[0].get_ylabel() == "items read"
    bt.load(tmp_path / "out").report(tmp_path / "report.html")
    assert "Cascade(n_items=12)" in (tmp_path / "report.html").read_text()


def test_the_cascade_is_graded(page, tmp_path):
    (tmp_path / "rubric.toml").write_text(RUBRIC)
    right = "import numpy as np\nimport banditarium as bt\n"
    right += EXAMPLE[EXAMPLE.index("class CascadeThompson") :].replace("CascadeThompson", "Ranker")
    (tmp_path / "class").mkdir()
    (tmp_path / "class/right.py").write_text(right)
    (tmp_path / "class/deaf.py").write_text(right.replace('seen["clicked"]', "0"))
    files = [tmp_path / "class/right.py", tmp_path / "class/deaf.py"]
    book = grade(read_rubric(tmp_path / "rubric.toml"), files, jobs=1)
    assert {each.name: each.score for each in book.grades} == {"right": 10, "deaf": 0}


def test_an_instance_seed_pins_the_instance_and_not_the_noise(page):
    env = page["Cascade"](instance_seed=3, horizon=100)
    runs = [(bt.play(env, RandomAgent(), seed).total_reward, env.best) for seed in (0, 1, 0)]
    assert runs[0] == runs[2] != runs[1]
    assert runs[0][1] == runs[1][1]


@pytest.mark.parametrize("wrap", [lambda env: env, History, lambda env: DelayedFeedback(env, 2)])
def test_k_armed_agents_play_arms_and_are_ranked_by_reward_without_regret(wrap):
    results = bt.compare(lambda: wrap(Scripted()), [RandomAgent(), UCB(c=0.1)], runs=3, jobs=1)
    assert results.summary().agent.tolist() == ["UCB(c=0.1)", "RandomAgent"]
    assert results.ranking_metric(results.envs[0]) == "total_reward"


def test_a_class_with_keywords_is_compared_and_printed_in_plain_numbers():
    def answer(_, arm):
        return bt.Round(0, 617.25)

    env = Scripted, {"answer": answer, "horizon": 200}
    results = bt.compare(env, UCB(), runs=2, jobs=1)
    assert results.envs == ["Scripted(answer=answer, horizon=200)"]
    assert "123450 [123450, 123450]" in str(results)
    assert "123450" in repr(results.summary())
    assert "[" not in str(bt.compare(env, UCB(), runs=1, jobs=1))  # One run shows no spread.


def test_gp_agents_play_named_ranges_in_their_own_units():
    bounds = {"dose": bt.Range(1, 100, log=True)}
    env = Scripted(
        lambda _, x: bt.Round(-(np.log(x["dose"] / 20) ** 2)), n_arms=None, bounds=bounds
    )
    assert bt.play(env, agent := GPUCB(), seed=0).best["dose"] == pytest.approx(20, rel=0.05)
    assert bt.plot_belief(agent, env).axes[0].get_xlabel() == "dose"


def test_an_agent_cannot_change_the_environment_through_an_observation():
    payoffs = np.array([0.0, 1, 0])
    options = {"observations": {"payoffs": 3}, "reward_range": (0, 1), "render_mode": "ansi"}
    env = Scripted(lambda _, arm: bt.Round(payoffs[arm], None, {"payoffs": payoffs}), **options)
    assert bt.play(env, Hedge(), seed=0).best == 1
    assert env.render().startswith("step 20 of 20")
    env.reset()
    assert not np.shares_memory(env.step(0)[0]["payoffs"], payoffs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1)]}, "either n_arms or bounds"),
        ({"n_arms": None, "bounds": []}, "one range or more"),
        ({"n_arms": 10**10}, "n_arms must be at most the limit"),
        ({"observations": {"items": 2}}, "named 'items'"),
        ({"observations": {"a": gym.spaces.Discrete(2)}}, "the length of 'a'"),
        ({"reward_range": (1, 0)}, "low < high"),
        ({"reward_family": "bernoulli", "noise": 1}, "no effect"),
        ({"reward_family": "bernoulli", "reward_range": (0, 5)}, r"must be \(0, 1\)"),
        ({"observations": {"context": 1, "played_context": 1}}, "leave 'played_context' out"),
    ],
)
def test_bad_keywords_are_named(options, message):
    with pytest.raises(SettingError, match=message):
        Scripted(**options)


@pytest.mark.parametrize(
    ("answer", "observations", "message"),
    [
        (lambda *_: 1.0, None, "respond must return a Round"),
        (lambda *_: bt.Round(np.nan), None, "reward must be finite"),
        (lambda *_: bt.Round([1, 2]), None, "one real number"),
        (lambda *_: bt.Round(1), {"a": 2}, r"a dict of \['a'\]"),
        (lambda *_: bt.Round(1, observation={"a": 1}), {"a": 2}, r"'a' must have the shape \(2,\)"),
        (lambda *_: bt.Round(1, info={"reward": 2}), None, "'reward' is taken"),
        (lambda *_: bt.Round(1, info={"run": 2}), None, "'run' is taken"),
        (lambda *_: bt.Round(1, info=[2]), None, "info must be a dict"),
        (lambda *_: bt.Round(1, observation={"a": np.nan}), {"a": 1}, "'a' must be finite"),
        (lambda *_: bt.Round(1, observation={"a": "red"}), {"a": 1}, "'a' must hold numbers"),
        (lambda env, _: bt.Round(1, env.round or None), None, "in every round, or in none"),
    ],
)
def test_a_bad_round_is_the_environments_fault(answer, observations, message):
    with pytest.raises(ObjectiveError, match=message):
        bt.play(Scripted(answer, observations=observations), RandomAgent())


@pytest.mark.parametrize(
    ("options", "fine", "wrong"),
    [
        ({"reward_family": "bernoulli"}, 1, 2),
        ({"reward_family": "poisson"}, 2, -1),
        ({"reward_range": (0, 0.3)}, 0.1 + 0.2, 0.31),
        ({"reward_range": (0, 1), "reward_family": "gaussian"}, 2, np.inf),
    ],
)
def test_a_reward_outside_what_agents_were_told_is_refused(options, fine, wrong):
    env = Scripted(lambda _, arm: bt.Round([fine, wrong][arm]), **options)
    env.reset()
    assert env.step(0)[1] == fine
    with pytest.raises(ObjectiveError, match="the reward must be"):
        env.step(1)


@pytest.mark.parametrize("wrap", [lambda env: env, History, lambda env: DelayedFeedback(env, 2)])
def test_linear_agents_play_a_context(wrap):
    class Signs(bt.Environment):
        def draw(self, rng):
            self.sign = rng.choice([-1, 1])
            return {"context": self.sign}

        def respond(self, arm, rng):
            reward = self.sign * (arm - 0.5)
            return bt.Round(reward, 0.5 - reward, self.draw(rng))

    env = Signs(n_arms=2, observations={"context": 1}, horizon=200)
    check_env(env, skip_render_check=True)
    assert bt.play(wrap(env), LinUCB(), seed=0).info["cumulative_regret"] < 10


def test_a_plain_gymnasium_environment_with_a_task_is_compared():
    class Plain(gym.Env):
        action_space, observation_space = gym.spaces.Discrete(2), gym.spaces.Discrete(1)
        task = bt.Task(
            family="plain",
            encoding=Encoding(action_space, observation_space),
            arms=Arms(2),
            schedule=Schedule(horizon=5),
        )

        def reset(self, *, seed=None, options=None):
            self.left = 5
            return 0, {}

        def step(self, action):
            self.left -= 1
            return 0, float(action), not self.left, False, {}

    results = bt.compare(Plain, UCB(c=0.01), runs=2, jobs=1)
    assert results.summary()["mean"].tolist() == [4]
    assert results.plot().axes[0].get_ylabel() == "average reward"


def test_a_forgotten_call_of_the_base_is_named():
    class Forgetful(Scripted):
        def __init__(self):
            pass

    with pytest.raises(SettingError, match=r"Forgetful.__init__ must call super"):
        bt.play(Forgetful(), UCB())
    with pytest.raises(SettingError, match=r"Forgetful.__init__ must call super"):
        bt.compare(Forgetful, UCB())
