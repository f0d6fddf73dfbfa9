"""Keyword checks. Each returns the value in its plain type, or names the keyword and the value."""

import importlib.util
import math
import numbers
import reprlib
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from banditarium.arrays import Array
from banditarium.errors import SettingError


def refusal(name: str, value: object, wanted: str) -> SettingError:
    return SettingError(f"{name} must be {wanted}, got {reprlib.repr(value)}")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_finite(value):
        raise refusal(name, value, "a finite number")
    if float(value) < low:
        raise refusal(name, value, f"at least {low:,}")
    if float(value) > high:
        raise refusal(name, value, f"at most the limit of {high:,}")
    return float(value)


def positive(name: str, value: Any, high: float = math.inf) -> float:
    if number(name, value, high=high) <= 0:
        raise refusal(name, value, "positive")
    return float(value)


def integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """A whole number in [low, high]. A float such as 1e6 counts."""
    if not number(name, value, low, high).is_integer():
        raise refusal(name, value, "a whole number")
    return int(value)


def noise(value: Any) -> float:
    """A standard deviation, small enough that observations stay within their spaces."""
    return number("noise", value, low=0, high=1e30)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refusal(name, value, "True or False")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise refusal(name, value, f"one of {', '.join(map(repr, options))}")
    return value


def array(name: str, value: Any, *ndims: int, max_size: int = 10**8, finite: bool = True) -> Array:
    """A non-empty float64 copy with one of the given numbers of axes."""
    wanted = f"a non-empty {' or '.join(f'{ndim}-D' for ndim in ndims)} array of finite numbers"
    # Asked before any copy: a broadcast view or a range can be far larger than memory.
    size = len(value) if isinstance(value, range) else getattr(value, "size", 0)
    if size > max_size:
        raise SettingError(f"{name} has {size:,} entries, over the limit of {max_size:,}")
    try:
        result = np.array(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise refusal(name, value, wanted) from None
    if result.ndim not in ndims or result.size == 0 or (finite and not np.isfinite(result).all()):
        raise refusal(name, value, wanted)
    return result


def is_finite(value: Any) -> bool:
    """Unlike math.isfinite, this does not overflow on a huge integer."""
    return bool(abs(value) <= sys.float_info.max)


def unused(reason: str, **keywords: Any) -> None:
    """Refuse the keywords that were given, since they would have no effect."""
    for name, value in keywords.items():
        if value is not None:
            raise SettingError(f"{name}={reprlib.repr(value)} has no effect {reason}")


def extra(name: str, module: str, purpose: str) -> Any:
    """Import a module that comes with one of our extras, or name that extra."""
    if importlib.util.find_spec(module) is None:
        raise SettingError(
            f"{purpose} need the {name} extra: install Banditarium with pip install '.[{name}]'"
        )
    return importlib.import_module(module)
