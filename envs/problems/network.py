"""Road networks: link times, and the shortest routes between zones."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from banditarium.arrays import Array, Indices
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

    def link_times(self, flows: Array, links: Indices | slice = slice(None)) -> Array:
        congestion = (flows / self.capacity[links]) ** self.power[links]
        return self.free_time[links] * (1 + self.b[links] * congestion)

    def routes(self, origin: int, destination: int, count: int) -> list[list[int]]:
        """The links of the shortest routes when empty, under three times the very shortest."""
        paths = nx.shortest_simple_paths(
            self._graph, self._exit(origin), destination, weight="time"
        )
        routes = [_links(path) for path in itertools.islice(paths, count)]
        times = [self.free_time[route].sum() for route in routes]
        # On a network of a few routes, such as Braess's, the detours are the whole point.
        longest = LONGEST_DETOUR * times[0] if len(routes) == count else np.inf
        return routes[:1] + [
            r for r, time in zip(routes[1:], times[1:], strict=True) if time < longest
        ]

    def shortest_route_flows(self, trips: dict[tuple[int, int], float]) -> Array:
        """The flow on each link if all these trips take their shortest route."""
        flows = np.zeros(len(self.ends))
        for origin, pairs in itertools.groupby(sorted(trips), key=lambda pair: pair[0]):
            paths = nx.single_source_dijkstra_path(self._graph, self._exit(origin), weight="time")
            for pair in pairs:
                if pair[1] not in paths:
                    raise DataError(f"there are trips from {origin} to {pair[1]}, but no route")
                flows[_links(paths[pair[1]])] += trips[pair]
        return flows

    @cached_property
    def _graph(self) -> Any:
        """Each link is a node of its own, so that two links may join the same pair of nodes."""
        graph: Any = nx.DiGraph()
        graph.add_nodes_from(self._exit(origin) for origin, _ in self.trips)
        for link, (tail, head) in enumerate(self.ends.tolist()):
            graph.add_edge(self._exit(tail), ("link", link), time=float(self.free_time[link]))
            graph.add_edge(("link", link), head, time=0.0)
        return graph

    def _exit(self, node: int) -> Hashable:
        """A zone's exit is a separate node, which nothing leads into."""
        return node if node >= self.first_through_node else ("exit", node)


def _links(path: list[Any]) -> list[int]:
    return [link for _, link in path[1::2]]


def grid_network(side: int = 4) -> Network:
    """A made-up town of two-way streets on a square grid, busy enough that detours can pay."""
    rng = np.random.default_rng(side)
    streets = nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side), first_label=1)
    ends = np.array(sorted(streets.to_directed().edges))
    pairs = itertools.permutations(range(1, side * side + 1), 2)
    return Network(
        ends,
        capacity=rng.uniform(3_000, 9_000, len(ends)),
        free_time=rng.uniform(2, 6, len(ends)),
        b=np.full(len(ends), 0.15),
        power=np.full(len(ends), 4.0),
        trips={pair: 100.0 * int(rng.integers(1, 12)) for pair in pairs},
    )
