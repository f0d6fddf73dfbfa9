"""The simulated clock."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import banditarium as bt
from banditarium.agents import GPBUCB, GPTS, AsyTS, RandomAgent, SynTS
from banditarium.envs.workers.durations import NAMED
from banditarium.errors import ObjectiveError, SettingError, TaskError

LINE = bt.Problem(lambda x: x[0], [(0, 4)], maximum=4, minimum=0)


def make(**keywords):
    return gym.make("MultiWorkerBandit-v0", **{"problem": LINE} | keywords)


class Centre(bt.Agent):
    def act(self, obs):
        return [0.0]


def test_an_asynchronous_episode_by_hand():
    env = make(workers=2, durations=lambda x: x[0], time_budget=5)
    task = env.unwrapped.task
    env.reset(seed=0)
    obs, reward, _, _, info = env.step([0.5])  # Worker 0 runs until 3.
    assert (obs["worker"], reward, info["time"], task.pending(obs).tolist()) == (1, 0, 0, [[0.5]])
    obs, reward, _, _, info = env.step([-0.5])  # Worker 1 runs until 1.
    assert (obs["worker"], reward, info["time"], obs["time_left"]) == (1, 1, 1, [0.8])
    assert [(e.point, e.value) for e in task.evaluations([-0.5], reward, obs)] == [([-0.5], 1)]
    obs, reward, _, _, info = env.step([1.0])  # Worker 1 runs until 5; worker 0 comes back.
    assert (obs["finished"].tolist(), reward, info["simple_regret"]) == ([1, 0], 3, 1)
    obs, reward, done, _, info = env.step([0.5])  # Too long to count, while worker 1 just makes it.
    assert (done, reward, info["completed"], info["time"], info["simple_regret"]) == (
        True,
        4,
        3,
        5,
        0,
    )


def test_a_synchronous_batch_comes_back_together_even_when_the_deadline_cuts_it():
    env = make(workers=2, synchronous=True, durations=lambda x: x[0], time_budget=5)
    env.reset(seed=0)
    steps = [env.step([a]) for a in (0.5, -0.5, 0.5, -0.5)]
    assert [(reward, info["time"]) for _, reward, _, _, info in steps] == [
        (0, 0),
        (4, 3),
        (0, 3),
        (1, 5),
    ]


@pytest.mark.parametrize("workers", [2, 8, 32, 128])
@pytest.mark.parametrize("durations", ["constant", "uniform", "exponential"])
@pytest.mark.parametrize("synchronous", [False, True])
def test_completed_jobs_match_the_formulas(workers, durations, synchronous):
    longest = {
        "constant": 1,
        "uniform": 2 * workers / (workers + 1),
        "exponential": sum(1 / m for m in range(1, workers + 1)),
    }[durations]
    time = max(6_000 // workers, 1_500 if synchronous and durations == "exponential" else 0)
    env = make(workers=workers, durations=durations, synchronous=synchronous, time_budget=time)
    completed = bt.play(env, Centre(), seed=0, dense=1).info["completed"]
    expected = workers * time / (longest if synchronous else 1)
    assert completed == pytest.approx(expected, rel=0 if durations == "constant" else 0.07)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("uniform", stats.uniform(0, 2)),
        ("half-normal", stats.halfnorm(scale=math.sqrt(math.pi / 2))),
        ("exponential", stats.expon()),
        ("pareto", stats.pareto(3, scale=2 / 3)),
    ],
)
def test_named_durations(name, reference):
    rng = np.random.default_rng(0)
    assert reference.mean() == pytest.approx(1)
    assert stats.kstest([NAMED[name](rng) for _ in range(3_000)], reference.cdf).pvalue > 0.01


def test_scipy_durations_and_rounding_at_the_deadline():
    assert bt.play(make(durations=stats.uniform(2, 0.01)), Centre(), 0).info["completed"] == 4 * 14
    tenths = make(durations=lambda x: 0.1, time_budget=0.3)
    assert bt.play(tenths, Centre(), 0).info["completed"] == 12


@pytest.mark.parametrize("kind", [AsyTS, SynTS])
def test_one_worker_is_the_sequential_algorithm(kind):
    parallel = make(problem="hartmann3", workers=1, durations="constant", synchronous=kind is SynTS)
    sequential = gym.make("ContinuousBandit-v0", problem="hartmann3", horizon=30)
    ours, theirs = bt.play(parallel, kind(), seed=2), bt.play(sequential, GPTS(), seed=2)
    assert np.array_equal(ours.actions, theirs.actions)
    assert ours.info["best_value"] == theirs.info["best_value"]


def test_a_synchronous_batch_shares_one_posterior(steps):
    env, agent = (
        make(problem="branin", workers=6, synchronous=True, durations="constant", time_budget=4),
        SynTS(),
    )
    beliefs = [agent.model.posterior for _ in steps(env, agent)]
    assert all(belief is beliefs[17] for belief in beliefs[17:23])
    assert beliefs[23] is not beliefs[17]


def test_hallucinating_spreads_a_batch_out():
    env = make(problem="branin", workers=10, synchronous=True, durations="constant", time_budget=2)
    spreads = [
        np.median(
            [np.std(bt.play(env, agent, seed).actions[10:], axis=0).sum() for seed in range(5)]
        )
        for agent in (bt.agents.GPUCB(hallucinate=False), GPBUCB())
    ]
    assert spreads[1] > 3 * spreads[0]


@pytest.mark.parametrize(
    "agent", [GPTS(), GPTS(hallucinate=True), GPBUCB(), RandomAgent()], ids=repr
)
@pytest.mark.parametrize("synchronous", [False, True])
def test_more_workers_than_results_or_points(agent, synchronous):
    problem = bt.Problem(lambda x: -abs(x[0] - 2), [bt.Range(1, 3, integer=True)], maximum=0)
    env = make(problem=problem, workers=25, synchronous=synchronous, time_budget=6)
    run = bt.play(env, agent, seed=0)
    assert all(action in env.action_space for action in run.actions)
    assert run.info["simple_regret"] == 0


def test_asynchrony_and_workers_pay():
    def regret(**keywords):
        env = make(problem="currin14", durations="pareto", time_budget=10, **keywords)
        return bt.play(env, GPTS(), seed=0).info["simple_regret"]

    assert regret(workers=35) < regret(workers=35, synchronous=True) < regret(workers=1)


def test_a_job_that_raises_or_overruns_fails_alone():
    problem = bt.Problem(lambda x: 1 / float(x[0]), [(0, 4)], minimum=0)
    env = make(
        problem=problem, workers=3, durations=lambda x: 1 + x[0], job_timeout=4, synchronous=True
    )
    env.reset(seed=0)
    obs, _, _, _, info = [env.step([a]) for a in (-1, 0, 1)][-1]
    assert (obs["failed"].tolist(), obs["value"].tolist()) == ([1, 0, 1], [0, 0.5, 0])
    assert (info["time"], info["failures"]) == (4, 2)
    assert "job_timeout=4" in info["error"]


def test_quick_failures_do_not_end_an_episode_whose_good_jobs_are_still_running():
    problem = bt.Problem(lambda x: math.sqrt(x[0]), [(-1, 1)])
    env = make(
        problem=problem, workers=16, durations=lambda x: 1 if x[0] > 0 else 0.01, time_budget=2
    )
    assert all(bt.play(env, RandomAgent(), seed).info["best_value"] > 0.5 for seed in range(20))


@pytest.mark.parametrize("time_budget", [1, 30])
def test_if_all_the_first_jobs_raise_the_user_gets_the_traceback(time_budget):
    env = make(
        problem=bt.Problem(lambda x: x[7], [(0, 1)]), durations="constant", time_budget=time_budget
    )
    with pytest.raises(ObjectiveError, match=r"(?s)jobs failed:.*Traceback.*IndexError"):
        bt.play(env, Centre(), seed=0)


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("workers", 0),
        ("workers", 10**9),
        ("time_budget", -1),
        ("durations", "weekly"),
        ("durations", stats.norm()),
        ("durations", 3),
        ("durations", stats.gamma),
        ("job_timeout", 0),
        ("executor", "threads"),
        ("synchronous", "no"),
    ],
)
def test_bad_settings_are_refused_at_make(keyword, value):
    with pytest.raises(SettingError, match=keyword):
        make(**{keyword: value})


def test_a_simulated_timeout_never_aborts_a_run():
    env = gym.make("MultiWorkerBandit-v0", job_timeout=0.3, time_budget=3)
    assert all(bt.play(env, RandomAgent(), seed).info["time"] == 3 for seed in range(40))
    info = bt.play(make(durations="constant", job_timeout=0.5), Centre(), seed=0).info
    assert (info["failures"], info["best_point"]) == (240, None)


def test_timeouts_do_not_hide_an_objective_that_always_raises():
    env = make(problem=bt.Problem(lambda x: x[7], [(0, 1)]), job_timeout=1)
    with pytest.raises(ObjectiveError, match=r"(?s)jobs failed:.*IndexError"):
        bt.play(env, Centre(), seed=0)


@pytest.mark.parametrize(("kind", "synchronous"), [(SynTS, True), (AsyTS, False)])
def test_each_thompson_sampler_plays_only_its_own_schedule(kind, synchronous):
    with pytest.raises(TaskError, match=f"{kind.__name__} cannot .* synchronous={synchronous}"):
        bt.play(make(synchronous=not synchronous), kind())


@pytest.mark.parametrize("synchronous", [False, True])
def test_a_horizon_counts_jobs_and_waits_for_the_last(synchronous):
    env = make(workers=3, horizon=100, durations="constant", synchronous=synchronous)
    run = bt.play(env, Centre(), seed=0)
    assert (run.steps[-1], run.info["completed"], run.info["time"]) == (100, 100, 34)
    assert run.evaluations.started_at.tolist()[-4:] == [32, 32, 32, 33]
    cut_short = make(workers=3, horizon=100, time_budget=5, durations="constant")
    assert bt.play(cut_short, Centre(), seed=0).info["completed"] == 15


def test_a_budget_of_cost_is_charged_as_jobs_start():
    problem = bt.Problem(lambda x, z: x, {"x": (0, 4)}, fidelities={"z": (1, 4)}, cost=lambda z: z)
    settings = {"problem": problem, "workers": 2, "durations": "constant", "budget": 10}
    env = gym.make("MultiFidelityWorkerBandit-v0", **settings, render_mode="rgb_array")
    env.reset(seed=0)
    steps = [env.step([0, fidelity]) for fidelity in (1, -1, -1, -1)]
    assert [obs["budget_left"].item() for obs, *_ in steps] == pytest.approx([0.6, 0.5, 0.4, 0.3])
    assert [(step[4]["spent"], step[2]) for step in steps] == [(0, 0), (1, 0), (2, 0), (7, 1)]
    assert all(obs in env.observation_space for obs, *_ in steps)
    assert (env.unwrapped.task.axis, env.render().ndim) == ("spent", 3)
    with pytest.raises(SettingError, match="horizon=5 has no effect beside a budget"):
        gym.make("MultiFidelityWorkerBandit-v0", **settings, horizon=5)
    with pytest.raises(SettingError, match="budget=10 has no effect without fidelities"):
        make(budget=10)


def test_fidelities_on_workers_by_hand():
    problem = bt.Problem(
        lambda x, z: x + z,
        {"x": (0, 4)},
        fidelities={"z": (2, 8)},
        cost=lambda z: z,
        maximum=12,
        minimum=0,
    )
    env = gym.make(
        "MultiFidelityWorkerBandit-v0", problem=problem, workers=2, durations=lambda x: 4, horizon=3
    )
    task = env.unwrapped.task
    env.reset(seed=0)
    obs, *_ = env.step([0, 1])  # Until 4.
    assert [(q.point, q.fidelity) for q in task.running(obs)] == [([0], [1])]
    obs, reward, _, _, info = env.step([1, -1])  # A quarter of the cost, so until 1.
    (result,) = task.evaluations(None, reward, obs)
    assert (result.value, result.fidelity, reward, info["time"]) == (6, [-1], 0, 1)
    assert (obs["fidelities"].tolist(), info["simple_regret"]) == ([1, -1], math.inf)
    _, reward, done, _, info = env.step([1, 0])  # Until 3.5.
    assert (reward, done, info["simple_regret"], info["spent"]) == (10, True, 2, 15)
    assert info["cumulative_regret"] == (2 + 5) / 8 * 12 + 2
    actions = iter([[0, 1], [1, -1], [1, 0]])
    scripted = type("Scripted", (bt.Agent,), {"act": lambda self, obs: next(actions)})
    assert bt.play(env, scripted()).evaluations.to_dict("list") == {
        "x": [4, 4, 2],
        "z": [2, 5, 8],
        "value": [6, 9, 10],
        "failed": [False] * 3,
        "cost": [2, 5, 8],
        "started_at": [0, 1, 0],
        "ended_at": [1, 3.5, 4],
    }


def test_boca_on_workers_is_ahead_of_thompson_sampling_at_the_target():
    env = gym.make("MultiFidelityWorkerBandit-v0", problem="hartmann3", time_budget=6)
    ours, theirs = (
        [bt.play(env, k(), seed) for seed in range(12)] for k in (bt.agents.BOCA, AsyTS)
    )
    regrets = [np.median([run.info["simple_regret"] for run in runs]) for runs in (ours, theirs)]
    assert regrets[0] < regrets[1] / 2
    assert all(
        4 <= np.count_nonzero(run.evaluations.cost == 1) < len(run.evaluations) for run in ours
    )
