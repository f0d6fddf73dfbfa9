"""An objective, with its search space and, if it has them, its fidelities."""

import inspect
import math
import reprlib
import sys
from collections.abc import Callable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from banditarium import checks
from banditarium.arrays import LARGEST_VALUE, Array, read_only
from banditarium.errors import ObjectiveError, SettingError
from banditarium.search_space import Bounds, Natural, SearchSpace

RESULT_COLUMNS = {"value", "failed", "started_at", "ended_at"}
MAX_CONSTRAINTS = 1_000

Measured: TypeAlias = tuple[float, tuple[float, ...]]
"""A value and its constraints."""


class Problem:
    """A function to maximise, or to minimise. NaN or infinity is a failed evaluation.

    Args:
        function: With dicts of parameters it gets keywords. With lists it gets 1-D float64 arrays,
            as `f(x)` or, with `fidelities`, as `g(x, z)`.
        bounds: A `Range`, a `Choice` or a `(low, high)` pair for each parameter.
        fidelities: The same for the fidelities. The target is the top of every range.
        cost: The price of a query, from its fidelities: positive, and highest at the target.
        minimize: Seek the lowest value. Rewards and agents then see the value negated.
        maximum, minimum: The function's extremes at the target fidelity. The one that is sought
            turns on regret, and a failed evaluation counts as the other. With constraints, the one
            that is sought is among the feasible points.
        constraints: How many there are. The function then returns `(value, [c0, c1, ...])`, and a
            point is feasible where all are at most 0.
        safe_point: A point known to be feasible, as the function would get it.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Bounds,
        *,
        fidelities: Bounds = (),
        cost: Callable[..., Any] | None = None,
        minimize: bool = False,
        maximum: float | None = None,
        minimum: float | None = None,
        constraints: int = 0,
        safe_point: Natural = None,
    ) -> None:
        if not callable(function):
            raise checks.refusal("function", function, "callable")
        self.function = function
        self.bounds = SearchSpace("bounds", bounds)
        self.fidelities = SearchSpace("fidelities", fidelities, "z")
        self.cost = cost
        self.minimize = checks.flag("minimize", minimize)
        self.maximum, self.minimum = _extreme("maximum", maximum), _extreme("minimum", minimum)
        self.constraints = checks.integer("constraints", constraints, 0, MAX_CONSTRAINTS)
        self.safe_point = None if safe_point is None else self._checked_safe_point(safe_point)
        if not self.bounds:
            raise checks.refusal("bounds", bounds, "at least one (low, high) pair or Range")
        if self.maximum is not None and self.minimum is not None and self.minimum > self.maximum:
            raise checks.refusal("minimum", minimum, f"at most the maximum, {maximum}")
        if self.fidelities:
            self._check_fidelities()
        elif cost is not None:
            raise SettingError("cost needs fidelities, the ranges of the z that it prices")
        if self.bounds.names:
            self._check_names([*self.bounds.names, *(self.fidelities.names or ())])

    def evaluate(self, x: Any, z: Any = None) -> float:
        """The function's value, at the target fidelity unless z is given. NaN if it fails.

        x and z are dicts, or else arrays of the search space's numbers.
        """
        return self.measure(x, z)[0]

    def measure(self, x: Any, z: Any = None) -> Measured:
        """The same, and the constraints."""
        arguments = [_argument(self.bounds, x)]
        if self.fidelities:
            arguments.append(_argument(self.fidelities, self.fidelities.high if z is None else z))
        if self.bounds.names:
            result = self.function(**{k: v for part in arguments for k, v in part.items()})
        else:
            result = self.function(*arguments)
        if self.constraints:
            return as_measured(result, self.constraints)
        value = as_number("the objective", result)
        return value if math.isfinite(value) else math.nan, ()

    @property
    def constraint_labels(self) -> list[str]:
        """The constraints' columns in `run.evaluations`."""
        return [f"constraint{index}" for index in range(self.constraints)]

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        space = ", ".join(self.bounds.names) if self.bounds.names else f"dim={len(self.bounds)}"
        limits = f", constraints={self.constraints}" if self.constraints else ""
        return f"Problem({name}, {space}{', minimize=True' * self.minimize}{limits})"

    def _checked_safe_point(self, point: Natural) -> Array:
        if not self.constraints:
            checks.unused("without constraints", safe_point=point)
        try:
            return read_only(self.bounds.numbers(point))
        except SettingError as error:
            raise SettingError(f"in safe_point, {error}") from None

    def _check_fidelities(self) -> None:
        fidelities = self.fidelities
        if not callable(self.cost):
            raise checks.refusal("cost", self.cost, "a function of z when there are fidelities")
        if (fidelities.names is None) != (self.bounds.names is None):
            raise SettingError("bounds and fidelities must both be dicts, or both be lists")
        for axis in fidelities.categories:
            raise SettingError(
                f"the fidelity {fidelities.labels[axis]} must be a Choice with ordered=True, whose "
                "last value is the target"
            )
        if fidelities.names:
            _check_takes("cost", self.cost, list(fidelities.names))

    def _check_names(self, names: list[str]) -> None:
        taken = RESULT_COLUMNS | ({"cost"} if self.fidelities else set())
        taken |= {"feasible", *self.constraint_labels} if self.constraints else set()
        for name in names:
            if name in taken:
                raise SettingError(f"rename the parameter {name!r}: results have such a column")
            if names.count(name) > 1:
                raise SettingError(f"{name!r} is both in bounds and in fidelities")
        _check_takes("function", self.function, names)


def as_number(source: str, result: Any) -> float:
    """The one number in what a user's function returned."""
    if isinstance(result, float):
        return float(result)
    number = as_python(result)
    while isinstance(number, list | tuple) and len(number) == 1:
        number = as_python(number[0])
    if not isinstance(number, Real):
        kind = type(result).__name__
        raise ObjectiveError(
            f"{source} must return one real number, got the {kind} {reprlib.repr(result)}"
        )
    return float(number) if checks.is_finite(number) else math.nan


def as_measured(result: Any, count: int) -> Measured:
    """A user's `(value, constraints)`. It fails as a whole, and a bare NaN will do for that."""
    pair = as_python(result)
    if isinstance(pair, Real) and not checks.is_finite(pair):
        return math.nan, (math.nan,) * count
    is_pair = isinstance(pair, list | tuple) and len(pair) == 2
    entries = as_python(pair[1]) if is_pair else []
    entries = entries if isinstance(entries, list | tuple) else [entries]
    if len(entries) != count:
        raise ObjectiveError(
            f"with constraints={count}, the objective must return (value, a list of {count}), got "
            f"{reprlib.repr(result)}"
        )
    if any(isinstance(as_python(entry), bool) for entry in entries):  # True could mean either.
        raise ObjectiveError(
            "a constraint must be a number that is at most 0 where it is met, such as size - "
            f"limit, got {reprlib.repr(pair[1])}"
        )
    value = as_number("the objective", pair[0])
    numbers = [as_number("each constraint", entry) for entry in entries]
    has_worked = all(map(math.isfinite, [value, *numbers]))
    constraints = (min(max(number, -LARGEST_VALUE), LARGEST_VALUE) for number in numbers)
    return value if has_worked else math.nan, tuple(constraints)


def as_python(result: Any) -> Any:
    """Arrays and tensors as numbers and lists, with NaN for what is masked or missing."""
    if isinstance(result, Decimal):
        return math.nan if result.is_nan() else float(result)
    if (pandas := sys.modules.get("pandas")) and result is pandas.NA:
        return math.nan
    if isinstance(result, np.ndarray) and np.ma.is_masked(result):
        return np.ma.filled(result.astype(float), math.nan).tolist()
    return result.tolist() if hasattr(result, "tolist") else result


def _argument(space: SearchSpace, point: Any) -> Any:
    if not isinstance(point, np.ndarray):
        point = space.numbers(point) if isinstance(point, Mapping) else np.array(point, float)
    return space.natural(point)


def _extreme(name: str, value: float | None) -> float | None:
    return None if value is None else checks.number(name, value, -LARGEST_VALUE, LARGEST_VALUE)


def _check_takes(keyword: str, function: Callable[..., Any], names: list[str]) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some compiled functions show none.
        return
    try:
        signature.bind_partial(**dict.fromkeys(names))  # Names a stray one before a missing one.
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        raise SettingError(f"{keyword} must take the keywords {names}, but: {error}") from None
