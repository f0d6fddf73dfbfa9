"""Objectives on which no default was tuned, each with its noise."""

import numpy as np

import banditarium as bt


def camel(x):
    a, b = x
    return -((4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2)


def styblinski_tang(x):
    return -np.sum(x**4 - 16 * x**2 + 5 * x) / 2


def michalewicz(x):
    return np.sum(np.sin(x) * np.sin(np.arange(1, len(x) + 1) * x**2 / np.pi) ** 20)


def griewank(x):
    return np.prod(np.cos(x / np.sqrt(np.arange(1, len(x) + 1)))) - 1 - x @ x / 4000


HELD_OUT = {
    "camel2": (bt.Problem(camel, [(-3, 3), (-2, 2)], maximum=1.0316284535), 0.1),
    "styblinski4": (bt.Problem(styblinski_tang, [(-5, 5)] * 4, maximum=4 * 39.1661657038), 1.0),
    "michalewicz2": (bt.Problem(michalewicz, [(0, np.pi)] * 2, maximum=1.8013034101), 0.02),
    "griewank3": (bt.Problem(griewank, [(-12, 20)] * 3, maximum=0.0), 0.02),
}
