"""A game's play, beside the player's regret."""

from collections import Counter

import numpy as np
from matplotlib.collections import LineCollection

from banditarium.arrays import Array, Indices
from banditarium.envs.rendering.curves import RegretScene
from banditarium.envs.rendering.objective import LATEST, QUERY
from banditarium.envs.rendering.scene import key
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import BLUE, GREY, ORANGE, RED

LANDMARKS = 100


class TwoPlayerScene(RegretScene):
    def stage(self) -> None:
        super().stage()
        self.left.set(xlabel="opponent's move", ylabel="own move", xlim=(-1, 1), ylim=(-1, 1))
        entries = {"played": QUERY, "latest": LATEST}
        if self.env.task.n_arms:
            rows, columns = (payoffs := self.env.game.matrices[0]).shape
            low, high = self.env.task.reward_range
            self.left.imshow(payoffs, "gray", vmin=2 * low - high, vmax=high, aspect="auto")
            self.left.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
            self.left.locator_params(integer=True)
            entries["lighter pays more"] = {"color": "0.8", "lw": 6}
        key(self.left, entries)

    def act(self, trace: Trace) -> None:
        super().act(trace)
        moves = [(np.ravel(r.obs["opponent"])[0], np.ravel(r.action)[0]) for r in trace.steps]
        if moves:
            counts = Counter(moves)
            sizes = 16 * np.sqrt(list(counts.values()))
            theirs, own = np.array(list(counts)).T
            self.left.scatter(theirs, own, sizes, color=BLUE, edgecolors="white", lw=0.5)
            self.left.plot(*moves[-1], **LATEST)


class RoutingScene(RegretScene):
    def stage(self) -> None:
        super().stage()
        ends = self.env.game.network.ends
        nodes = np.unique(ends)
        places = _layout(links := nodes.searchsorted(ends))
        lines = places[links]
        # The two directions of a street lie side by side.
        across = (lines[:, 1] - lines[:, 0]) @ np.array([[0, 1], [-1, 0]])
        across /= np.linalg.norm(across, axis=1, keepdims=True) + 1e-12
        size = min(1.0, 6 / len(nodes) ** 0.5)  # A city needs finer marks than a village.
        self._lines, self._size = lines + 0.02 * size * across[:, None], size
        driver = self.env.game.drivers[0]
        self.left.plot(*places.T, "o", color=GREY, ms=5 * size)
        self.left.plot(*places[nodes.searchsorted([driver.origin, driver.destination])].T, **LATEST)
        self.left.axis("off")
        key(
            self.left,
            {"own route": {"color": RED, "lw": 3}, "width: congestion": {"color": ORANGE}},
        )

    def act(self, trace: Trace) -> None:
        super().act(trace)
        game, widths = self.env.game, np.full(len(self._lines), 0.5)
        if trace.steps:
            widths += 1.5 * np.minimum(game.flows / game.network.capacity, 3)
        self.left.add_collection(
            LineCollection(list(self._lines), colors=ORANGE, linewidths=widths * self._size)
        )
        if trace.steps:
            driver = game.drivers[0]
            route = self._lines[driver.links[driver.uses[trace.last.action] > 0]]
            self.left.add_collection(LineCollection(list(route), colors=RED, linewidths=3))


def _layout(links: Indices) -> Array:
    """A place in [-1, 1]^2 for each node, by classical scaling of the hops to some of them."""
    from scipy.sparse import csgraph, csr_array

    count = int(links.max()) + 1
    graph = csr_array((np.ones(len(links)), tuple(links.T.astype(np.int32))), (count, count))
    landmarks = np.linspace(0, count - 1, min(count, LANDMARKS)).astype(np.intp)
    hops = csgraph.dijkstra(graph, directed=False, indices=landmarks, unweighted=True)
    squares = np.minimum(hops, hops[hops < np.inf].max() + 1) ** 2  # Islands lie just off shore.
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    places: Array = np.linalg.svd(squares, full_matrices=False).Vh[:2].T
    return places / float(np.abs(places).max())
