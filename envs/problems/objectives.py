"""The classic test functions, in natural units. Maximised unless they say; z = 1 is the target."""

import math
from collections.abc import Callable

import numpy as np

from banditarium.arrays import Array

HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_WIDTHS = {
    3: np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]),
    6: np.array(
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ]
    ),
}
HARTMANN_CENTRES = {
    3: np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    / 1e4,
    6: np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    / 1e4,
}


def branin(x: Array, z: Array) -> float:
    x1, x2 = x.tolist()
    b = 5.1 / (4 * math.pi**2) - 0.01 * (1 - z[0])
    c = 5 / math.pi - 0.1 * (1 - z[1])
    t = 1 / (8 * math.pi) + 0.005 * (1 - z[2])
    return -float((x2 - b * x1**2 + c * x1 - 6) ** 2 + 10 * (1 - t) * math.cos(x1) + 10)


def currin(x: Array, z: Array) -> float:
    x1, x2 = x.tolist()
    exponential = math.exp(-1 / (2 * x2)) if x2 > 0 else 0.0
    ratio = (2300 * x1**3 + 1900 * x1**2 + 2092 * x1 + 60) / (
        100 * x1**3 + 500 * x1**2 + 4 * x1 + 20
    )
    return float((1 - (1 - 0.1 * (1 - z[0])) * exponential) * ratio)


def hartmann(x: Array, z: Array) -> float:
    """In 3 or 6 dimensions. Each fidelity coordinate lowers one peak."""
    weights = HARTMANN_WEIGHTS.copy()
    weights[: len(z)] -= 0.1 * (1 - z)
    distances = np.vecdot(HARTMANN_WIDTHS[len(x)], (x - HARTMANN_CENTRES[len(x)]) ** 2)
    return float(weights @ np.exp(-distances))


def borehole(x: Array, z: Array) -> float:
    """Water flow through a borehole, blended with a cruder model of it."""
    radius, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity = x.tolist()
    log_ratio = math.log(reach / radius)
    drive = upper_flow * (upper_head - lower_head) / log_ratio
    drag = 2 * length * upper_flow / (log_ratio * radius**2 * conductivity)
    drag += upper_flow / lower_flow
    high, low = 2 * math.pi * drive / (1 + drag), 5 * drive / (1.5 + drag)
    return float(z[0] * high + (1 - z[0]) * low)


def park1(x: Array) -> float:
    x1, x2, x3, x4 = x.tolist()
    # x1 is taken inside the root, which gives the limit at x1 = 0.
    root = math.sqrt(x1**2 + (x2 + x3**2) * x4)
    return float((root - x1) / 2 + (x1 + 3 * x4) * math.exp(1 + math.sin(x3)))


def park2(x: Array) -> float:
    x1, x2, x3, x4 = x.tolist()
    return float(2 / 3 * math.exp(x1 + x2) - x4 * math.sin(x3) + x3)


def block_sum(block: Callable[[Array], float], size: int, x: Array) -> float:
    """The sum of a function over disjoint blocks of `size` coordinates."""
    return sum(map(block, x.reshape(-1, size)))


def power_cost(base: float, scale: float, powers: tuple[float, ...], z: Array) -> float:
    return base + scale * math.prod(map(math.pow, z.tolist(), powers))


def gardner(x: Array) -> tuple[float, list[float]]:
    """Simulation 2 of Gardner et al. (2014), to minimise. Two islands, 2% of it, are feasible."""
    x1, x2 = x.tolist()
    return math.sin(x1) + x2, [math.sin(x1) * math.sin(x2) + 0.95]


def welded_beam(x: Array) -> tuple[float, list[float]]:
    """The cost of a steel bar welded to a wall, to minimise (Coello, 2000). In inches and pounds.

    The limits are on the weld's shear stress, the bar's bending stress, a weld wider than the bar,
    the tip's deflection, and buckling.
    """
    weld, weld_length, height, width = x.tolist()
    load, length, young, rigidity = 6_000, 14, 30e6, 12e6
    arm = (weld + height) / 2
    radius = math.hypot(weld_length / 2, arm)
    throat = math.sqrt(2) * weld * weld_length
    direct = load / throat
    inertia = 2 * throat * (weld_length**2 / 12 + arm**2)
    twist = load * (length + weld_length / 2) * radius / inertia
    shear = math.sqrt(direct**2 + direct * twist * weld_length / radius + twist**2)
    bending = 6 * load * length / (width * height**2)
    deflection = 4 * load * length**3 / (young * height**3 * width)
    buckling = 4.013 * young * height * width**3 / (6 * length**2)
    buckling *= 1 - height / (4 * length) * math.sqrt(young / rigidity)
    cost = 1.10471 * weld**2 * weld_length + 0.04811 * height * width * (length + weld_length)
    return cost, [
        shear - 13_600,
        bending - 30_000,
        weld - width,
        deflection - 0.25,
        load - buckling,
    ]
