"""The handouts' rules, to the letter. The built-in agents refine them, and so play otherwise.

`act` returns None where right solutions may differ: where rounding could decide, or the handout
allows two readings. So these serve only as the references of parts that mark the method.
"""

import math

import numpy as np

from banditarium import agents, kernels
from banditarium.agent import Agent
from banditarium.arrays import Action, Array, Observation

MARGIN = 1e-4  # Over what rounding and a small jitter do to a score.


def clear_winner(scores: Array) -> int | None:
    (best,) = np.nonzero(scores > scores.max() - MARGIN)
    return int(best[0]) if len(best) == 1 else None


class _Counting(Agent):
    def setup(self) -> None:
        self.pulls, self.wins = np.zeros((2, self.task.n_arms))

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self.pulls[action] += 1
        self.wins[action] += reward


class EpsilonGreedy(_Counting):
    def act(self, obs: Observation) -> Action:
        means = self.wins / np.maximum(self.pulls, 1)
        (best,) = np.nonzero(means == means.max())
        if len(best) > 1 and means.max() > 0:  # Only at 0 is a tie exact, however it is computed.
            return None
        if self.rng.random() < 0.1:
            return int(self.rng.random() * len(means))
        return int(best[int(self.rng.random() * len(best))])


class UCB(_Counting):
    def act(self, obs: Observation) -> Action:
        if not self.pulls.all():
            return None
        before, now = (
            clear_winner(self.wins / self.pulls + 0.5 * np.sqrt(math.log(t) / self.pulls))
            for t in (self.pulls.sum(), self.pulls.sum() + 1)
        )
        return now if now == before else None


class _Regressing(Agent):
    """Keeps what was seen, and conditions on it all at once."""

    def setup(self) -> None:
        assert self.task.prior is not None
        assert self.task.features is not None
        self._prior = self.task.prior.kernel(self.task.features, self.task.features)
        self._variance = self.task.prior.noise**2
        self.arms: list[int] = []
        self.rewards: list[float] = []

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self.arms.append(action)
        self.rewards.append(reward)

    def belief(self) -> tuple[Array, Array]:
        cross = self._prior[self.arms]
        gram = cross[:, self.arms] + self._variance * np.eye(len(self.arms))
        gains = np.linalg.solve(gram, cross).T
        return gains @ self.rewards, self._prior - gains @ cross


class GPUCB(_Regressing):
    def act(self, obs: Observation) -> Action:
        mean, covariance = self.belief()
        beta = math.log(2 * (len(self.arms) + 1) + 1)
        return clear_winner(mean + np.sqrt(beta * covariance.diagonal()))


class GPTS(_Regressing):
    def act(self, obs: Observation) -> Action:
        mean, covariance = self.belief()
        root = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(mean)))
        return int(np.argmax(mean + root @ self.rng.standard_normal(len(mean))))


class MultiFidelity(Agent):
    def setup(self) -> None:
        task = self.task
        assert task.prior is not None
        assert task.fidelity_kernel is not None
        kernel = task.prior.kernel * task.fidelity_kernel
        self._model = agents.GaussianProcess(kernel, noise=task.prior.noise).clear(2)
        self._targets = np.c_[np.linspace(-1, 1, 101), np.ones(101)]
        self._levels = np.linspace(-1, 0.75, 8)
        self._costs = np.array([task.cost([z]) for z in self._levels]) / task.cost()
        closeness = kernel(np.c_[np.zeros(8), self._levels], np.array([[0.0, 1.0]]))[:, 0]
        self._bars = np.sqrt(1 - closeness**2) * self._costs ** (1 / 4)

    def act(self, obs: Observation) -> Action:
        spare = self.task.target_queries_left(obs) - 2 - self._costs
        mean, std = self._model.predict(self._targets)
        if (best := clear_winner(mean + 2 * std * (spare >= 0).any())) is None:
            return None
        x = self._targets[best, 0]
        doubt = self._model.predict(np.c_[np.full(8, x), self._levels])[1] - self._bars
        if np.abs([spare, doubt]).min() < MARGIN:
            return None
        useful = self._levels[(spare > 0) & (doubt > 0)]
        return self.task.action([x], useful[:1] if len(useful) else None)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            self._model.add(np.append(result.point, result.fidelity), result.value)


class ParallelTS(Agent):
    """On a line, where a draw on a grid is as good as a whole function."""

    GRID = np.linspace(-1, 1, 41)[:, None]
    KERNEL = kernels.SquaredExponential(0.6, variance=4)

    def setup(self) -> None:
        self._points, self._values = np.empty((0, 1)), np.empty(0)

    def act(self, obs: Observation) -> Action:
        grid = self.GRID + self.rng.uniform(
            -0.025, 0.025
        )  # So that no edge of a region is favoured.
        inputs, seen = np.vstack([grid.clip(-1, 1), self._points]), len(self._values)
        joint, size = self.KERNEL(inputs, inputs), len(grid)
        gains = np.linalg.solve(joint[size:, size:] + 0.15**2 * np.eye(seen), joint[size:, :size]).T
        covariance = joint[:size, :size] - gains @ joint[size:, :size] + 1e-9 * np.eye(size)
        draw = gains @ self._values + np.linalg.cholesky(covariance) @ self.rng.normal(size=size)
        return self.task.action(inputs[draw.argmax()])

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            self._points = np.vstack([self._points, result.point])
            self._values = np.append(self._values, result.value)


class GPMW(Agent):
    def setup(self) -> None:
        task = self.task
        assert task.prior is not None
        self._model = agents.GaussianProcess(task.prior.kernel, noise=task.prior.noise).clear(2)
        self._eta = math.sqrt(8 * math.log(task.n_arms) / (task.horizon or 1))
        self._totals, self._is_open = np.zeros(task.n_arms), False

    def act(self, obs: Observation) -> Action:
        noise = self.rng.gumbel(size=len(self._totals))
        return None if self._is_open else int(np.argmax(self._eta * self._totals + noise))

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        assert self.task.features is not None
        assert self.task.reward_range is not None
        pairs = self.task.outcomes(self.task.features, action, next_obs)
        (mean, std), (low, high) = self._model.predict(pairs), self.task.reward_range
        credits = (mean + 2 * std - low) / (high - low)
        self._is_open |= bool(credits.min() < 0)  # Some would raise it to 0.
        self._totals += np.minimum(credits, 1)
        self._model.add(pairs[action], reward)


class LinUCB(Agent):
    def setup(self) -> None:
        self._inverse, self._theta = np.eye(self.task.dim) / 0.25, np.zeros(self.task.dim)

    def act(self, obs: Observation) -> Action:
        task = self.task
        arms = obs["features"].reshape(-1, task.dim) if task.features is None else task.features
        widths = np.sqrt(np.vecdot(arms @ self._inverse, arms))
        return clear_winner(arms @ self._theta + 0.75 * widths)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            direction = self._inverse @ result.point
            gain = direction / (1 + result.point @ direction)
            self._theta += gain * (result.value - self._theta @ result.point)
            self._inverse -= np.outer(gain, direction)


class SafeOpt(Agent):
    GRID = np.linspace(-1, 1, 101)[:, None]

    def setup(self) -> None:
        prior, constraints = self.task.prior, self.task.feedback.constraints
        assert prior is not None
        assert constraints is not None
        assert constraints.prior is not None
        assert constraints.safe_point is not None
        self._f = agents.GaussianProcess(prior.kernel, noise=prior.noise).clear(1)
        self._g = agents.GaussianProcess(constraints.prior.kernel, noise=0.01).clear(1)
        self._start = np.abs(self.GRID - constraints.safe_point).argmin()

    def act(self, obs: Observation) -> Action:
        (mean, std), (limit, doubt) = self._f.predict(self.GRID), self._g.predict(self.GRID)
        slack = -(limit + 3 * doubt)
        slack[self._start] = 1
        is_safe = slack > 0
        hope = mean + 3 * std - (mean - 3 * std)[is_safe].max()
        padded = np.pad(is_safe, 1, constant_values=True)
        is_choice = is_safe & ((hope > 0) | ~padded[:-2] | ~padded[2:])
        best = clear_winner(np.where(is_choice, std, -1))
        if best is None or np.abs([slack, hope]).min() < MARGIN:
            return None
        return self.task.action(self.GRID[best])

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        for result in self.task.evaluations(action, reward, next_obs):
            self._f.add(result.point, result.value)
            self._g.add(result.point, result.constraints[0])


class StaySafe(Agent):
    """Never leaves the safe point: no violations, and no progress. It can play any part."""

    def act(self, obs: Observation) -> Action:
        assert self.task.safe_point is not None
        return self.task.action(self.task.safe_point)


RULES: dict[str, type[Agent]] = {
    rule.__name__: rule
    for rule in (
        EpsilonGreedy,
        UCB,
        GPUCB,
        GPTS,
        MultiFidelity,
        ParallelTS,
        GPMW,
        LinUCB,
        SafeOpt,
        StaySafe,
    )
}
