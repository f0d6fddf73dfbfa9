"""What an agent believes, as a picture or as an animation of a whole run."""

import copy
import io
import os
from collections import deque
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from banditarium import checks, seeding
from banditarium.agent import Agent
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Action, Array, Observation
from banditarium.blas import one_thread
from banditarium.envs.evaluation_log import EvaluationLog
from banditarium.envs.objective import ObjectiveEnv
from banditarium.errors import SettingError
from banditarium.experiments.episode import steps
from banditarium.experiments.storage.files import write_atomically
from banditarium.figures import BLUE, GREEN, GREY, RED, Picture, plain, tidy
from banditarium.grids import covering
from banditarium.parameter_axes import show_parameter
from banditarium.tasks import Task, task_of

LINE_POINTS, MAP_SIDE = 300, 48
MAX_FRAMES = 2_000
DATA: dict[str, Any] = {
    "color": "black",
    "marker": "o",
    "ls": "",
    "ms": 4,
    "mec": "white",
    "mew": 0.4,
}


class _Sketch(NamedTuple):
    """What is drawn. Values have the function's own sign, and places are positions on the axes.

    Attributes:
        scores: The acquisition at each of `points`, where the agent shows one.
        seen, values: The places and values of the results so far.
        chosen: The place of the next query, as one row, or as none if it is not known.
    """

    points: Array
    mean: Array
    std: Array
    seen: Array
    values: Array
    chosen: Array
    scores: Array | None = None
    scores_name: str = ""


@one_thread
def plot_belief(agent: Agent, env: gym.Env[Any, Any] | None = None, obs: Any = None) -> Figure:
    """The posterior, the acquisition and its maximum, in one or two dimensions.

    The agent is left as it was, random stream included, so that a drawn sample is its next one.
    Where `randomize=True` hides the function's own coordinates, the axes are the agent's.

    Args:
        agent: A GP agent, or any with a method `belief(points)` that gives a mean and a standard
            deviation for each row. That one's data are the evaluations that `env` has on record.
        env: If given, the truth is drawn too, in one dimension and where it is free to compute.
        obs: The latest observation. With it, the point marked is exactly the agent's next.
    """
    if not callable(getattr(agent, "belief", None)):
        raise checks.refusal("agent", agent, "one with a method belief(points), such as GPUCB")
    if not hasattr(agent, "task"):
        raise SettingError("the agent has no belief yet: play it, or call its reset()")
    task = agent.task
    checks.integer("the dimension of a belief to draw", task.dim, high=2)
    points = covering(task.dim, LINE_POINTS if task.dim == 1 else MAP_SIDE, MAP_SIDE**2)
    if task.bounds is not None:
        points = task.bounds.snap(points)
    with seeding.globals_restored():  # A user's agent may draw from them.
        chosen = np.empty((0, task.dim))
        if obs is not None:
            chosen = _positions(task, task.query(copy.deepcopy(agent).act(obs)).point[None])
        if isinstance(twin := copy.deepcopy(agent), GPAgent):
            sketch, count = _gp_sketch(twin, points, chosen, obs), twin.round - 1
        else:
            seen, values = _on_record(task, env)
            sketch, count = _Sketch(points, *_belief(twin, points), seen, values, chosen), len(seen)
    figure = _draw_line(task, sketch, env) if task.dim == 1 else _draw_maps(task, sketch)
    is_counted = count or isinstance(agent, GPAgent)
    figure.suptitle(plain(f"{agent!r} after {count} results" if is_counted else repr(agent)))
    return figure


def animate(
    env: gym.Env[Any, Any],
    agent: Agent,
    path: str | os.PathLike[str],
    *,
    seed: int | None = None,
    fps: float = 3,
) -> None:
    """Play one episode, as `play` would, and save the belief before each step as a GIF."""
    if Path(path).suffix.lower() != ".gif":
        raise checks.refusal("path", os.fspath(path), "a file name that ends in .gif")
    seed, milliseconds = seeding.resolve(seed), 1000 / checks.positive("fps", fps)
    obs, _ = env.reset(seed=seed)
    agent.reset(task_of(env), seed)
    checks.integer("the horizon of an animation", agent.task.horizon or 1, high=MAX_FRAMES)
    if (scoreboard := getattr(env.unwrapped, "scoreboard", None)) is not None:
        scoreboard.log = EvaluationLog(scoreboard.problem)
    camera = _Camera(agent, env)
    deque(islice(steps(env, camera, obs), MAX_FRAMES + 1), maxlen=0)
    frames = camera.frames[:MAX_FRAMES]
    image = io.BytesIO()
    frames[0].save(
        image, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    write_atomically(Path(path), image.getvalue())


class _Camera:
    """Plays as its agent does, and draws the agent's belief before each move."""

    def __init__(self, agent: Agent, env: gym.Env[Any, Any]) -> None:
        self._agent, self._env = agent, env
        self.frames: list[Image.Image] = []

    def act(self, obs: Observation) -> Action:
        canvas: Any = plot_belief(self._agent, self._env, obs).canvas
        canvas.draw()
        pixels = np.array(canvas.buffer_rgba())
        self.frames.append(Image.fromarray(pixels).convert("RGB").quantize(96))
        return self._agent.act(obs)

    def update(self, action: Action, reward: float, next_obs: Observation) -> None:
        self._agent.update(action, reward, next_obs)


def _belief(agent: Any, points: Array) -> tuple[Array, Array]:
    result = agent.belief(points.copy())
    try:
        mean, std = (np.asarray(part, np.float64).reshape(len(points)) for part in result)
    except (TypeError, ValueError):
        wanted = f"(mean, std), each with a number for each of the {len(points)} points"
        raise checks.refusal("what belief returns", result, wanted) from None
    return _sign(agent) * mean, std


def _gp_sketch(twin: GPAgent, points: Array, chosen: Array, obs: Any) -> _Sketch:
    task = twin.task
    pending = np.empty((0, task.dim)) if obs is None else task.pending(obs)
    twin.model.posterior  # noqa: B018  (fitted once, for all that follows)
    acquisition = twin.acquisition(twin.posterior, pending)
    if obs is None:
        chosen = _positions(task, twin.maximiser(acquisition, twin.posterior)[None])
    scores, name = acquisition(points), _acquisition_name(twin)
    is_log = name.startswith("log")
    scores = np.maximum(scores, scores.max() - 10) if is_log else _as_values(twin, scores)
    return _Sketch(points, *_belief(twin, points), *_successes(twin), chosen, scores, name)


def _on_record(task: Task, env: Any) -> tuple[Array, Array]:
    scoreboard = None if env is None else getattr(env.unwrapped, "scoreboard", None)
    if scoreboard is None or (log := scoreboard.log) is None or task.is_scrambled:
        return np.empty((0, task.dim)), np.empty(0)
    counted = log.at_target & ~np.isnan(log.values)
    return log.xs[counted], log.values[counted]


def _draw_line(task: Task, sketch: _Sketch, env: Any) -> Figure:
    figure = Picture(7.0, 3.8, layout="none")
    figure.subplots_adjust(left=0.1, right=0.92, bottom=0.13, top=0.82)
    ax, rows = tidy(figure.subplots()), np.arange(len(sketch.points))
    x = _positions(task, sketch.points)[:, 0]
    if (edges := _cell_edges(task, LINE_POINTS)) is not None:  # Steps: a point at both its edges.
        x, rows = edges.repeat(2)[1:-1], rows.repeat(2)
    mean, std = sketch.mean[rows], sketch.std[rows]
    if (truth := _truth(task, env, x, sketch.points[rows])) is not None:
        ax.plot(*truth, "--" if task.features is None else ".", color=GREY, ms=3, label="truth")
        margin = 0.6 * np.ptp(truth[1]) or 1.0  # Fixed limits keep an animation steady.
        ax.set_ylim(truth[1].min() - margin, truth[1].max() + margin)
    ax.plot(x, mean, color=BLUE, label="mean ± 2 sd")
    ax.fill_between(x, mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.15, linewidth=0)
    if sketch.scores is not None and sketch.scores_name.startswith("log"):  # In other units.
        ax.twinx().plot(x, sketch.scores[rows], color=GREEN)
        ax.plot([], [], color=GREEN, label=sketch.scores_name)
    elif sketch.scores is not None:
        ax.plot(x, sketch.scores[rows], color=GREEN, label=sketch.scores_name)
    if len(sketch.values) or sketch.scores is not None:
        ax.plot(sketch.seen[:, 0], sketch.values, label="data", **DATA)
    for (place,) in sketch.chosen:
        ax.axvline(place, color=RED, label="next")
    ax.set(ylabel="value", xlim=(x.min(), x.max()))
    _name_axes(ax, task)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, fontsize="small")
    return figure


def _draw_maps(task: Task, sketch: _Sketch) -> Figure:
    maps = {"mean": sketch.mean, "standard deviation": sketch.std}
    if sketch.scores is not None:
        maps[sketch.scores_name] = sketch.scores
    width = 0.8 + 3.4 * len(maps)
    figure = Picture(width, 3.7, layout="none")
    figure.subplots_adjust(0.77 / width, 0.14, 1 - 0.33 / width, 0.82, wspace=0.15)
    edges = _cell_edges(task, MAP_SIDE)
    lines = _positions(task, _diagonal(task, MAP_SIDE)) if edges is None else edges
    for ax, (title, values) in zip(figure.subplots(1, len(maps)), maps.items(), strict=True):
        image = values.reshape(MAP_SIDE, MAP_SIDE).T
        mesh = ax.pcolormesh(*lines.T, image, shading="gouraud" if edges is None else "flat")
        figure.colorbar(mesh)
        ax.plot(*sketch.seen.T, clip_on=False, **DATA)
        ax.plot(*sketch.chosen.T, "*", color=RED, mec="white", ms=14, clip_on=False)
        ax.set_title(title)
        _name_axes(ax, task)
        if title != "mean":
            ax.yaxis.label.set_visible(False)
            ax.tick_params("y", which="both", labelleft=False)
    return figure


def _positions(task: Task, points: Array) -> Array:
    """Arms and scrambled problems keep the agent's coordinates: it knows of no others."""
    if task.bounds is None:
        return points
    return task.bounds.snap(points) if task.is_scrambled else task.bounds.decode(points)


def _diagonal(task: Task, count: int) -> Array:
    """A column for each axis of the grid, with its `count` coordinates."""
    return np.linspace(-np.ones(task.dim), np.ones(task.dim), count)


def _cell_edges(task: Task, count: int) -> Array | None:
    """Positions around the grid's points, (count + 1, dim), if a parameter is discrete.

    Its value holds for half a step to each side, so nothing is drawn as if it varied there.
    """
    if (bounds := task.bounds) is None or not bounds.rounds:
        return None
    numbers = bounds.decode(_diagonal(task, count))
    half = np.array([entry.spacing for entry in bounds]) / 2
    edges = np.vstack([bounds.low - half, (numbers[:-1] + numbers[1:]) / 2, bounds.high + half])
    return bounds.encode(edges) if task.is_scrambled else edges


def _name_axes(ax: Axes, task: Task) -> None:
    for index, axis in enumerate([ax.xaxis, ax.yaxis][: task.dim]):
        if task.bounds is None:
            axis.set_label_text(f"feature {index}")
        elif task.is_scrambled:
            axis.set_label_text(f"action coordinate {index}")
        else:
            show_parameter(axis, task.bounds, index)


def _sign(agent: Agent) -> int:
    """People read the function's own values."""
    return -1 if agent.task.feedback.negated else 1


def _successes(agent: GPAgent) -> tuple[Array, Array]:
    """Positions and values. The posterior's own data hold stand-ins for failures too."""
    rows = agent.model.sifted().rows.take(agent.model.succeeded())
    return _positions(agent.task, rows.points[:, : agent.task.dim]), _sign(agent) * rows.values


def _as_values(agent: GPAgent, shifts: Array) -> Array:
    """From the model's units, less its prior mean, to the user's."""
    warped = agent.posterior.prior.mean + shifts
    return _sign(agent) * agent.model.warp.restore(warped, np.zeros(len(warped)))[0]


def _acquisition_name(agent: GPAgent) -> str:
    name = agent.acquisition_name
    return name if _sign(agent) > 0 else name.replace("upper", "lower")


def _truth(task: Task, env: Any, x: Array, points: Array) -> tuple[Array, Array] | None:
    if env is None:
        return None
    core = env.unwrapped
    if task.features is not None and hasattr(core, "means"):
        return task.features[:, 0], core.means
    if not isinstance(core, ObjectiveEnv) or not core.source.is_cheap:
        return None
    values = [core.problem.evaluate(core.locate(point)) for point in points]
    return x, np.array(values)
