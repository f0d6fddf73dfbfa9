"""Hand-written NumPy loops: the floor that the library is measured against.

The batch plays the Gaussian testbed, checks nothing, ignores ties, and keeps what a course plots:
every run's reward, regret and whether the pull was optimal.
"""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist


def many_runs(rule, runs, steps, n_arms=10):
    rng, rows = np.random.default_rng(0), np.arange(runs)
    means = rng.standard_normal((runs, n_arms))
    best = means.max(axis=1)
    counts, values = np.zeros((runs, n_arms)), np.zeros((runs, n_arms))
    rewards, gaps = np.empty((steps, runs)), np.empty((steps, runs))
    for t in range(steps):
        arms = rule(rng, values, counts, t + 1)
        mean = means[rows, arms]
        rewards[t] = reward = mean + rng.standard_normal(runs)
        gaps[t] = best - mean
        counts[rows, arms] += 1
        values[rows, arms] += (reward - values[rows, arms]) / counts[rows, arms]
    return rewards, gaps.cumsum(axis=0), gaps == 0


def epsilon_greedy(rng, values, counts, t):
    runs, n_arms = values.shape
    return np.where(rng.random(runs) < 0.1, rng.integers(n_arms, size=runs), values.argmax(axis=1))


def ucb(rng, values, counts, t):
    return (values + 2 * np.sqrt(np.log(t) / (counts + 1e-9))).argmax(axis=1)


def thompson(rng, values, counts, t):
    return (values + rng.standard_normal(values.shape) / np.sqrt(counts + 1e-9)).argmax(axis=1)


def one_ucb_run(steps, n_arms=10):
    rng = np.random.default_rng(0)
    means, counts, values = rng.standard_normal(n_arms), np.zeros(n_arms), np.zeros(n_arms)
    for t in range(1, steps + 1):
        arm = (values + 2 * np.sqrt(np.log(t) / (counts + 1e-9))).argmax()
        counts[arm] += 1
        values[arm] += (means[arm] + rng.standard_normal() - values[arm]) / counts[arm]


def gp_refits(decisions, points=100, candidates=150):
    """A GP with a fixed kernel, factorised anew and scored on candidates: no fit and no climb."""
    rng = np.random.default_rng(0)
    x, y, probes = rng.random((points, 4)), rng.random(points), rng.random((candidates, 4))
    for _ in range(decisions):
        factor = cholesky(np.exp(-cdist(x, x, "sqeuclidean")) + 0.01 * np.eye(points), lower=True)
        explained = solve_triangular(factor, np.exp(-cdist(x, probes, "sqeuclidean")), lower=True)
        mean = solve_triangular(factor, y, lower=True) @ explained
        (mean + 2 * np.sqrt(1 - (explained**2).sum(axis=0))).argmax()


def redraws(frames):
    canvas = FigureCanvasAgg(Figure((8, 4)))
    panels = canvas.figure.subplots(1, 2)
    for frame in range(frames):
        for ax in panels:
            ax.plot(frame, frame, "o")
        canvas.draw()
