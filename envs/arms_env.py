"""The base of the families on arms, which a native vector environment can play in batches."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from banditarium.arrays import Action, Array, Info, Observation, read_only
from banditarium.envs.base import BanditEnv, Step
from banditarium.envs.testbed import Testbed
from banditarium.spaces import checked_arm
from banditarium.tasks import Arms


class ArmsEnv(BanditEnv):
    """A family sets `task` and writes `testbed`.

    Attributes:
        unshuffled: The arms as given, where each reset shuffles them with their features.
    """

    scene = "arms:ArmsScene"
    unshuffled: Arms | None = None
    _checked: Callable[[Action, int], Action] = staticmethod(checked_arm)

    @abstractmethod
    def testbed(
        self,
        instance_rngs: Iterable[np.random.Generator],
        noise_rng: np.random.Generator,
        runs: int | None,
    ) -> Testbed:
        """A new episode or, with `runs`, a batch of them."""

    @property
    def means(self) -> Array:
        """The true means of the coming round. For the experimenter, not for agents."""
        return self._testbed.means[:, 0].copy()

    def recommendation_regret(self, action: Action) -> float | None:
        regret = self._testbed.shortfall(self._checked(action, self.task.n_arms))
        return None if regret is None else float(regret)

    def _begin(self, instance_rng: np.random.Generator) -> tuple[Observation, Info]:
        self._testbed = testbed = self.testbed([instance_rng], self._noise_rng, None)
        if (arms := self.unshuffled) is not None and testbed.columns is not None:
            tables = np.array([arms.features, arms.natural_features])[:, testbed.columns[:, 0]]
            features, natural = map(read_only, tables)
            self.task = replace(self.task, arms=Arms(arms.count, features, natural))
        return testbed.first_observation(), testbed.first_info()

    def _step(self, action: Action) -> Step:
        task, testbed = self.task, self._testbed
        obs, reward, info = testbed.pull(self._checked(action, task.n_arms))
        return obs, reward, testbed.round == task.horizon, False, info
