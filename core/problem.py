"""An objective to maximise, with its bounds and, if it has them, its fidelities."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from banditarium import checks
from banditarium.arrays import Array
from banditarium.errors import ObjectiveError, SettingError
from banditarium.ranges import Coordinates, Range

LARGEST_VALUE = float(np.finfo(np.float32).max)


class Problem:
    """A function to maximise. It gets 1-D float64 arrays in natural units, within bounds.

    Args:
        function: `f(x)`, or `g(x, z)` with `fidelities`. NaN or infinity is a failed evaluation.
        bounds: One `(low, high)` pair or `Range` for each coordinate of x.
        fidelities: The same for z. The target fidelity is the top of every range.
        cost: The price of a query at z: positive, and highest at the target.
        maximum: The highest value at the target fidelity. Regret is reported only with it.
        minimum: The lowest value at the target fidelity. A failed evaluation counts as this.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Iterable[Range | Sequence[float]],
        *,
        fidelities: Iterable[Range | Sequence[float]] = (),
        cost: Callable[[Array], Any] | None = None,
        maximum: float | None = None,
        minimum: float | None = None,
    ) -> None:
        if not callable(function):
            raise checks.refusal("function", function, "callable")
        self.function = function
        self.bounds = Coordinates("bounds", bounds)
        self.fidelities = Coordinates("fidelities", fidelities)
        self.cost = cost
        self.maximum = None if maximum is None else checks.number("maximum", maximum)
        self.minimum = None if minimum is None else checks.number("minimum", minimum)
        if not self.bounds:
            raise checks.refusal("bounds", bounds, "at least one (low, high) pair or Range")
        if self.fidelities and not callable(cost):
            raise checks.refusal("cost", cost, "a function of z when there are fidelities")
        if cost is not None and not self.fidelities:
            raise SettingError("cost needs fidelities, the ranges of the z that it prices")
        if self.maximum is not None and self.minimum is not None and self.minimum > self.maximum:
            raise checks.refusal("minimum", minimum, f"at most the maximum, {maximum}")

    def evaluate(self, x: Array, z: Array | None = None) -> float:
        """The value at x, at the target fidelity unless z is given. NaN if the evaluation fails."""
        arguments = [np.array(x, dtype=np.float64)]  # Copies: the function may change them.
        if self.fidelities:
            arguments.append(np.array(self.fidelities.high if z is None else z, dtype=np.float64))
        value = as_number("the objective", self.function(*arguments))
        # Observations are bounded by the float32 maximum, so anything past it has overflowed.
        return value if abs(value) <= LARGEST_VALUE else np.nan

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"Problem({name}, dim={len(self.bounds)})"


def as_number(source: str, result: Any) -> float:
    """The one number in what a user's function returned."""
    if isinstance(result, float):
        return float(result)
    array = np.asarray(result)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise ObjectiveError(f"{source} must return one real number, got {result!r}")
    return float(array.item())
