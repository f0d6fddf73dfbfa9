"""Road networks: link times, and the shortest routes between zones."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

import numpy as np

from banditarium.arrays import Array, Indices
from banditarium.envs.problems.road_graph import RoadGraph
from banditarium.errors import DataError

LONGEST_DETOUR = 3.0  # Times the shortest route, as in the code of Sessa et al. (2019).


@dataclass(frozen=True, eq=False)
class Network:
    """Directed links, each with the time t0 * (1 + b * (flow / capacity) ^ power).

    Attributes:
        ends: Each link's first and last node, (links, 2).
        capacity: Infinite for a link that no load slows.
        trips: The demand between each origin and destination.
        first_through_node: Nodes with lower numbers are zones, which no route passes through.
    """

    ends: Indices
    capacity: Array
    free_time: Array
    b: Array
    power: Array
    trips: dict[tuple[int, int], float]
    first_through_node: int = 1

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """It never changes, and a city has some 10^5 pairs of zones to copy."""
        return self

    def link_times(self, flows: Array, links: Indices | slice = slice(None)) -> Array:
        congestion = (flows / self.capacity[links]) ** self.power[links]
        return self.free_time[links] * (1 + self.b[links] * congestion)

    def routes(self, origin: int, destination: int, count: int) -> list[list[int]]:
        """The links of the shortest routes when empty, under three times the very shortest."""
        routes = self._graph.routes(origin, destination, count)
        times = [self.free_time[route].sum() for route in routes]
        # On a network of a few routes, such as Braess's, the detours are the whole point.
        longest = LONGEST_DETOUR * times[0] if len(routes) == count else np.inf
        return routes[:1] + [
            r for r, time in zip(routes[1:], times[1:], strict=True) if time < longest
        ]

    def shortest_route_flows(self) -> Array:
        """The flow on each link if all trips take their shortest route."""
        total = np.zeros(len(self.ends))
        for origin, group in itertools.groupby(sorted(self.trips), key=itemgetter(0)):
            pairs = list(group)
            destinations, trips = [pair[1] for pair in pairs], [self.trips[pair] for pair in pairs]
            flows, stranded = self._graph.flows(origin, np.array(destinations), np.array(trips))
            if len(stranded):
                raise DataError(f"there are trips from {origin} to {stranded[0]}, but no route")
            total += flows
        return total

    @cached_property
    def _graph(self) -> RoadGraph:
        return RoadGraph(self.ends, self.free_time, self.first_through_node)


def grid_network(side: int = 4) -> Network:
    """A made-up town of two-way streets on a square grid, busy enough that detours can pay."""
    rng = np.random.default_rng(side)
    corners = np.array(list(np.ndindex(side, side)))
    ends = 1 + np.argwhere(np.abs(corners[:, None] - corners).sum(axis=2) == 1)
    pairs = itertools.permutations(range(1, side * side + 1), 2)
    return Network(
        ends,
        capacity=rng.uniform(3_000, 9_000, len(ends)),
        free_time=rng.uniform(2, 6, len(ends)),
        b=np.full(len(ends), 0.15),
        power=np.full(len(ends), 4.0),
        trips={pair: 100.0 * int(rng.integers(1, 12)) for pair in pairs},
    )
