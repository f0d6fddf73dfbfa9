"""An objective and its queries; beside them the values, the budget, or the workers' timeline."""

from itertools import pairwise
from typing import Any

import numpy as np

from banditarium.arrays import Observation
from banditarium.envs.rendering.scene import Scene, key, make_room
from banditarium.envs.rendering.trace import Trace
from banditarium.figures import BLUE, GREY, ORANGE, RED
from banditarium.grids import covering
from banditarium.parameter_axes import show_parameter

QUERY: dict[str, Any] = {
    "color": BLUE,
    "marker": "o",
    "ls": "",
    "ms": 5,
    "mec": "white",
    "mew": 0.5,
}
CHEAP: dict[str, Any] = QUERY | {"color": ORANGE, "ms": 4}
LATEST: dict[str, Any] = QUERY | {"color": RED, "ms": 8}
FAILED: dict[str, Any] = {"color": "black", "marker": "x", "ls": "", "ms": 5}
INFEASIBLE: dict[str, Any] = QUERY | {"mfc": "none", "mec": "0.25", "mew": 0.8, "ms": 4}
BEST: dict[str, Any] = {"color": BLUE, "lw": 1, "drawstyle": "steps-post"}
SIDE = 40


class ObjectiveScene(Scene):
    """A user's function may be expensive, so only a named one is drawn behind the queries."""

    def stage(self) -> None:
        self._stage_objective()
        self._key({"query": QUERY, "latest": LATEST, "failed": FAILED})
        self.right.set(xlabel="evaluations", ylabel="value", xlim=(0, 1.02 * self.env.task.horizon))
        key(self.right, {"observed": QUERY, "best so far": BEST})

    def act(self, trace: Trace) -> None:
        if trace.steps:
            self._draw_queries(trace, trace.numbers, np.ones(len(trace.steps), bool))

    def _key(self, styles: dict[str, dict[str, Any]]) -> None:
        key(self.left, styles | ({"infeasible": INFEASIBLE} if self.env.task.n_constraints else {}))

    def _stage_objective(self) -> None:
        task, ax = self.env.task, self.left
        self._is_flat = task.dim == 1
        for index, axis in enumerate([ax.xaxis, ax.yaxis][: task.dim]):
            show_parameter(axis, task.bounds, index)
        if self._is_flat:
            ax.set_ylabel("value")
        if task.dim > 2:
            ax.set_xlabel(f"{ax.get_xlabel()}, of {task.dim} parameters")
        if task.dim > 2 or not self.env.source.is_cheap:
            return
        xs = task.bounds.decode(covering(task.dim, 5 * SIDE if self._is_flat else SIDE, SIDE**2))
        values, constraints = map(np.array, zip(*map(self.env.problem.measure, xs), strict=True))
        if self._is_flat:
            ax.plot(xs[:, 0], values, color=GREY)
        else:  # Levels by quantile show the peaks of a function with deep valleys too.
            levels = np.unique(np.quantile(values, 1 - np.linspace(0, 1, 12) ** 1.5))
            grid = [part.reshape(SIDE, SIDE) for part in (*xs.T, values)]
            shades = [str(shade) for shade in np.linspace(0.6, 1.0, len(levels) - 1)]
            ax.contourf(*grid, levels=levels, colors=shades)
        if task.n_constraints:
            self._shade_infeasible(xs, constraints.max(axis=1))

    def _shade_infeasible(self, xs: Any, excess: Any) -> None:
        if self._is_flat:
            along = self.left.get_xaxis_transform()
            self.left.fill_between(
                xs[:, 0], 0, 1, excess > 0, transform=along, color=RED, alpha=0.1, lw=0
            )
        else:
            grid = [part.reshape(SIDE, SIDE) for part in (*xs.T, excess)]
            self.left.contourf(*grid, levels=[0, np.inf], colors=[RED], alpha=0.15)

    def _draw_queries(self, trace: Trace, progress: Any, at_target: Any) -> None:
        values = self.env.scoreboard.own(np.array([step.obs["value"][0] for step in trace.steps]))
        failed = trace.column("failed")
        broken = np.array([_is_violation(step.obs) for step in trace.steps])
        groups = _groups(failed, ~at_target, broken)
        self._draw_points([record.info["x"] for record in trace.steps], values, groups)
        make_room(self.right, "y", values[~failed])
        for chosen, style in groups:
            self.right.plot(progress[chosen], values[chosen], **style)
        self.right.plot(progress, trace.column("best_value"), **BEST)

    def _draw_points(self, xs: Any, values: Any, groups: list[tuple[Any, dict[str, Any]]]) -> None:
        bounds = self.env.task.bounds
        xs = np.array([bounds.numbers(x) for x in xs] if bounds.rounds or bounds.names else xs)
        heights = values if self._is_flat else xs[:, 1]
        if self._is_flat:
            make_room(self.left, "y", values[~groups[-1][0]])
        for chosen, style in [*groups, (slice(-1, None), LATEST)]:
            self.left.plot(xs[chosen, 0], heights[chosen], clip_on=self._is_flat, **style)


class FidelityScene(ObjectiveScene):
    def stage(self) -> None:
        self._stage_objective()
        self._key({"target": QUERY, "cheaper": CHEAP, "latest": LATEST})
        self.right.set(xlabel="budget spent", ylabel="value", xlim=(0, self.env.task.budget))
        key(self.right, {"best at the target": BEST})

    def act(self, trace: Trace) -> None:
        if trace.steps:
            self.right.axvspan(0, trace.last.info["spent"], color=GREY, alpha=0.12, linewidth=0)
            self._draw_queries(trace, trace.column("spent"), trace.column("at_target"))


class WorkersScene(ObjectiveScene):
    def stage(self) -> None:
        task = self.env.task
        self._stage_objective()
        if task.fidelity:
            self._key({"target": QUERY, "cheaper": CHEAP, "latest": LATEST})
            states = {"target": BLUE, "cheaper": ORANGE, "running": GREY}
        else:
            self._key({"finished": QUERY, "latest": LATEST, "failed": FAILED})
            states = {"finished": BLUE, "running": GREY, "failed": "black"}
        self.right.set(xlabel="time", ylabel="worker", xlim=(0, task.schedule.time_budget or 1))
        self.right.set_ylim(task.workers - 0.5, -0.5)
        self.right.locator_params("y", integer=True)
        key(self.right, {label: {"color": colour, "lw": 5} for label, colour in states.items()})

    def act(self, trace: Trace) -> None:
        running: dict[int, tuple[float, Any]] = {}
        bars, results = [], []
        for before, after in pairwise(trace.records):
            running[before.obs["worker"]] = before.info["time"], after
            for worker in running.keys() & after.obs["finished"].nonzero()[0].tolist():
                (start, begun), failed = running.pop(worker), bool(after.obs["failed"][worker])
                end = after.info["ended_at"][worker]
                fidelity = self.env.task.query(begun.action).fidelity
                is_cheap = fidelity is not None and fidelity.min() < 1
                bars.append(
                    (worker, start, end, "black" if failed else ORANGE if is_cheap else BLUE)
                )
                value = self.env.scoreboard.own(after.obs["value"][worker])
                is_broken = _is_violation(after.obs, worker)
                results.append((begun.info["x"], value, failed, is_cheap, is_broken))
        now = trace.last.info["time"]
        if self.env.task.schedule.time_budget is None:
            make_room(self.right, "x", [0, now])
        bars += [(worker, start, now, GREY) for worker, (start, _) in running.items()]
        if bars:
            workers, starts, ends, colours = zip(*bars, strict=True)
            width = float(np.clip(130 / self.env.task.workers, 0.5, 14))
            self.right.hlines(workers, starts, ends, colors=colours, linewidth=width)
            self.right.plot(starts, workers, "|", color="white", ms=width, mew=1)
        if results:
            xs, values, *flags = zip(*results, strict=True)
            self._draw_points(xs, np.array(values), _groups(*np.array(flags)))


def _is_violation(obs: Observation, worker: int = 0) -> bool:
    return (
        "constraints" in obs and obs["constraints"].reshape(len(obs["value"]), -1)[worker].max() > 0
    )


def _groups(failed: Any, cheap: Any, broken: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Which results get each style. The failures come last."""
    feasible = ~failed & ~broken
    return [
        (broken, INFEASIBLE),
        (cheap & feasible, CHEAP),
        (~cheap & feasible, QUERY),
        (failed, FAILED),
    ]
