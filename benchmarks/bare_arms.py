"""Bare NumPy loops for the other batched rules, on the terms of `bare.py`.

A K-armed rule here is for `bare.many_runs`. Each plays its environment's default problem.
"""

import numpy as np


def moss(rng, values, counts, t, horizon=1_000):
    n = counts + 1e-9
    bonus = np.sqrt(np.maximum(np.log(horizon / (values.shape[1] * n)), 0) / n)
    return (values + 2 * bonus).argmax(axis=1)


class GLR:
    """With the paper's short cut: a test at every fifth reward, with a split at every fifth."""

    def __init__(self, runs, steps, n_arms=10):
        self.sums, self.began = np.zeros((runs, n_arms, steps // 5 + 1)), np.zeros((runs, 1))
        self.cycle, self.delta = int(n_arms / np.sqrt(np.log(steps) / steps)), steps**-0.5
        self.rows, self.arms = np.arange(runs), None

    def __call__(self, rng, values, counts, t):
        if self.arms is not None and len(due := self.rows[counts[self.rows, self.arms] % 5 == 0]):
            arms = self.arms[due]
            n, mean = counts[due, arms][:, None], values[due, arms][:, None]
            self.sums[due, arms, n[:, 0].astype(int) // 5] = (n * mean)[:, 0]
            s = np.arange(5, n.max() + 1, 5)
            gaps = self.sums[due, arms, 1 : len(s) + 1] - s * mean
            evidence = (s < n) * gaps**2 * n / (2 * s * np.maximum(n - s, 1))
            changed = due[evidence.max(axis=1) > np.log(3 * n[:, 0] ** 1.5 / self.delta)]
            values[changed], counts[changed], self.began[changed] = 0, 0, t - 1
        bounds = values + np.sqrt(2 * np.log(t + 1e-3 - self.began) / (counts + 1e-9))
        turn = -t % self.cycle
        self.arms = self.rows * 0 + turn if turn < values.shape[1] else bounds.argmax(axis=1)
        return self.arms


class Stopping:
    def __init__(self, runs, is_top_two):
        self.rows, self.answers, self.is_top_two = np.arange(runs), np.full(runs, -1), is_top_two

    def evidence(self, values, counts, leaders):
        n, mean = counts[self.rows, leaders][:, None], values[self.rows, leaders][:, None]
        evidence = n * counts / (n + counts) * np.maximum(mean - values, 0) ** 2 / 2
        evidence[self.rows, leaders] = np.inf
        return evidence

    def __call__(self, rng, values, counts, t):
        arms = self.rows * 0 + t % values.shape[1]
        if t <= values.shape[1]:
            return arms
        best = values.argmax(axis=1)
        is_sure = self.evidence(values, counts, best).min(axis=1) > np.log((1 + np.log(t)) / 0.05)
        self.answers = np.where(is_sure & (self.answers < 0), best, self.answers)
        if self.is_top_two:
            leaders = (values + rng.standard_normal(values.shape) / np.sqrt(counts)).argmax(axis=1)
            challengers = self.evidence(values, counts, leaders).argmin(axis=1)
            arms = np.where(rng.random(len(arms)) < 0.5, leaders, challengers)
        return np.where(self.answers < 0, arms, self.answers)


def bounded_thompson(runs, steps, n_arms=10):
    """On arms that are uniform from 0 to 1, 2, ..., n_arms."""
    rng, rows, levels = np.random.default_rng(0), np.arange(runs), np.linspace(0, 1, 11)
    weights = np.zeros((runs, n_arms, 11))
    weights[..., [0, -1]] = 1
    rewards, gaps = np.empty((steps, runs)), np.empty((steps, runs))
    for t in range(steps):
        gammas = rng.standard_gamma(weights)
        arms = (gammas @ levels / gammas.sum(axis=2)).argmax(axis=1)
        rewards[t], gaps[t] = (arms + 1) * rng.random(runs), (n_arms - 1 - arms) / 2
        weights[rows, arms, (10 * rewards[t] / n_arms + rng.random(runs)).astype(int)] += 1
    return rewards, gaps.cumsum(axis=0), gaps == 0


def _unit_vectors(rng, *shape):
    vectors = rng.standard_normal(shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _sherman_morrison(inverse, theta, x, reward):
    direction = (inverse @ x[..., None])[..., 0]
    gain = direction / (1 + np.vecdot(x, direction))[:, None]
    error = reward - np.vecdot(theta, x)
    return inverse - gain[..., None] * direction[:, None], theta + gain * error[:, None]


def contextual(is_thompson, runs, steps, n_arms=5, dim=5):
    rng, rows = np.random.default_rng(0), np.arange(runs)
    truth, x = rng.standard_normal((runs, n_arms, dim)), np.ones((runs, dim + 1))
    inverses = np.tile(2 * np.eye(dim + 1), (runs, n_arms, 1, 1))
    thetas = np.zeros((runs, n_arms, dim + 1))
    rewards, gaps = np.empty((steps, runs)), np.empty((steps, runs))
    for t in range(steps):
        x[:, :dim] = rng.normal(0, dim**-0.5, (runs, dim))
        means = np.vecdot(truth, x[:, None, :dim])
        widths = np.sqrt(np.vecdot((inverses @ x[:, None, :, None])[..., 0], x[:, None]))
        widths *= rng.normal(0, 0.5, widths.shape) if is_thompson else 1
        arms = (np.vecdot(thetas, x[:, None]) + widths).argmax(axis=1)
        rewards[t] = means[rows, arms] + 0.5 * rng.standard_normal(runs)
        gaps[t] = means.max(axis=1) - means[rows, arms]
        cell = rows, arms
        inverses[cell], thetas[cell] = _sherman_morrison(
            inverses[cell], thetas[cell], x, rewards[t]
        )
    return rewards, gaps.cumsum(axis=0), gaps == 0


def linear(is_thompson, changing, runs, steps, n_arms=50, dim=5):
    rng, rows = np.random.default_rng(0), np.arange(runs)
    truth, x = (
        rng.standard_normal((runs, dim, 1)),
        np.ones((runs if changing else 1, n_arms, dim + 1)),
    )
    inverse, theta = np.tile(2 * np.eye(dim + 1), (runs, 1, 1)), np.zeros((runs, dim + 1))
    rewards, gaps = np.empty((steps, runs)), np.empty((steps, runs))
    for t in range(steps):
        if changing or not t:
            x[..., :dim] = _unit_vectors(rng, len(x), n_arms, dim)
            means = (x[..., :dim] @ truth)[..., 0]
            best = means.max(axis=1)
        if is_thompson:
            noise = np.linalg.cholesky(inverse) @ rng.normal(0, 0.5, (runs, dim + 1, 1))
            scores = (x @ (theta[..., None] + noise))[..., 0]
        else:
            scores = (x @ theta[..., None])[..., 0] + np.sqrt(np.vecdot(x @ inverse, x))
        arms = scores.argmax(axis=1)
        rewards[t] = means[rows, arms] + 0.5 * rng.standard_normal(runs)
        gaps[t] = best - means[rows, arms]
        inverse, theta = _sherman_morrison(inverse, theta, x[rows * changing, arms], rewards[t])
    return rewards, gaps.cumsum(axis=0), gaps == 0


def duels(is_thompson, runs, steps, n_arms=5):
    rng, rows, own = np.random.default_rng(0), np.arange(runs), np.arange(n_arms)
    strengths = rng.standard_normal((runs, n_arms))
    chances = 1 / (1 + np.exp(strengths[:, None] - strengths[..., None]))
    regrets, wins = chances[rows, strengths.argmax(axis=1)] - 0.5, np.zeros_like(chances)
    i, j = np.triu_indices(n_arms, 1)
    rewards, gaps = np.empty((steps, runs)), np.empty((steps, runs))
    for t in range(steps):
        n = wins + wins.mT + 1e-9
        upper = wins / n + np.sqrt(0.51 * np.log(t + 2) / n)
        upper[:, own, own] = 0.5
        lots = rng.random((runs, n_arms))
        if is_thompson:
            beats = np.zeros(wins.shape, bool)
            beats[:, i, j] = rng.beta(1 + wins[:, i, j], 1 + wins[:, j, i]) > 0.5
            beats[:, j, i] = ~beats[:, i, j]
            first = (n_arms * (upper > 0.5).sum(axis=2) + beats.sum(axis=2) + lots).argmax(axis=1)
            sample = rng.beta(1 + wins[rows, :, first], 1 + wins[rows, first])
            sample[rows, first] = 0.5
            second = (sample * (upper[rows, first] >= 0.5)).argmax(axis=1)
        else:
            first = ((upper >= 0.5).all(axis=2) + lots).argmax(axis=1)
            second = upper[rows, :, first].argmax(axis=1)
        rewards[t] = rng.random(runs) < chances[rows, first, second]
        gaps[t] = (regrets[rows, first] + regrets[rows, second]) / 2
        wins[rows, first, second] += rewards[t]
        wins[rows, second, first] += 1 - rewards[t]
    return rewards, gaps.cumsum(axis=0), gaps == 0
