"""What a GP agent believes, as a picture or as an animation of a whole run."""

import copy
import io
import os
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from banditarium import checks, seeding
from banditarium.agents.search.gp_agent import GPAgent
from banditarium.arrays import Array
from banditarium.blas import one_thread
from banditarium.errors import SettingError
from banditarium.experiments.running.play import task_of
from banditarium.experiments.storage.files import write_atomically
from banditarium.figures import BLUE, GREEN, GREY, RED, Picture, plain, tidy
from banditarium.grids import covering
from banditarium.tasks import BoxTask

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
    acquisition = twin.acquisition(twin.posterior, pending)
    if obs is None:
        chosen = twin.domain.maximise(acquisition, twin.posterior)
    else:
        action = copy.deepcopy(agent).act(obs)
        chosen = action[: task.dim] if task.features is None else task.features[action]
    points = covering(task.dim, LINE_POINTS if task.dim == 1 else MAP_SIDE, MAP_SIDE**2)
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
    frames: list[Image.Image] = []
    done = False
    while not done and len(frames) < MAX_FRAMES:
        canvas: Any = plot_belief(agent, env, obs).canvas
        canvas.draw()
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB").quantize(96))
        action = agent.act(obs)
        obs, reward, terminated, truncated, _ = env.step(action)
        agent.update(action, float(reward), obs)
        done = terminated or truncated
    image = io.BytesIO()
    frames[0].save(
        image, "GIF", save_all=True, append_images=frames[1:], duration=milliseconds, loop=0
    )
    write_atomically(Path(path), image.getvalue())


def _draw_line(agent: GPAgent, points: Array, scores: Array, chosen: Array, env: Any) -> Figure:
    figure = Picture(7.0, 3.8, layout="none")
    ax = tidy(
        figure.subplots(gridspec_kw={"top": 0.82, "bottom": 0.13, "left": 0.1, "right": 0.92})
    )
    posterior, x = agent.posterior, _natural(agent, points)[:, 0]
    mean, std = agent.belief(points)
    if (truth := _truth(agent, env, points)) is not None:
        ax.plot(
            *truth, "--" if agent.task.features is None else ".", color=GREY, ms=3, label="truth"
        )
        margin = 0.6 * np.ptp(truth[1]) or 1.0  # Fixed limits keep an animation steady.
        ax.set_ylim(truth[1].min() - margin, truth[1].max() + margin)
    ax.plot(x, mean, color=BLUE, label="mean ± 2 sd")
    ax.fill_between(x, mean - 2 * std, mean + 2 * std, color=BLUE, alpha=0.15, linewidth=0)
    if agent.acquisition_name.startswith("log"):  # Not in the values' units.
        ax.twinx().plot(x, np.maximum(scores, scores.max() - 10), color=GREEN)
        ax.plot([], [], color=GREEN, label=agent.acquisition_name)
    else:
        ax.plot(x, posterior.prior.mean + scores, color=GREEN, label=agent.acquisition_name)
    seen = _natural(agent, posterior.points[:, :1])[:, 0]
    ax.plot(seen, posterior.prior.mean + posterior.residuals, label="data", **DATA)
    ax.axvline(_natural(agent, chosen[None])[0, 0], color=RED, label="next")
    ax.set(xlabel="x", ylabel="value", xlim=(x.min(), x.max()), xscale=_scale(agent, 0))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, fontsize="small")
    return figure


def _draw_maps(agent: GPAgent, points: Array, scores: Array, chosen: Array, env: Any) -> Figure:
    figure = Picture(11.0, 3.7, layout="none")
    margins = {"left": 0.05, "right": 0.97, "top": 0.82, "bottom": 0.14, "wspace": 0.25}
    posterior, (mean, std) = agent.posterior, agent.belief(points)
    is_log = agent.acquisition_name.startswith("log")
    scores = np.maximum(scores, scores.max() - 10) if is_log else posterior.prior.mean + scores
    maps = {"mean": mean, "standard deviation": std, agent.acquisition_name: scores}
    grid = [axis.reshape(MAP_SIDE, MAP_SIDE) for axis in _natural(agent, points).T]
    for ax, (title, values) in zip(
        figure.subplots(1, 3, gridspec_kw=margins), maps.items(), strict=True
    ):
        mesh = ax.pcolormesh(*grid, values.reshape(grid[0].shape), shading="gouraud")
        figure.colorbar(mesh)
        ax.plot(*_natural(agent, posterior.points[:, :2]).T, clip_on=False, **DATA)
        ax.plot(*_natural(agent, chosen[None]).T, "*", color=RED, mec="white", ms=14, clip_on=False)
        ax.set(title=title, xlabel="x[0]", xscale=_scale(agent, 0), yscale=_scale(agent, 1))
    figure.axes[0].set_ylabel("x[1]")
    return figure


def _natural(agent: GPAgent, points: Array) -> Array:
    """Arms keep the agent's coordinates, in which there is room between them."""
    return agent.task.to_natural(points) if isinstance(agent.task, BoxTask) else points


def _scale(agent: GPAgent, axis: int) -> str:
    is_log = isinstance(agent.task, BoxTask) and agent.task.bounds.ranges[axis].log
    return "log" if is_log else "linear"


def _truth(agent: GPAgent, env: Any, points: Array) -> tuple[Array, Array] | None:
    if env is None:
        return None
    if agent.task.features is not None:
        return agent.task.features[:, 0], env.unwrapped.means
    if not env.unwrapped.source.is_cheap:
        return None
    xs = _natural(agent, points)
    return xs[:, 0], np.array([env.unwrapped.problem.evaluate(x) for x in xs])
