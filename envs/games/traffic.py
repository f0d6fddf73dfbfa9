"""The routing game of Sessa et al. (2019), as in the authors' code."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import block_diag, csr_array

from banditarium import checks, spaces
from banditarium.arrays import Action, Array, Indices, read_only
from banditarium.envs.games.game import Game, View, padded
from banditarium.envs.problems.network import Network
from banditarium.kernels import Linear, Polynomial
from banditarium.tasks import Arms, Opponent, Task

MAX_LEARNERS = 10_000
DEFAULT_LEARNERS = 100
TRIPS_PER_UNIT = 100  # Loads and capacities are counted in hundreds of trips.
NOISE_SHARE = 0.001  # Of a driver's worst loss.
RANGE_PROBES = 300  # Random rounds to find a driver's range of payoffs, which only scales them.


class Driver(NamedTuple):
    """`uses[route, i]` is 1 if the route takes `links[i]`. The first route is the shortest."""

    origin: int
    destination: int
    trips: float
    links: Indices
    uses: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Traffic(Opponent):
    """The other drivers, seen as the total load on each of one driver's links.

    Attributes:
        uses: Which of those links each route takes. These are the routes' features.
        demand: The load that the driver puts on a link.
    """

    uses: Array
    demand: float
    capacities: Array

    def outcomes(self, points: Array, action: Action, move: Any) -> Array:
        """The links used, then the total load on every link as a share of its capacity."""
        loads = move + self.demand * (points - self.uses[action])
        return np.hstack([points, loads / self.capacities])


class RoutingGame(Game):
    """Learners choose routes, while all other drivers keep their shortest.

    A driver's payoff is minus its load times the time of its route.
    """

    def __init__(
        self,
        network: Network,
        learners: int | Sequence[tuple[int, int]] | None,
        routes: int,
        drivers_per_pair: int,
        noise: float | None,
        horizon: int,
        feedback: str,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(horizon, feedback)
        self.network = network
        flows = network.shortest_route_flows()
        self.drivers = _choose_drivers(network, learners, routes, drivers_per_pair, rng)
        for driver in self.drivers:
            flows[driver.links] -= driver.trips * driver.uses[0]
        self._background = flows.clip(0)
        # All learners' links in one long vector, so that a round is a few array operations.
        self._links = np.concatenate([driver.links for driver in self.drivers])
        self._trips = np.concatenate([np.full(len(d.links), d.trips) for d in self.drivers])
        self._uses: Any = block_diag([csr_array(d.uses) for d in self.drivers], format="csr")
        self._uses_by_link = self._uses.T.tocsr()
        self._route_edges = np.cumsum([0, *(len(driver.uses) for driver in self.drivers)])
        self._route_spans = [slice(*ends) for ends in pairwise(self._route_edges.tolist())]
        probes = np.array([self._payoffs(self._random_moves(rng))[0] for _ in range(RANGE_PROBES)])
        self.tasks = [
            self._drivers_task(driver, probes[:, span], noise)
            for driver, span in zip(self.drivers, self._route_spans, strict=True)
        ]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Copies share the city, in which nothing changes. A round only replaces `flows`."""
        return copy.copy(self)

    def views(self, moves: list[Action], players: Sequence[int]) -> list[View]:
        payoffs, self.flows = self._payoffs(moves)
        loads = self.flows / TRIPS_PER_UNIT
        views = []
        for player in players:
            own = payoffs[self._route_spans[player]]
            views.append(View(own.item(moves[player]), own, loads[self.drivers[player].links]))
        return views

    def incentives(self, moves: list[Action]) -> list[Array]:
        """Other drivers are selfish, not hostile."""
        payoffs = self._payoffs(moves)[0]
        return [payoffs[span] for span in self._route_spans[1:]]

    def _payoffs(self, moves: list[Action] | Indices) -> tuple[Array, Array]:
        """What every route of every learner pays if that learner alone switches, and the flows."""
        taken = np.zeros(self._route_edges[-1])
        taken[self._route_edges[:-1] + moves] = 1.0
        own = self._trips * (self._uses_by_link @ taken)
        flows = self._background + np.bincount(self._links, own, len(self._background))
        times = self.network.link_times(flows[self._links] - own + self._trips, self._links)
        return self._uses @ (times * self._trips / -TRIPS_PER_UNIT), flows

    def _random_moves(self, rng: np.random.Generator) -> Indices:
        return rng.integers(np.diff(self._route_edges))

    def _drivers_task(self, driver: Driver, probes: Array, noise: float | None) -> Task:
        n_links, uses = len(driver.links), read_only(driver.uses)
        own, total = range(n_links), range(n_links, 2 * n_links)
        traffic = Traffic(
            outcome_dim=2 * n_links,
            kernel=Linear(axes=own) * Polynomial(4, axes=total),
            uses=uses,
            demand=driver.trips / TRIPS_PER_UNIT,
            capacities=read_only(self.network.capacity[driver.links] / TRIPS_PER_UNIT),
        )
        noise = float(-NOISE_SHARE * probes.min()) if noise is None else checks.noise(noise)
        loads, payoffs = spaces.numbers(n_links, low=0), padded(probes.min(), probes.max())
        return self._task(Arms(len(uses), uses), loads, traffic, payoffs, noise)


def _choose_drivers(
    network: Network,
    learners: int | Sequence[tuple[int, int]] | None,
    routes: int,
    drivers_per_pair: int,
    rng: np.random.Generator,
) -> list[Driver]:
    routes = checks.integer("routes", routes, high=100)
    drivers_per_pair = checks.integer("drivers_per_pair", drivers_per_pair, high=MAX_LEARNERS)
    pairs, available = list(network.trips), len(network.trips) * drivers_per_pair
    if isinstance(learners, Sequence):
        chosen = [tuple(pair) if isinstance(pair, Sequence) else pair for pair in learners]
        fits = all(
            pair in network.trips and chosen.count(pair) <= drivers_per_pair for pair in chosen
        )
        if not chosen or not fits:
            wanted = (
                "(origin, destination) pairs that have trips, each at most drivers_per_pair times"
            )
            raise checks.refusal("learners", learners, wanted)
    else:
        count = min(DEFAULT_LEARNERS, available) if learners is None else learners
        count = checks.integer("learners", count, high=min(available, MAX_LEARNERS))
        chosen = [pairs[i % len(pairs)] for i in rng.choice(available, count, replace=False)]
    drivers = {}
    for origin, destination in set(chosen):
        options = network.routes(origin, destination, routes)
        links = np.unique(np.concatenate(options))
        uses = np.zeros((len(options), len(links)))
        for row, route in zip(uses, options, strict=True):
            row[links.searchsorted(route)] = 1.0
        trips = network.trips[origin, destination] / drivers_per_pair
        drivers[origin, destination] = Driver(origin, destination, trips, links, uses)
    found = [drivers[origin, destination] for origin, destination in chosen]
    # Unless the user chose, the first seat goes to a driver with as many routes as any.
    return found if isinstance(learners, Sequence) else sorted(found, key=lambda d: -len(d.uses))
