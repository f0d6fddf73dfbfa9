"""The problems that `problem=` knows by name."""

import math
from functools import partial
from typing import NamedTuple

from banditarium.envs.problems import objectives
from banditarium.problem import Problem

UNIT = (0.0, 1.0)


class Named(NamedTuple):
    problem: Problem
    noise_variance: float


def _product_cost(*powers: float) -> partial[float]:
    return partial(objectives.power_cost, 0.05, 0.95, powers)


def _repeated(block: Problem, times: int) -> Problem:
    assert block.maximum is not None
    assert block.minimum is not None
    return Problem(
        partial(objectives.block_sum, block.evaluate, len(block.bounds)),
        block.bounds.ranges * times,
        maximum=times * block.maximum,
        minimum=times * block.minimum,
    )


_BRANIN = Problem(
    objectives.branin,
    [(-5, 10), (0, 15)],
    fidelities=[UNIT] * 3,
    cost=_product_cost(3, 2, 1.5),
    maximum=-0.39788735772973816,
    minimum=-308.12909601160663,
)
_CURRIN = Problem(
    objectives.currin,
    [UNIT] * 2,
    fidelities=[UNIT],
    cost=partial(objectives.power_cost, 0.1, 1.0, (2,)),
    maximum=13.798722044728438,
    minimum=1.1804080208620997,
)
_HARTMANN3 = Problem(
    objectives.hartmann,
    [UNIT] * 3,
    fidelities=[UNIT] * 2,
    cost=_product_cost(3, 2),
    maximum=3.862779787332663,
    minimum=3.7727185141626774e-05,
)
_HARTMANN6 = Problem(
    objectives.hartmann,
    [UNIT] * 6,
    fidelities=[UNIT] * 4,
    cost=_product_cost(3, 2, 1.5, 1),
    maximum=3.322368011415515,
    minimum=2.8124505439686524e-08,
)
_BOREHOLE = Problem(
    objectives.borehole,
    [
        (0.05, 0.15),
        (100, 50_000),
        (63_070, 115_600),
        (990, 1_110),
        (63.1, 116),
        (700, 820),
        (1_120, 1_680),
        (9_855, 12_045),
    ],
    fidelities=[UNIT],
    cost=partial(objectives.power_cost, 0.1, 1.0, (1.5,)),
    maximum=309.5755876604079,
    minimum=7.819676328755232,
)
_PARK1 = Problem(objectives.park1, [UNIT] * 4, maximum=25.589254158606547, minimum=0.0)
_PARK2 = Problem(objectives.park2, [UNIT] * 4, maximum=5.9260373992871, minimum=2 / 3)
_GARDNER = Problem(
    objectives.gardner,
    [(0, 6)] * 2,
    constraints=1,
    minimize=True,
    minimum=math.asin(0.95) - 1,
    maximum=7.0,
)
_WELDED_BEAM = Problem(
    objectives.welded_beam,
    [(0.125, 2), (0.1, 10), (0.1, 10), (0.1, 2)],
    constraints=5,
    minimize=True,
    minimum=1.7248523085973646,
    maximum=67.2812,
)

NAMED = {
    "branin": Named(_BRANIN, 0.05),
    "currin": Named(_CURRIN, 0.5),
    "hartmann3": Named(_HARTMANN3, 0.01),
    "hartmann6": Named(_HARTMANN6, 0.05),
    "borehole": Named(_BOREHOLE, 5.0),
    "park1": Named(_PARK1, 0.0),
    "park2": Named(_PARK2, 0.0),
    "currin14": Named(_repeated(_CURRIN, 7), 1.0),
    "hartmann12": Named(_repeated(_HARTMANN6, 2), 1.0),
    "hartmann18": Named(_repeated(_HARTMANN6, 3), 1.0),
    "gardner": Named(_GARDNER, 0.0),
    "welded-beam": Named(_WELDED_BEAM, 0.0),
}
