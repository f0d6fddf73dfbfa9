"""The commands that run and show comparisons."""

import inspect
from pathlib import Path
from typing import Annotated

import gymnasium as gym
from typer import Argument, Option

import banditarium as bt
from banditarium.envs.problems.suites import SUITES
from banditarium.registry import ENVIRONMENTS

Runs = Annotated[int, Option(help="Runs of each agent.")]
Seed = Annotated[int, Option(help="The same seed gives the same numbers.")]
Jobs = Annotated[int | None, Option(help="Runs at once. [default: one for each core]")]


def demo(
    plot: Annotated[Path, Option(help="Where to save the plot.")] = Path("demo.png"),
    runs: Runs = 40,
) -> None:
    """Compare BOCA, GP-UCB and random search on a multi-fidelity problem."""
    agents = {
        "BOCA": bt.agents.BOCA(),
        "GP-UCB": bt.agents.GPUCB(),
        "Random search": bt.agents.RandomAgent(),
    }
    results = bt.compare("MultiFidelityBandit-v0", agents, runs=runs, progress=True)
    print(results)
    results.plot().savefig(plot.expanduser(), dpi=130)
    print(f"\nSaved the plot of regret against cost to {plot}")


def list_all() -> None:
    """List the environments, the agents and the experiments to reproduce."""
    from banditarium.experiments.running.papers import EXPERIMENTS
    from banditarium.experiments.running.parsing import built_in_agents

    envs = {
        name: gym.envs.registration.load_env_creator(str(gym.spec(name).entry_point))
        for name in ENVIRONMENTS
    }
    width = max(map(len, envs)) + 2
    for heading, entries in [
        ("Environments", envs),
        ("Agents", built_in_agents()),
        ("Experiments", EXPERIMENTS),
    ]:
        print(f"{heading}:")
        for name, entry in entries.items():  # type: ignore[attr-defined]
            print(f"  {name:<{width}}{str(inspect.getdoc(entry)).splitlines()[0]}")
        print()
    print("Suites:")
    for name, problems in SUITES.items():
        print(f"  {name:<{width}}{len(problems)} problems, from {problems[0]} to {problems[-1]}.")


def run(
    env: Annotated[
        str, Argument(help="An id, such as MultiFidelityBandit-v0, or a suite: bbob or tables.")
    ],
    agent: Annotated[
        list[str], Option(help="boca, 'ucb(c=2)' or my_agent.py:MyAgent. Repeatable.")
    ],
    settings: Annotated[
        list[str] | None,
        Option("--set", help="A keyword of the env, such as budget=50. Repeatable."),
    ] = None,
    runs: Runs = 20,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[Path | None, Option(help="A results folder. The same command resumes.")] = None,
    verify: Annotated[bool, Option(help="Play a stored run again before reusing any.")] = True,
) -> None:
    """Compare agents on an environment."""
    from banditarium.experiments.running.parsing import parse_agent, parse_env, parse_settings

    env = env.lower() if env.lower() in SUITES else parse_env(env)
    keywords = parse_settings(settings or [])
    agents = [parse_agent(text) for text in agent]
    results = bt.compare(
        env, agents, env_kwargs=keywords, runs=runs, seed=seed, jobs=jobs, out=out, verify=verify
    )
    print(results)


def report(
    folder: Annotated[Path, Argument(help="A results folder.")],
    out: Annotated[Path | None, Option(help="The page. [default: FOLDER/report.html]")] = None,
) -> None:
    """Write stored results as one self-contained HTML page."""
    page = out or folder / "report.html"
    bt.load(folder).report(page)
    print(f"Wrote {page}")


def reproduce(
    name: Annotated[str, Argument(help="An experiment that `list` names.")],
    runs: Annotated[
        int | None, Option(help="Runs of each agent. [default: the experiment's]")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Run a published experiment, and print our figures beside the published ones."""
    from banditarium.experiments.reporting.numerals import numeral
    from banditarium.experiments.running.papers import reproduce as run_experiment

    print(
        run_experiment(name, runs=runs, seed=seed, jobs=jobs).to_string(
            index=False, float_format=lambda value: numeral(value, 3), na_rep=""
        )
    )
