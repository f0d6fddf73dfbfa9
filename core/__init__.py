"""Gymnasium environments for bandit problems, and agents that solve them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from banditarium.agent import Agent
from banditarium.errors import BanditariumError
from banditarium.problem import Problem
from banditarium.ranges import Choice, Range
from banditarium.registry import register_environments
from banditarium.search_agent import SearchAgent
from banditarium.tasks import Evaluation, Query, Task

if TYPE_CHECKING:
    from banditarium import agents, envs, experiments, kernels, wrappers
    from banditarium.envs.environment import Environment, Round
    from banditarium.experiments.reporting.beliefs import animate, plot_belief
    from banditarium.experiments.reporting.loading import load
    from banditarium.experiments.running.comparison import compare
    from banditarium.experiments.running.entries import suite
    from banditarium.experiments.running.optimization import optimize
    from banditarium.experiments.running.optuna_sampler import OptunaSampler as OptunaSampler
    from banditarium.experiments.running.play import play
    from banditarium.experiments.running.sweeps import sweep
    from banditarium.experiments.running.together import play_together
    from banditarium.wrappers.optuna.agent import OptunaAgent as OptunaAgent

__all__ = [
    "Agent",
    "BanditariumError",
    "Choice",
    "Environment",
    "Evaluation",
    "Problem",
    "Query",
    "Range",
    "Round",
    "SearchAgent",
    "Task",
    "agents",
    "animate",
    "compare",
    "envs",
    "experiments",
    "kernels",
    "load",
    "optimize",
    "play",
    "play_together",
    "plot_belief",
    "suite",
    "sweep",
    "wrappers",
]

# Loaded on first use, so that `import banditarium` costs little more than Gymnasium does.
_LAZY_MODULES = {"agents", "envs", "experiments", "kernels", "wrappers"}
_LAZY_NAMES = {
    # These two are left out of __all__, since they need the optuna extra.
    "OptunaAgent": "wrappers.optuna.agent",
    "OptunaSampler": "experiments.running.optuna_sampler",
    "Environment": "envs.environment",
    "Round": "envs.environment",
    "animate": "experiments.reporting.beliefs",
    "compare": "experiments.running.comparison",
    "load": "experiments.reporting.loading",
    "optimize": "experiments.running.optimization",
    "play": "experiments.running.play",
    "play_together": "experiments.running.together",
    "plot_belief": "experiments.reporting.beliefs",
    "suite": "experiments.running.entries",
    "sweep": "experiments.running.sweeps",
}


def _load(name: str) -> Any:
    if name in _LAZY_MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _LAZY_NAMES:
        return getattr(import_module(f"{__name__}.{_LAZY_NAMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A visible __getattr__ would hide misspelt names from type checkers.
    __getattr__ = _load


def __dir__() -> list[str]:
    return list(__all__)


register_environments()
