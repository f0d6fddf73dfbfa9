"""Episodes in which each round shows a context, or new features."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Dict

from banditarium import spaces
from banditarium.arrays import Array, Info, Observation
from banditarium.envs.problems.rewards import Gaussian
from banditarium.envs.problems.rounds import Rounds
from banditarium.envs.testbed import Testbed


def observation_space(rounds: Rounds) -> Dict:
    """What the coming round shows, flat, and the point that the last was played at."""
    shown, played = spaces.numbers(rounds.points * rounds.dim), spaces.numbers(rounds.dim)
    return Dict({rounds.field: shown, f"played_{rounds.field}": played})


class RoundsTestbed(Testbed):
    def __init__(
        self,
        rounds: Rounds,
        noise: float,
        horizon: int,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> None:
        super().__init__(runs)
        self._rounds, self._played_field = rounds, f"played_{rounds.field}"
        self._instances = [rounds.instance(rng) for rng in instance_rngs]
        self._sample = Gaussian(noise).sampler(noise_rng, runs)
        self._shape = (runs, -1) if runs else (-1,)
        # The last observation shows one more round than is played.
        ahead = self._rounds_ahead(rounds.points * rounds.dim + rounds.n_arms)
        self._ahead = min(ahead, horizon + 1)
        self._coming: list[tuple[Array, Array, Any]] = []
        self._advance()

    def first_observation(self) -> Observation:
        return self._observe(np.zeros((self._stride, self._rounds.dim)).reshape(self._shape))

    def pull(self, action: Any) -> tuple[Observation, Any, Info]:
        mean = self.means[action, self._offsets] if self._runs else self.means.item(action)
        info = self._score(mean, self._best - mean)
        if self._rounds.points > 1:
            played = self._shown[self._offsets, action].copy()
        else:
            played = self._shown.reshape(self._shape).copy()
        self._advance()
        return self._observe(played), self._sample(mean, action), info

    def _observe(self, played: Array) -> Observation:
        shown = self._shown.reshape(self._shape).copy()
        return {self._rounds.field: shown, self._played_field: played}

    def _advance(self) -> None:
        if not self._coming:
            shown, means = zip(*(draw(self._ahead) for draw in self._instances), strict=True)
            table = np.stack(means, axis=-1)
            best = table.max(axis=1) if self._runs else table.max(axis=(1, 2)).tolist()
            self._coming = list(zip(np.stack(shown, axis=1), table, best, strict=True))[::-1]
        self._shown, self.means, self._best = self._coming.pop()
