"""The one loop between an environment and whoever plays it."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from banditarium import seeding
from banditarium.arrays import Action, Observation
from banditarium.errors import ActionError


class Player(Protocol):
    """An agent, or several that move at once."""

    def act(self, obs: Observation) -> Action: ...

    def update(self, action: Action, reward: Any, next_obs: Observation) -> None: ...


def steps(
    env: Any,
    player: Player,
    obs: Observation,
    is_over: Callable[[Any], Any] = bool,
    blame: Callable[[BaseException, int], None] | None = None,
) -> Iterator[tuple[int, Action, Any, Any, Any]]:
    """Play from `obs` to the end. Yields the step's number, action, reward, info and `done`.

    A step is yielded before the player learns from it, so that it is kept if learning fails.

    Args:
        blame: Gets an error that is the player's fault, and the step. It may raise another.
    """
    act, update, env_step = player.act, player.update, env.step
    step, done, is_players_turn = 0, False, True
    try:
        while not done:
            step += 1
            action = act(obs)
            is_players_turn = False
            obs, reward, terminated, truncated, info = env_step(action)
            is_players_turn = True
            done = is_over(terminated | truncated)
            yield step, action, reward, info, done
            update(action, reward, obs)
    except (Exception, SystemExit) as error:
        if blame is not None and (is_players_turn or isinstance(error, ActionError)):
            blame(error, step)
        raise


def env_seed(seed: int, run: int) -> int:
    """The seed with which `compare(..., seed=seed)` resets the environment for a run."""
    return seeding.derive(seed, "env", run)
