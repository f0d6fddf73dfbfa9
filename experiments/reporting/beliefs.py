"""What a GP agent believes, as a picture or as an animation of a whole run."""

import copy
import io
import os
from collections import deque
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from banditarium import checks, seeding
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Action, Array, Observation
from banditarium.blas import one_thread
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


@one_thread
def plot_belief(agent: GPAgent, env: gym.Env[Any, Any] | None = None, obs: Any = None) -> Figure:
    """The posterior, the acquisition and its maximum, in one or two dimensions.

    The agent is left as it was, random stream included, so that a drawn sample is its next one.
    Where `randomize=True` hides the function's own coordinates, the axes are the agent's.

    Args:
        env: If given, the truth is drawn too, in one dimension and where it is free to compute.
        obs: The latest observation. With it, the point marked is exactly the agent's next.
    """
    if not isinstance(agent, GPAgent):
        raise checks.refusal("agent", agent, "a GP agent, such as GPUCB or GPTS")
    if not hasattr(agent, "task"):
        raise SettingError("the agent has no belief yet: play it, or call its reset()")
    task, twin = agent.task, copy.deepcopy(agent)
    checks.integer("the dimension of a belief to draw", task.dim, high=2)
    pending = np.empty((0, task.dim)) if obs is None else task.pending(obs)
    twin.model.posterior  # noqa: B018  (fitted once, for all that follows)
    acquisition = twin.acquisition(twin.posterior, pending)
    if obs is None:
        chosen = twin.maximiser(acquisition, twin.posterior)
    else:
        chosen = task.query(copy.deepcopy(agent).act(obs)).point
    points = covering(task.dim, LINE_POINTS if task.dim == 1 else MAP_SIDE, MAP_SIDE**2)
    if task.bounds is not None:
        points = task.bounds.snap(points)
    draw = _draw_line if task.dim == 1 else _draw_maps
    figure = draw(twin, points, acquisition(points), chosen, env)
    figure.suptitle(plain(f"{agent!r} after {agent.round - 1} results"))
    return figure


def animate(
    env: gym.Env[Any, Any],
    agent: GPAgent,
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

    def __init__(self, agent: GPAgent, env: gym.Env[Any, Any]) -> None:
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


def _draw_line(agent: GPAgent, points: Array, scores: Array, chosen: Array, env: Any) -> Figure:
    figure = Picture(7.0, 3.8, layout="none")
    figure.subplots_adjust(left=0.1, right=0.92, bottom=0.13, top=0.82)
    ax, task = tidy(figure.subplots()), agent.task
    x = _positions(task, points)[:, 0]
    if (edges := _cell_edges(task, LINE_POINTS)) is not None:  # Steps: a point at both its edges.
        x, points, scores = edges.repeat(2)[1:-1], points.repeat(2, axis=0), scores.repeat(2)
    (mean, std), sign = agent.belief(points), _sign(agent)
    mean = sign * mean
    if (truth := _truth(task, env, x, points)) is not None:
        ax.plot(*truth, "--" if task.features is None else ".", color=GREY, ms=3, label="truth")
        margin = 0.6 * np.ptp(truth[1]) or 1.0  # Fixed limits keep an animation steady.
        ax.set_ylim(truth[1].min() - margin, truth[1].max() + margin)
    ax.plot(x, mean, color=BLUE, label="mean ± 2 sd")
    ax.fill_between(x, mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.15, linewidth=0)
    if agent.acquisition_name.startswith("log"):  # Not in the values' units.
        ax.twinx().plot(x, np.maximum(scores, scores.max() - 10), color=GREEN)
        ax.plot([], [], color=GREEN, label=agent.acquisition_name)
    else:
        ax.plot(x, _as_values(agent, scores), color=GREEN, label=_acquisition_name(agent))
    seen, values = _successes(agent)
    ax.plot(seen[:, 0], values, label="data", **DATA)
    ax.axvline(_positions(task, chosen[None])[0, 0], color=RED, label="next")
    ax.set(ylabel="value", xlim=(x.min(), x.max()))
    _name_axes(ax, task)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, fontsize="small")
    return figure


def _draw_maps(agent: GPAgent, points: Array, scores: Array, chosen: Array, env: Any) -> Figure:
    figure = Picture(11.0, 3.7, layout="none")
    figure.subplots_adjust(left=0.07, right=0.97, bottom=0.14, top=0.82, wspace=0.15)
    task, (mean, std) = agent.task, agent.belief(points)
    is_log = agent.acquisition_name.startswith("log")
    scores = np.maximum(scores, scores.max() - 10) if is_log else _as_values(agent, scores)
    maps = {
        "mean": _sign(agent) * mean,
        "standard deviation": std,
        _acquisition_name(agent): scores,
    }
    edges = _cell_edges(task, MAP_SIDE)
    lines = _positions(task, _diagonal(task, MAP_SIDE)) if edges is None else edges
    for ax, (title, values) in zip(figure.subplots(1, 3), maps.items(), strict=True):
        image = values.reshape(MAP_SIDE, MAP_SIDE).T
        mesh = ax.pcolormesh(*lines.T, image, shading="gouraud" if edges is None else "flat")
        figure.colorbar(mesh)
        ax.plot(*_successes(agent)[0].T, clip_on=False, **DATA)
        ax.plot(
            *_positions(task, chosen[None]).T, "*", color=RED, mec="white", ms=14, clip_on=False
        )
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


def _sign(agent: GPAgent) -> int:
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
    if task.features is not None:
        return task.features[:, 0], core.means
    if not core.source.is_cheap:
        return None
    values = [core.problem.evaluate(core.locate(point)) for point in points]
    return x, np.array(values)
