"""Stored runs are reused only if they are what the same call would give today."""

import functools
import importlib
import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import banditarium as bt
from banditarium.agents import UCB, EpsilonGreedy, RandomAgent
from banditarium.errors import SettingError, StorageError
from banditarium.experiments.running import replay

ARMS = "KArmedBandit-v0", {"horizon": 10}
FILES = {
    "data.txt": "1.0",
    "resume_late.py": "from resume_later import VALUE",
    "resume_later.py": "VALUE = 2.0",
    "resume_space/part.py": "VALUE = 3.0",  # A namespace package: it has no __init__.py.
    "resume_main.py": '''
import os, pathlib
import banditarium as bt
import resume_space.part

WEIGHTS = {"a": 10, "b": 20}

def objective(x):
    """A docstring."""
    import resume_late
    inputs = float(pathlib.Path("data.txt").read_text()), float(os.environ["RESUME_SHIFT"])
    modules = resume_late.VALUE + resume_space.part.VALUE
    return x[0] + sum(inputs) + modules + objective.shift + next(iter(WEIGHTS.values()))

objective.shift = 4.0

class Mine(bt.Agent):
    """A docstring."""

    def act(self, obs):
        """A docstring."""
        return self.rng.uniform(-1, 1, 1)
''',
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def on(function, env_id="ContinuousBandit-v0", bounds=((0, 1),), **keywords):
    return {"env": (env_id, {"problem": bt.Problem(function, bounds, **keywords), "horizon": 5})}


def total(results):
    return results.to_frame(final=True).total_reward.tolist()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Compares the user's code, loaded afresh after an edit to every file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "resume_space").mkdir()

    def compare(old="", new="", agents=None, **keywords):
        for name, source in FILES.items():
            (tmp_path / name).write_text(source.replace(old, new))
        monkeypatch.setenv("RESUME_SHIFT", "5.0".replace(old, new))
        importlib.invalidate_caches()
        try:
            main = importlib.import_module("resume_main")
            keywords = {"runs": 2, "jobs": 1, "out": "out"} | keywords
            return bt.compare(on(main.objective), agents or main.Mine(), **keywords)
        finally:
            for name in [name for name in sys.modules if name.startswith("resume_")]:
                del sys.modules[name]

    return compare


EDITS = {
    "a data file": ("1.0", "1.5"),
    "a module imported inside": ("2.0", "2.5"),
    "a namespace package": ("3.0", "3.5"),
    "an attribute of the function": ("4.0", "4.5"),
    "an environment variable": ("5.0", "5.5"),
    "the order of a dict": ('"a": 10, "b": 20', '"b": 20, "a": 10'),
}


@pytest.mark.parametrize("edit", EDITS)
def test_results_are_never_stale(project, tmp_path, edit):
    first, before = project(), contents(tmp_path / "out")
    with pytest.raises(StorageError, match=r"'Mine' on 'env'.*reward=.*verify=False.*out.Mine-"):
        project(*EDITS[edit], runs=3)
    assert contents(tmp_path / "out") == before
    assert total(project(*EDITS[edit], verify=False)) == total(first)


def test_an_edited_agent_is_refused(project):
    project()
    with pytest.raises(StorageError, match="a replay gave"):
        project("uniform(-1, 1", "uniform(0, 1")


def test_an_edited_docstring_resumes(project, tmp_path):
    project()
    files = set((tmp_path / "out").glob("*/*"))
    assert total(project("A docstring", "Better words", runs=3)) == total(project(runs=3, out=None))
    assert files < set((tmp_path / "out").glob("*/*"))


def test_a_new_agent_does_not_join_others_on_an_environment_that_has_changed(project, tmp_path):
    project()
    before = contents(tmp_path / "out")
    with pytest.raises(StorageError, match="'Mine' on 'env', and a replay gave"):
        project("1.0", "1.5", agents=RandomAgent())
    assert contents(tmp_path / "out") == before
    project(agents=RandomAgent())
    assert bt.load("out").agents("env") == ["Mine", "RandomAgent"]


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        (("MultiFidelityBandit-v0", {"budget": 4}), "BOCA"),
        (("MultiWorkerBandit-v0", {"time_budget": 2}), "AsyTS"),
        (("AdversarialGameBandit-v0", {"horizon": 9}), "Exp3"),
        (("SmoothKArmedBandit-v0", {"horizon": 9}), "GPUCB"),
    ],
)
def test_an_unchanged_environment_takes_a_new_agent(tmp_path, env, agent):
    for player in (getattr(bt.agents, agent)(), RandomAgent()):
        bt.compare(env, player, runs=1, out=tmp_path)
    assert len(total(bt.load(tmp_path))) == 2


def test_a_resume_costs_one_run_and_none_without_verify(tmp_path):
    calls = []
    env = on(lambda x: calls.append(x) or x[0])
    for keywords, expected in [({}, 20), ({}, 5), ({"verify": False}, 0)]:
        calls.clear()
        bt.compare(env, RandomAgent(), runs=4, jobs=1, out=tmp_path, **keywords)
        assert len(calls) == expected


class Holder(bt.Agent):
    """What it holds has no effect on a run, so only the settings can reveal a change."""

    def __init__(self, held):
        self._held = held

    def act(self, obs):
        return 0


def long_array(middle):
    return np.insert(np.zeros(5_000), 2_500, middle)


@pytest.mark.parametrize(
    "make",
    [
        long_array,
        lambda v: 1 + v * 1e-13,
        lambda v: [0] * 100 + [v],
        lambda v: dict(sorted({"a": 1, "b": 2}.items(), reverse=v == 2)),
        lambda v: {"a", "b", v},
        lambda v: bt.kernels.Matern52(v),
        lambda v: functools.partial(max, v),
        lambda v: lambda x, scale=v: x,
        lambda v: Holder(v).act,
    ],
)
def test_an_agents_setting_that_no_replay_reveals(tmp_path, make):
    for _ in range(2):
        bt.compare(ARMS, Holder(make(1)), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'Holder' with other settings: _held"):
        bt.compare(ARMS, Holder(make(2)), runs=1, out=tmp_path, verify=False)


def test_a_constant_in_an_agents_class_is_a_setting(tmp_path, monkeypatch):
    bt.compare(ARMS, Holder(0), runs=1, out=tmp_path)
    monkeypatch.setattr(Holder, "patience", 3, raising=False)
    with pytest.raises(StorageError, match="other settings: patience"):
        bt.compare(ARMS, Holder(0), runs=1, out=tmp_path)


@pytest.mark.parametrize(
    "make",
    [
        lambda v: on(sum, bounds=[(0, v)]),
        lambda v: on(sum, bounds=[bt.Range(1, 9, log=v == 2)]),
        lambda v: on(sum, minimum=-v),
        lambda v: on(sum, maximum=v),
        lambda v: {"env": ("KArmedBandit-v0", {"means": long_array(v), "horizon": 1})},
        lambda v: {"env": lambda: gym.make("KArmedBandit-v0", noise=v, horizon=1)},
        lambda v: {"env": gym.make("KArmedBandit-v0", noise=v, horizon=1)},
        lambda v: {"env": lambda: bt.envs.k_armed.KArmedBandit(horizon=v)},
        lambda v: {"env": lambda: bt.wrappers.DelayedFeedback(gym.make(ARMS[0], horizon=1), v)},
    ],
)
def test_an_environments_settings_are_compared_without_a_replay(tmp_path, make):
    importlib.import_module("banditarium.envs.k_armed")
    for _ in range(2):
        bt.compare(make(1), RandomAgent(), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'env' with other settings"):
        bt.compare(make(2), RandomAgent(), runs=1, out=tmp_path, verify=False)


ELSEWHERE = """
import threading, numpy as np, pandas as pd, banditarium as bt
from scipy import stats

class Odd(bt.Agent):
    lock = threading.Lock()

    def __init__(self):
        self.names = {"a", "b", "c", ("d", "e")}
        self.parts = [object(), stats.norm(), np.sqrt, pd.DataFrame({"a": ["x"]}), lambda: 0, self]

    def act(self, obs):
        return 0

bt.compare("KArmedBandit-v0", Odd(), runs=1, out="out")
"""


def test_settings_are_the_same_in_another_process(tmp_path):
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", ELSEWHERE], cwd=tmp_path, env=environment, check=True)


def test_a_batched_agent_is_replayed_as_a_batch(tmp_path, monkeypatch):
    def means(rng, n_arms):
        return rng.normal(size=n_arms) * float(os.environ.get("RESUME_SCALE", "1"))

    call = {"env": ("KArmedBandit-v0", {"horizon": 10, "means": means}), "agents": UCB()}
    first = bt.compare(**call, runs=8, out=tmp_path)
    assert first.manifest.pairs[0].batch == 8
    assert total(bt.compare(**call, runs=8, out=tmp_path)) == total(first)
    monkeypatch.setenv("RESUME_SCALE", "2")
    with pytest.raises(StorageError, match="a replay gave"):
        bt.compare(**call, runs=8, out=tmp_path)


def test_failed_evaluations_repeat(tmp_path):
    env = on(lambda x: np.nan, maximum=1)
    for runs in (1, 2):
        results = bt.compare(env, RandomAgent(), runs=runs, out=tmp_path)
    assert len(total(results)) == 2


@pytest.mark.parametrize("offset", [1, 1e9])
def test_last_bits_are_no_change_but_a_hundredth_is(tmp_path, offset):
    error = [0]
    env = on(lambda x: offset + x[0] + error[0], maximum=offset + 2)
    first = bt.compare(env, RandomAgent(), runs=1, out=tmp_path)
    error[0] = 4 * np.spacing(float(offset))
    assert total(bt.compare(env, RandomAgent(), runs=1, out=tmp_path)) == total(first)
    error[0] = 0.01
    with pytest.raises(StorageError, match="a replay gave"):
        bt.compare(env, RandomAgent(), runs=1, out=tmp_path)


def test_a_replay_that_fails_is_a_refusal(project):
    project()
    with pytest.raises(StorageError, match=r"cannot be repeated \(ValueError: could not convert"):
        project("1.0", "one")


def test_real_workers_resume_only_without_verify(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        keywords = {"executor": lambda: pool, "time_budget": 0.2, "workers": 1}
        call = {"env": ("MultiWorkerBandit-v0", keywords), "agents": RandomAgent(), "out": tmp_path}
        first = bt.compare(**call, runs=1)
        with pytest.raises(StorageError, match=r"wall clock.*verify=False"):
            bt.compare(**call, runs=2)
        assert total(bt.compare(**call, runs=2, verify=False))[:1] == total(first)


def test_the_replay_and_new_runs_share_the_users_executor(tmp_path):
    made = []
    with ThreadPoolExecutor(1) as pool:
        for runs in (1, 2):
            bt.compare(
                ARMS, UCB(), runs=runs, out=tmp_path, executor=lambda: made.append(1) or pool
            )
    assert len(made) == 2


def test_format_1_takes_new_labels_only(tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "data" / "results-format-1", tmp_path / "out")
    old, before = bt.load(out).to_frame(final=True), contents(out)
    with pytest.raises(StorageError, match="'two arms' from format 1"):
        bt.compare({"two arms": ARMS}, UCB(), out=out)
    assert contents(out) == before
    bt.compare(ARMS, UCB(), runs=2, out=out)
    assert total(bt.load(out))[:-2] == old.total_reward.tolist()
    assert '"format": 2' in (out / "manifest.json").read_text()


def defined(source, name):
    """As a notebook's cell would define it."""
    scope = {"bt": bt, "np": np, "__name__": "__main__"}
    exec(source, scope)
    return scope[name]


RARE = "x[0] if x[0] < {} else -1.0"  # Run 0 stays below both limits.
HOLDERS = {
    "closure": f"f = (lambda limit: lambda x: {RARE.format('limit')})(VALUE)",
    "attribute": f"f = lambda x: {RARE.format('f.limit')}\nf.limit = VALUE",
    "global": f"limit = VALUE\nf = lambda x: [{RARE.format('limit')} for _ in x][0]",
    "array": f"limit = np.array([VALUE])\nf = lambda x: {RARE.format('limit[0]')}",
    "helper": f"def g(x, limit=VALUE): return {RARE.format('limit')}\nf = lambda x: g(x)",
    "large array": f"limit = np.full(10**6, VALUE)\nf = lambda x: {RARE.format('limit[7]')}",
    "cached helper": "import functools\nlimit = VALUE\ng = functools.cache(lambda: limit)\n"
    f"f = lambda x: {RARE.format('g()')}",
    "method": "limit = VALUE\nclass F:\n def __call__(self, x): "
    f"return {RARE.format('limit')}\nf = F()",
    "class": "class F:\n limit = VALUE\n def __call__(self, x): "
    f"return {RARE.format('self.limit')}\nf = F()",
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_value_in_the_objective_that_no_replay_reveals(tmp_path, holder):
    def compare(limit, **keywords):
        env = on(defined(HOLDERS[holder].replace("VALUE", str(limit)), "f"))
        return total(bt.compare(env, RandomAgent(), jobs=1, **keywords))

    first, truth = compare(1.01, out=tmp_path), compare(0.95)
    assert first[0] == truth[0]
    assert first != truth
    assert compare(1.01, out=tmp_path) == first
    with pytest.raises(StorageError, match=r"'env' with another value of limit in .*verify=F"):
        compare(0.95, out=tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "n = 0\ndef f(x):\n global n\n n += 1\n return x[0]",
        "def f(x):\n f.n += 1\n return x[0]\nf.n = 0",
        "n = [0]\ndef f(x):\n n[0] += 1\n return x[0]",
        "n = np.zeros(1)\ndef f(x):\n n[0] += 1\n return x[0]",
        "best = 0\ndef f(x):\n global best\n best = max(best, x[0])\n return x[0]",
        "def f(x):\n f.best = max(f.best, x[0])\n return x[0]\nf.best = 0",
        "def g(seen):\n def f(x):\n  nonlocal seen\n  seen = True\n  return x[0]\n return f\n"
        "f = g(False)",
    ],
)
def test_what_a_function_keeps_track_of_is_no_change(tmp_path, source):
    env = on(defined(source, "f"))
    for runs in (1, 2, 3):
        results = bt.compare(env, RandomAgent(), runs=runs, out=tmp_path)
    assert total(results) == total(bt.compare(env, RandomAgent(), runs=3))


def test_a_global_named_like_an_attribute_is_no_change(tmp_path):
    for size in (1, 2):
        env = on(defined(f"size = {size}\nf = lambda x: x.size", "f"))
        assert total(bt.compare(env, RandomAgent(), runs=1, out=tmp_path)) == [5]


def test_an_array_larger_than_memory_is_not_read_whole(tmp_path):
    data = np.broadcast_to(1.0, 10**12)
    assert total(
        bt.compare(on(lambda x: data[0]), RandomAgent(), runs=1, jobs=1, out=tmp_path)
    ) == [5]


def test_a_counter_in_an_object_is_named(tmp_path):
    class Objective:
        def __init__(self):
            self.calls = 0

        def __call__(self, x):
            self.calls += 1
            return x[0]

    first = bt.compare(env := on(Objective()), RandomAgent(), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match=r"problem, in Objective\.calls\. .*pass a new object"):
        bt.compare(env, RandomAgent(), runs=1, out=tmp_path)
    assert total(bt.compare(on(Objective()), RandomAgent(), runs=1, out=tmp_path)) == total(first)


def mine(action):
    return defined(f"class Mine(bt.Agent):\n def act(self, obs): return {action}", "Mine")()


@pytest.mark.parametrize("form", [lambda pair: pair, lambda pair: gym.make(pair[0], **pair[1])])
def test_an_edited_agent_does_not_join_itself_from_another_environment(tmp_path, form):
    env = form((ARMS[0], {"means": [0, 1], "horizon": 10}))
    bt.compare({"a": env}, mine(0), runs=2, out=tmp_path)
    with pytest.raises(StorageError, match="'Mine' on 'a', and a replay gave"):
        bt.compare({"b": env}, mine(1), runs=2, out=tmp_path)
    bt.compare({"b": env}, mine(0), runs=2, out=tmp_path)
    assert bt.load(tmp_path).summary()["mean"].tolist() == [10, 10]


def test_a_loop_adds_the_users_objectives_to_a_folder_until_the_agent_is_edited(tmp_path):
    for label in "ab":
        bt.compare({label: on(sum)["env"]}, mine([0.0]), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'Mine', and nothing here can show"):
        bt.compare({"c": on(sum)["env"]}, mine([1.0]), runs=1, out=tmp_path)
    assert total(bt.load(tmp_path)) == [2.5, 2.5]


def test_a_loop_adds_agents_to_runs_that_keep_no_actions(tmp_path, monkeypatch):
    monkeypatch.setattr("banditarium.experiments.running.moves.MOST_ACTIONS", 2)
    env = on(lambda x: x[0])
    for agent in (mine([0.0]), RandomAgent()):
        bt.compare(env, agent, runs=1, jobs=1, out=tmp_path)
    with pytest.raises(StorageError, match="'env', and nothing here can show"):
        bt.compare(on(lambda x: -x[0]), {"third": RandomAgent()}, runs=1, out=tmp_path)


def test_an_agent_that_cannot_be_checked_needs_its_old_environment(tmp_path):
    old, new = on(sum), {"new": on(max)["env"]}
    bt.compare(old, [mine([0.0]), RandomAgent()], runs=1, out=tmp_path)
    bt.compare(new, RandomAgent(), runs=1, out=tmp_path)
    replay._PASSED.clear()  # As in a new process.
    with pytest.raises(StorageError, match=r"'Mine'.*Include 'env' in this call, or pass verify=F"):
        bt.compare(new, mine([0.0]), runs=1, out=tmp_path)
    assert total(bt.compare(old | new, mine([0.0]), runs=1, out=tmp_path)) == [2.5, 2.5]


@pytest.mark.parametrize("horizon", [20, 1_500])
def test_a_new_agent_does_not_join_a_batch_on_edited_means(tmp_path, horizon):
    def compare(best, agent):
        means = defined(f"def means(rng, k): return [0, {best}]", "means")
        env = {"env": (ARMS[0], {"means": means, "n_arms": 2, "horizon": horizon})}
        return bt.compare(env, agent, out=tmp_path, dense=10)

    compare(1, UCB())
    with pytest.raises(StorageError, match="'UCB' on 'env', and a replay gave"):
        compare(100, EpsilonGreedy())
    compare(1, EpsilonGreedy())
    for path in tmp_path.glob("*/actions.npy"):
        path.unlink()
    replay._PASSED.clear()  # As in a new process.
    with pytest.raises(StorageError, match="Include 'UCB' in this call"):
        compare(1, RandomAgent())


def test_a_new_agent_joins_one_that_shared_the_global_generators_with_the_objective(tmp_path):
    def noisy(slope):
        source = f"def f(x): return {slope} * x[0] + np.random.normal() + random.gauss(0, 1)"
        return on(defined(f"import random\n{source}", "f"))

    class Global(bt.Agent):
        def act(self, obs):
            return [np.tanh(np.random.normal() + random.gauss(0, 1))]  # noqa: NPY002

    bt.compare(noisy(1), Global(), runs=1, out=tmp_path)
    with pytest.raises(StorageError, match="a replay gave"):
        bt.compare(noisy(2), RandomAgent(), runs=1, out=tmp_path)
    bt.compare(noisy(1), RandomAgent(), runs=1, out=tmp_path)
    assert bt.load(tmp_path).agents("env") == ["Global", "RandomAgent"]


@pytest.mark.parametrize(("is_ours", "steps"), [(True, 1_000), (False, 3_000)])
def test_a_batch_of_our_agent_is_replayed_in_part(tmp_path, monkeypatch, capsys, is_ours, steps):
    agent = UCB() if is_ours else type("Mine", (UCB,), {"batched": True, "__module__": __name__})()
    call = {"env": (ARMS[0], {"horizon": 3_000}), "agents": agent, "out": tmp_path, "jobs": 1}
    first, acts, act = bt.compare(**call), [], UCB.act
    monkeypatch.setattr(UCB, "act", lambda self, obs: acts.append(1) or act(self, obs))
    assert total(bt.compare(**call, progress=True)) == total(first)
    assert len(acts) == steps
    assert "checking stored runs: 100%" in capsys.readouterr().err


def test_a_terminal_shows_the_check_before_a_batch_has_ended(tmp_path, monkeypatch, capsys):
    bt.compare(ARMS, UCB(), out=tmp_path)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    bt.compare(ARMS, UCB(), out=tmp_path)
    assert "checking stored runs:   0%" in capsys.readouterr().err


class Summing(bt.Agent):
    pulls = None

    def __init__(self):
        self.sums, self.t, self.seen = None, 0, []

    def setup(self):
        self.sums, self.pulls, self.t = np.zeros(self.task.n_arms), np.zeros(self.task.n_arms), 0
        self.seen.clear()

    def act(self, obs):
        return int(self.sums.argmax())

    def update(self, action, reward, next_obs):
        self.sums[action] += reward
        self.pulls[action] += 1
        self.seen.append(reward)
        self.t += 1


def test_an_agent_whose_setup_restores_its_state_resumes_after_a_play(tmp_path):
    bt.compare(ARMS, agent := Summing(), runs=2, out=tmp_path)
    bt.play(ARMS[0], agent)
    resumed = bt.compare(ARMS, agent, runs=3, out=tmp_path)
    assert total(resumed) == total(bt.compare(ARMS, Summing(), runs=3))
    assert agent.t == len(agent.seen) == 1_000


def test_a_setup_that_fills_a_placeholder_only_once_is_refused():
    class Lazy(Summing):
        def setup(self):
            kept = self.sums
            super().setup()
            self.sums = self.sums if kept is None else kept

    bt.play(ARMS[0], agent := Lazy())
    with pytest.raises(SettingError, match="does not restore its sums,"):
        bt.compare(ARMS, agent)


def test_a_setup_that_copies_what_was_learned_is_refused():
    class Copying(Summing):
        def __init__(self):
            super().__init__()
            self.sums = [0.0] * 10

        def setup(self):
            kept = np.array(self.sums)
            super().setup()
            self.sums = kept

    bt.play(ARMS[0], agent := Copying())
    with pytest.raises(SettingError, match="does not restore its sums,"):
        bt.compare(ARMS, agent)


def test_an_agent_whose_setup_draws_its_weights_resumes_after_a_play(tmp_path):
    class Drawing(Summing):
        def setup(self):
            super().setup()
            self.sums += np.random.random(10)  # noqa: NPY002

    first = bt.compare(ARMS, agent := Drawing(), runs=2, out=tmp_path)
    bt.play(ARMS[0], agent)
    assert total(bt.compare(ARMS, agent, runs=2, out=tmp_path)) == total(first)


def test_what_an_agent_needs_may_be_reworded(tmp_path, monkeypatch):
    for words in ("arms", "some arms"):
        monkeypatch.setattr(Holder, "needs", words)
        bt.compare(ARMS, Holder(0), runs=1, out=tmp_path)


def test_a_folder_that_holds_what_an_agent_needs_resumes(tmp_path):
    first = bt.compare(ARMS, UCB(), runs=1, out=tmp_path)
    fields = json.loads((path := tmp_path / "manifest.json").read_text())
    fields["agents"]["UCB"]["digests"]["needs"] = "2e10eccb42a59d8e"
    path.write_text(json.dumps(fields))
    assert total(bt.compare(ARMS, UCB(), runs=1, out=tmp_path)) == total(first)


def test_a_wrappers_keywords_count_on_an_environment_without_an_id(tmp_path):
    class Coin(bt.Environment):
        def respond(self, choice, rng):
            return bt.Round(rng.random())

    def compare(delay):
        env = bt.wrappers.DelayedFeedback(Coin(n_arms=2, horizon=5), delay)
        return bt.compare(env, UCB(), runs=2, jobs=1, out=tmp_path, verify=False)

    assert compare(1).to_frame().equals(compare(1).to_frame())
    with pytest.raises(StorageError, match="other settings: wrappers"):
        compare(2)
