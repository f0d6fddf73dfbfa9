"""Covariance functions, shared by the environments that draw from a GP and the agents that fit one.

Combine two kernels with `*` or `+`; `axes=` restricts a kernel to some coordinates.
"""

from banditarium.kernels.base import Kernel, Product, Sum
from banditarium.kernels.dot_product import Linear, Polynomial
from banditarium.kernels.stationary import Matern32, Matern52, SquaredExponential

__all__ = [
    "Kernel",
    "Linear",
    "Matern32",
    "Matern52",
    "Polynomial",
    "Product",
    "SquaredExponential",
    "Sum",
]
