"""Gymnasium wrappers and Stable-Baselines3 adapters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from banditarium.wrappers.arm_statistics import ArmStatistics, VectorArmStatistics
from banditarium.wrappers.delayed_feedback import DelayedFeedback
from banditarium.wrappers.discrete_fidelity import DiscreteFidelity
from banditarium.wrappers.history import History
from banditarium.wrappers.natural_units import NaturalUnits

if TYPE_CHECKING:
    from banditarium.wrappers.sb3.agent import SB3Agent as SB3Agent
    from banditarium.wrappers.sb3.vec_env import SB3VecEnv as SB3VecEnv

__all__ = [
    "ArmStatistics",
    "DelayedFeedback",
    "DiscreteFidelity",
    "History",
    "NaturalUnits",
    "VectorArmStatistics",
]

# Loaded on first use and left out of __all__, since they need torch and the sb3 extra.
_SB3_MODULES = {"SB3Agent": "agent", "SB3VecEnv": "vec_env"}


def _load(name: str) -> Any:
    if name in _SB3_MODULES:
        return getattr(import_module(f"{__name__}.sb3.{_SB3_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A visible __getattr__ would hide misspelt names from type checkers.
    __getattr__ = _load
