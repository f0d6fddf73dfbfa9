"""An episode as text, for `render_mode="ansi"` and for the heading of a frame."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from banditarium.envs.rendering.trace import Trace
from banditarium.labels import brief
from banditarium.tasks import Task

BAR_WIDTH = 30
MOST_ROWS = 12
HEADLINE_KEYS = ["spent", "time", "completed", "violations", "best_value"]


def headline(task: Task, trace: Trace) -> str:
    info = trace.last.info
    keys = [*HEADLINE_KEYS, "simple_regret" if "best_value" in info else "cumulative_regret"]
    shown = [key for key in keys if isinstance(info.get(key), Real)]
    figures = [f"{key.replace('_', ' ')} {info[key]:.4g}" for key in shown]
    length = "" if task.horizon is None else f" of {task.horizon:,}"
    return "   ".join([f"step {trace.last.number:,}{length}", *figures])


def as_text(task: Task, trace: Trace) -> str:
    last, lines = trace.last, [headline(task, trace)]
    if task.budget is not None:
        used = last.info[task.axis]
        lines.append(f"budget  {_bar(used / task.budget)} {used:.4g} of {task.budget:.4g}")
    if task.n_arms:
        most = max(trace.pulls.values(), default=1)
        for arm, pulls in sorted(trace.pulls.most_common(MOST_ROWS)):
            mark = " <" if arm in trace.last_arms else ""
            mean = trace.earned[arm] / pulls
            outcome = f"duels, won {mean:.0%}" if task.duels else f"pulls, mean {mean:.3g}"
            lines.append(f"arm {arm:<4}{_bar(pulls / most)} {pulls:>6,} {outcome}{mark}")
    elif task.shows("worker") and task.shows("busy"):
        busy = "".join("#" if is_busy else "." for is_busy in last.obs["busy"][: 4 * BAR_WIDTH])
        lines.append(f"workers {busy}")
    elif last.number:
        played = last.info["x"] if task.is_scrambled else task.to_natural(last.action)
        (result,) = task.evaluations(last.action, last.reward, last.obs)
        outcome = f"value {0.0 - result.value if task.feedback.negated else result.value:.4g}"
        outcome += "" if result.is_feasible else ", infeasible"
        lines.append(f"played {_brief(played)}, {'failed' if result.failed else outcome}")
    if last.number and task.fidelity and "z" in last.info:
        lines.append(f"fidelity {_brief(last.info['z'])}")
    if last.number and task.feedback.opponent:
        lines.append(f"opponent {_brief(last.obs['opponent'])}")
    return "\n".join(lines) + "\n"


def _bar(share: float) -> str:
    return ("#" * round(share * BAR_WIDTH)).ljust(BAR_WIDTH, ".")


def _brief(values: object) -> str:
    if isinstance(values, Mapping):
        return ", ".join(
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={brief(value)}"
            for name, value in values.items()
        )
    return np.array2string(np.asarray(values), precision=3, threshold=12, suppress_small=True)
