"""Published experiments, run again. Each yields our figures beside their references."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from banditarium import agents, checks, seeding
from banditarium.experiments.reporting.bands import aligned
from banditarium.experiments.reporting.results import Results
from banditarium.experiments.running.comparison import compare

if TYPE_CHECKING:
    import pandas as pd

SIMULATION = "independent simulation"
UNPUBLISHED = math.nan


class Measurement(NamedTuple):
    case: str
    agent: str
    measure: str
    ours: float
    published: float
    source: str


def sutton_barto(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """The 10-armed testbed (Sutton and Barto, chapter 2)."""
    # Each agent, with its mean reward and its share of optimal pulls in the last 100 steps.
    cases: dict[str, tuple[Any, list[tuple[Any, float, float]]]] = {
        "means N(0, 1)": (
            None,
            [
                (agents.EpsilonGreedy(0), 1.04, 0.36),
                (agents.EpsilonGreedy(0.01), 1.19, 0.59),
                (agents.EpsilonGreedy(0.1), 1.30, 0.80),
                (agents.EpsilonGreedy(0, initial=5, step_size=0.1), 1.29, 0.86),
                (agents.UCB(2), 1.39, 0.86),
            ],
        ),
        "means N(4, 1)": (
            lambda rng, n_arms: rng.normal(4, 1, n_arms),
            [
                (agents.GradientBandit(), 5.35, 0.86),
                (agents.GradientBandit(baseline=False), 5.08, 0.49),
            ],
        ),
    }
    for case, (means, rows) in cases.items():
        env = {case: ("KArmedBandit-v0", {"means": means})}
        results = compare(env, [row[0] for row in rows], runs=runs or 2_000, seed=seed, jobs=jobs)
        for (key, blocks), (_, reward, optimal) in zip(results.blocks.items(), rows, strict=True):
            ours = aligned(blocks, "reward", "step")[1].mean()
            yield Measurement(*key, "mean reward", ours, reward, SIMULATION)
            ours = aligned(blocks, "optimal", "step")[1][-100:].mean()
            yield Measurement(*key, "optimal, last 100", ours, optimal, SIMULATION)


def gp_peers(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """GP-UCB and GP-TS on 100 noisy evaluations, against Optuna's GPSampler."""
    optuna = {"branin": 0.0018, "hartmann3": 0.011, "hartmann6": 0.099}
    envs = {
        name: ("ContinuousBandit-v0", {"problem": name, "noise": 0.2 if name == "branin" else 0.1})
        for name in optuna
    }
    results = compare(envs, [agents.GPUCB(), agents.GPTS()], runs=runs or 40, seed=seed, jobs=jobs)
    for key, ours in _finals(results, "simple_regret", np.median):
        yield Measurement(*key, "median simple regret", ours, optuna[key[0]], "Optuna 5.1")


def boca(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """BOCA against GP-UCB on synthetic problems (Kandasamy et al., 2017)."""
    env_id, useless = "MultiFidelityBandit-v0", {"fidelity_lengthscale": 0.01}
    envs = {  # Each budget buys 20 target queries.
        "hartmann3": (env_id, {"problem": "hartmann3", "budget": 20}),
        "hartmann6": (env_id, {"problem": "hartmann6", "budget": 20}),
        "currin": (env_id, {"problem": "currin", "budget": 22}),
        "useless fidelities": (env_id, {"problem": "gp-sample", "budget": 124, **useless}),
    }
    contest = partial(compare, runs=runs or 40, seed=seed, jobs=jobs)
    results = contest(envs, [agents.BOCA(), agents.MFGPUCB(), agents.GPUCB(), agents.GPUCB("wide")])
    for key, ours in _finals(results, "simple_regret", np.mean):
        yield Measurement(*key, "mean simple regret", ours, UNPUBLISHED, "")
    results = contest({"hartmann3, budget 30": env_id}, [agents.BOCA()])
    for key, ours in _finals(results, "simple_regret", np.median):
        yield Measurement(*key, "median simple regret", ours, 0.012, "Dragonfly")


def supernova(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """BOCA against GP-UCB on 192 real supernovae (Kandasamy et al., 2017)."""
    env = {"davis2007": ("SupernovaBandit-v0", {"data": "davis2007"})}
    results = compare(env, [agents.BOCA(), agents.GPUCB()], runs=runs or 20, seed=seed, jobs=jobs)
    for key, ours in _finals(results, "simple_regret", np.median):
        yield Measurement(*key, "median simple regret", ours, UNPUBLISHED, "")


def parallel_ts(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """The four synthetic experiments of parallel Thompson sampling (Kandasamy et al., 2018)."""
    names = "problem", "workers", "durations", "noise", "time_budget"
    for *values, asynchronous, synchronous in [
        ("branin", 4, "uniform", 0.2, 40, 0.002, 0.006),
        ("hartmann6", 12, "exponential", 0.2, 30, 0.10, 0.21),
        ("currin14", 35, "pareto", 1, 20, 10, 17.5),
        ("hartmann18", 25, "half-normal", 1, 30, 2.3, 4.0),
    ]:
        keywords: dict[str, Any] = dict(zip(names, values, strict=True))
        change: Any
        for label, agent, change, published in [
            ("asyTS", agents.AsyTS(), {}, asynchronous),
            ("synTS", agents.SynTS(), {"synchronous": True}, synchronous),
            ("one worker", agents.GPTS(), {"workers": 1}, UNPUBLISHED),
        ]:
            env = {keywords["problem"]: ("MultiWorkerBandit-v0", keywords | change)}
            results = compare(env, {label: agent}, runs=runs or 15, seed=seed, jobs=jobs)
            ((key, ours),) = _finals(results, "simple_regret", np.median)
            source = "" if published is UNPUBLISHED else "the paper's plots"
            yield Measurement(*key, "median simple regret", ours, published, source)


def cifar10(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """4 workers tune a CIFAR-10 network (Kandasamy et al., 2018), but one of NAS-Bench-201's."""
    for label, agent, synchronous in [
        ("AutoGP", agents.AutoGP(), False),
        ("asyTS", agents.AsyTS(), False),
        ("synTS", agents.SynTS(), True),
        ("random search", agents.RandomAgent(), False),
    ]:
        keywords = {"problem": "cifar10", "workers": 4, "synchronous": synchronous}
        env = {"NAS-Bench-201's networks, not the paper's": ("MultiWorkerBandit-v0", keywords)}
        results = compare(env, {label: agent}, runs=runs or 50, seed=seed, jobs=jobs)
        row = results.summary().iloc[0]
        measure = f"mean simple regret, 95% in [{row['mean_low']:.3f}, {row['mean_high']:.3f}]"
        yield Measurement(row["env"], label, measure, row["mean"], UNPUBLISHED, "")


def matrix_game(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """GP-MW on random matrix games, against a uniform opponent (Sessa et al., 2019)."""
    env = {"30 x 30": ("AdversarialGameBandit-v0", {"opponent": "uniform", "feedback": "full"})}
    players = [agents.Hedge(), agents.GPMW(), agents.Exp3P(), agents.GPMW("adaptive")]
    results = compare(env, players, runs=runs or 100, seed=seed, jobs=jobs)
    regrets = _finals(results, "cumulative_regret", np.mean)
    for (key, ours), published in zip(regrets, [0.13, 0.26, 0.72, UNPUBLISHED], strict=True):
        source = "" if published is UNPUBLISHED else "the authors' poster"
        yield Measurement(*key, "regret per round", ours / 200, published, source)


def routing(runs: int | None, seed: int, jobs: int | None) -> Iterator[Measurement]:
    """100 drivers learning their routes through Sioux Falls (Sessa et al., 2019)."""
    from banditarium.envs.parallel import ParallelGame
    from banditarium.experiments.running.together import play_together

    seeds = [seeding.derive(seed, "routing", run) for run in range(runs or 3)]
    game = partial(ParallelGame, "RoutingGameBandit-v0", network="sioux-falls", feedback="full")
    games = {run_seed: game(instance_seed=run_seed) for run_seed in seeds}
    for agent, published in [(agents.Hedge(), 245), (agents.GPMW(), 340), (agents.Exp3P(), 970)]:
        frames = [play_together(env, agent, run_seed) for run_seed, env in games.items()]
        ours = np.mean([frame.cumulative_regret[frame.step == 100] for frame in frames]) / 100
        measure, source = "regret per round", "the authors' poster"
        yield Measurement("Sioux Falls", repr(agent), measure, float(ours), published, source)


EXPERIMENTS: dict[str, Callable[[int | None, int, int | None], Iterator[Measurement]]] = {
    experiment.__name__.replace("_", "-"): experiment
    for experiment in (
        sutton_barto,
        gp_peers,
        boca,
        supernova,
        parallel_ts,
        cifar10,
        matrix_game,
        routing,
    )
}


def reproduce(
    name: str, *, runs: int | None = None, seed: int = 0, jobs: int | None = None
) -> "pd.DataFrame":
    """One row for each figure: case, agent, measure, ours, published, source."""
    import pandas as pd

    runs = None if runs is None else checks.integer("runs", runs)
    return pd.DataFrame(EXPERIMENTS[checks.choice("NAME", name, EXPERIMENTS)](runs, seed, jobs))


def _finals(
    results: Results, metric: str, statistic: Any
) -> Iterator[tuple[tuple[str, str], float]]:
    for key in results.blocks:
        yield key, float(statistic(results.finals(*key, metric)[1]))
