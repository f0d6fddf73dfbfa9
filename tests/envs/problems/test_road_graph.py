import itertools

import numpy as np
import pytest

from banditarium.envs.problems.road_graph import RoadGraph


def every_route(ends, node, destination, first_through_node, seen=()):
    for link, (tail, head) in enumerate(ends):
        if tail != node or head == node or head in seen:
            continue
        if head == destination:
            yield [link]
        elif head >= first_through_node:
            for rest in every_route(ends, head, destination, first_through_node, (*seen, node)):
                yield [link, *rest]


@pytest.mark.parametrize("seed", range(12))
def test_routes_and_flows_against_a_list_of_all_routes(seed):
    """With ties, links that take no time, doubled links, loops, zones and gaps in the numbers."""
    rng = np.random.default_rng(seed)
    ends, times = 3 * rng.integers(1, 15, (38, 2)), rng.integers(4, size=38).astype(float)
    graph, nodes = RoadGraph(ends, times, seed), np.unique(ends).tolist()
    for origin, destination in itertools.permutations(nodes[:5], 2):
        listed = list(every_route(ends.tolist(), origin, destination, seed))
        flows, stranded = graph.flows(origin, np.array([destination]), np.array([7.0]))
        assert stranded.tolist() == ([] if listed else [destination])
        for count in (1, 2, 9) if listed else ():
            routes = graph.routes(origin, destination, count)
            shortest = sorted(times[route].sum() for route in listed)[:count]
            assert [times[route].sum() for route in routes] == shortest
            assert all(route in listed and routes.count(route) == 1 for route in routes)
            assert flows.tolist() == [7.0 * (link in routes[0]) for link in range(len(ends))]


def test_a_far_detour_is_found_past_many_near_dead_ends():
    dead_ends = [pair for node in range(10, 60) for pair in [(1, node), (node, 1)]]
    ends = np.array([(1, 2), (1, 3), (3, 2), *dead_ends])
    graph = RoadGraph(ends, np.array([1.0, 50, 50] + [1] * 100), 1)
    assert graph.routes(1, 2, 3) == [[0], [1, 2]]
