"""RoutingGameBandit-v0"""

import os
from collections.abc import Sequence

from banditarium import checks, seeding
from banditarium.agent import Agent
from banditarium.envs.base import instance_stream
from banditarium.envs.games.env import GameEnv
from banditarium.envs.games.traffic import RoutingGame
from banditarium.envs.problems import datasets, tntp
from banditarium.envs.problems.network import Network, grid_network


class RoutingGameBandit(GameEnv):
    """Choose a route each day on a congested network, while other drivers choose theirs.

    Action: one of the driver's shortest routes, in `Discrete(K)`.
    Observation: `opponent`, the total load on each link of those routes; with full feedback also
    `payoffs`, one for each route.
    Reward: minus the driver's load times the route's time, plus noise.
    Info: `true_value`, and `cumulative_regret` against the best fixed route in hindsight.

    Args:
        network: "grid", a made-up town that works offline; "sioux-falls", downloaded once; or the
            path of a TNTP file of links.
        trips: The path of its TNTP file of trips; by default `X_trips.tntp` beside `X_net.tntp`.
        learners: How many drivers choose, the agent included: 100, or all if there are fewer.
            Or their (origin, destination) pairs, the agent's first. The rest keep their shortest.
        opponent: How the other learners choose: "adaptive" (their best route so far) by default,
            "uniform", or an `Agent`, of which each gets a copy.
        routes: The most routes that a driver considers.
        drivers_per_pair: Splits the trips between each origin and destination.
        noise: A standard deviation; by default 0.1% of the driver's worst loss.
        instance_seed: Chooses the learners. The spaces depend on them, so a reset keeps them.
    """

    scene = "games:RoutingScene"
    is_slow_to_make = True
    game: RoutingGame

    def __init__(
        self,
        network: str | os.PathLike[str] = "grid",
        *,
        trips: str | os.PathLike[str] | None = None,
        learners: int | Sequence[tuple[int, int]] | None = None,
        opponent: str | Agent | None = None,
        routes: int = 5,
        drivers_per_pair: int = 1,
        noise: float | None = None,
        horizon: int = 100,
        feedback: str = "bandit",
        instance_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        rng = instance_stream(seeding.resolve(instance_seed or 0, "instance_seed"), None)
        roads = _load(network, trips)
        self.data = roads
        game = RoutingGame(roads, learners, routes, drivers_per_pair, noise, horizon, feedback, rng)
        if len(game.tasks) == 1:
            checks.unused("when the agent is the only learner", opponent=opponent)
        opponent = "adaptive" if opponent is None else opponent
        super().__init__(game, opponent, instance_seed, render_mode)


def _load(network: str | os.PathLike[str], trips: str | os.PathLike[str] | None) -> Network:
    if not isinstance(network, str | os.PathLike):
        raise checks.refusal("network", network, "'grid', 'sioux-falls' or the path of a TNTP file")
    if network == "grid":
        if trips is not None:
            raise checks.refusal("trips", trips, "None on the grid network")
        return grid_network()
    if network == "sioux-falls":
        network = datasets.locate("SiouxFalls_net.tntp")
        trips = trips or datasets.locate("SiouxFalls_trips.tntp")
    return tntp.read_network(network, trips)
