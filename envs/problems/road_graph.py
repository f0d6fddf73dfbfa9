"""Shortest routes over directed links."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, yen

from banditarium.arrays import Array, Indices

# Each link takes a little longer, by its own share of this much of the mean time. No two routes
# then tie, so the result does not depend on the order in which SciPy's release searches.
TIE_BREAK = 1e-9
FIRST_DETOURS = 4  # For each route sought, the nodes off the shortest one in the first search.


class RoadGraph:
    """Nodes are known by their numbers in `ends`, and links by their rows.

    A zone, a node numbered below `first_through_node`, is left from a vertex of its own, which
    nothing leads into. A link that doubles another has a vertex at its middle.
    """

    def __init__(self, ends: Indices, times: Array, first_through_node: int) -> None:
        self._nodes = np.unique(ends)
        self._zones = int(self._nodes.searchsorted(first_through_node))
        tails, heads = self._exits(ends[:, 0]), self._nodes.searchsorted(ends[:, 1])
        firsts = np.unique(np.column_stack([tails, heads]), axis=0, return_index=True)[1]
        doubles = np.setdiff1d(np.arange(len(ends)), firsts)
        middles = len(self._nodes) + self._zones + np.arange(len(doubles))
        self._size, self._n_links = len(self._nodes) + self._zones + len(doubles), len(ends)
        # The first edges are the links. SciPy's searches want 32-bit indices.
        self._tails = np.concatenate([tails, middles], dtype=np.int32)
        self._heads = np.concatenate([heads, heads[doubles]], dtype=np.int32)
        self._heads[doubles] = middles
        shares = np.random.default_rng(0).uniform(0.5, 1, len(self._tails))
        self._times = np.pad(times / (times.mean() or 1), (0, len(doubles))) + TIE_BREAK * shares
        self._forward = csr_array((self._times, (self._tails, self._heads)), (self._size,) * 2)
        self._backward = self._forward.T.tocsr()

    def routes(self, origin: int, destination: int, count: int) -> list[list[int]]:
        """The links of up to `count` routes without loops, shortest first.

        Yen's search costs in proportion to the graph, so it gets only the vertices with the least
        detour. That is exact once no route through any other could beat the last that it found.
        """
        start, end = int(self._exits(origin)), int(self._nodes.searchsorted(destination))
        via = (dijkstra(self._forward, indices=[start]) + dijkstra(self._backward, indices=[end]))[
            0
        ]
        order = via.argsort()
        least = np.append(via[order], np.inf)
        size = int(least.searchsorted(via[end] + TIE_BREAK / 10)) + FIRST_DETOURS * count
        while True:
            size = min(size, self._size)
            times, routes = self._search(order[:size], start, end, count)
            if least[size] == np.inf or (len(routes) == count and times[-1] <= least[size]):
                return routes
            size = int(least.searchsorted(times[-1], "right")) if len(routes) == count else 2 * size

    def flows(self, origin: int, destinations: Indices, trips: Array) -> tuple[Array, Indices]:
        """Each link's flow if these trips take their shortest route, and those that have none."""
        before = dijkstra(self._forward, indices=self._exits(origin), return_predecessors=True)[1]
        vertices: Any = self._nodes.searchsorted(destinations)
        stranded = destinations[before[vertices] < 0]
        arrivals = np.zeros(self._size)
        while len(vertices):
            np.add.at(arrivals, vertices, trips)
            is_on_the_way = before[vertices] >= 0
            vertices, trips = before[vertices[is_on_the_way]], trips[is_on_the_way]
        flows = arrivals[self._heads] * (before[self._heads] == self._tails)
        return flows[: self._n_links], stranded

    def _search(
        self, vertices: Indices, start: int, end: int, count: int
    ) -> tuple[Array, list[list[int]]]:
        """The shortest routes that keep to these vertices, and their times."""
        places = np.full(self._size, -1, np.int32)
        places[vertices] = np.arange(len(vertices))
        edges = np.flatnonzero(np.minimum(places[self._tails], places[self._heads]) >= 0)
        tails, heads = places[self._tails[edges]], places[self._heads[edges]]
        graph = csr_array((self._times[edges], (tails, heads)), (len(vertices),) * 2)
        start, end = int(places[start]), int(places[end])
        times, trees = yen(graph, start, end, count, return_predecessors=True)
        pairs = zip(tails.tolist(), heads.tolist(), strict=True)
        edge_between, routes = dict(zip(pairs, edges.tolist(), strict=True)), []
        for before in trees.tolist():
            vertex, route = end, []
            while vertex != start:
                route.append(edge_between[before[vertex], vertex])
                vertex = before[vertex]
            routes.append([edge for edge in reversed(route) if edge < self._n_links])
        return times, routes

    def _exits(self, nodes: Indices | int) -> Indices:
        vertices = self._nodes.searchsorted(nodes)
        return np.where(vertices < self._zones, vertices + len(self._nodes), vertices)
