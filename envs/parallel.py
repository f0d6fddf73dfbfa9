"""The games as PettingZoo environments, in which every seat belongs to a learner."""

from typing import Any

import gymnasium as gym
from pettingzoo import ParallelEnv

from banditarium import checks, seeding
from banditarium.arrays import Action, Info, Observation
from banditarium.envs.base import NOT_RUNNING, instance_stream
from banditarium.envs.games.env import GameEnv
from banditarium.envs.games.match import Match, checked_move
from banditarium.errors import ActionError, EpisodeError
from banditarium.tasks import Task


class ParallelGame(ParallelEnv):  # type: ignore[misc]
    """A game's id and keywords, less `opponent`. The players are "player_0", "player_1", ...

    Each one's spaces, reward and info are as in the Gymnasium environment.
    """

    metadata = {"name": "banditarium_game_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, env_id: str = "AdversarialGameBandit-v0", **keywords: Any) -> None:
        for name in ("opponent", "render_mode"):
            if keywords.get(name) is not None:
                raise checks.refusal(name, keywords[name], "left out of a ParallelGame")
        single = gym.make(env_id, **keywords).unwrapped
        if not isinstance(single, GameEnv):
            raise checks.refusal("env_id", env_id, "the id of a game")
        self.game, self._instance_seed = single.game, single.instance_seed
        self.spec, self.data = single.spec, single.data  # By which stored results know the game.
        self._seats = {f"player_{seat}": seat for seat in range(len(self.game.tasks))}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self._seed = seeding.resolve(None)

    def task(self, agent: str) -> Task:
        """What to pass to that player's `Agent.reset`, after this environment's."""
        return self.game.tasks[self._seats[agent]]

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.task(agent).observation_space

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.task(agent).action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        self._seed = seeding.derive(self._seed, "next") if seed is None else seeding.resolve(seed)
        self.game.draw(instance_stream(self._seed, self._instance_seed))
        self.agents = list(self._seats)
        self._match = Match(self.game, range(len(self.agents)), seeding.stream(self._seed, "noise"))
        observations, infos = self._by_player(self._match.start())
        return observations, infos

    def step(self, actions: dict[str, Action]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise EpisodeError(NOT_RUNNING)
        moves = []
        for agent in self.agents:
            try:
                moves.append(checked_move(actions.get(agent), self.task(agent)))
            except ActionError as error:
                raise ActionError(f"{agent}: {error}") from None
        observations, rewards, infos = self._by_player(self._match.play(moves))
        terminated = dict.fromkeys(self.agents, self._match.is_over)
        truncated = dict.fromkeys(self.agents, False)
        if self._match.is_over:
            self.agents = []
        return observations, rewards, terminated, truncated, infos

    def _by_player(self, rows: list[Any]) -> list[dict[str, Any]]:
        return [dict(zip(self._seats, column, strict=True)) for column in zip(*rows, strict=True)]
