"""An episode as text, for `render_mode="ansi"` and for the heading of a frame."""

import numpy as np

from banditarium.envs.rendering.trace import Trace
from banditarium.tasks import Task, WorkerTask

BAR_WIDTH = 30
MOST_ROWS = 12
HEADLINE_KEYS = ["spent", "time", "completed", "best_value"]


def headline(task: Task, trace: Trace) -> str:
    info = trace.last.info
    keys = [*HEADLINE_KEYS, "simple_regret" if "best_value" in info else "cumulative_regret"]
    figures = [f"{key.replace('_', ' ')} {info[key]:.4g}" for key in keys if key in info]
    length = "" if task.horizon is None else f" of {task.horizon:,}"
    return "   ".join([f"step {trace.last.number:,}{length}", *figures])


def as_text(task: Task, trace: Trace) -> str:
    last, lines = trace.last, [headline(task, trace)]
    if task.budget is not None:
        used = last.info["spent" if task.fidelity_dim else "time"]
        lines.append(f"budget  {_bar(used / task.budget)} {used:.4g} of {task.budget:.4g}")
    if task.n_arms:
        most = max(trace.pulls.values(), default=1)
        for arm, pulls in sorted(trace.pulls.most_common(MOST_ROWS)):
            mark = " <" if arm == last.action else ""
            mean = trace.earned[arm] / pulls
            lines.append(
                f"arm {arm:<4}{_bar(pulls / most)} {pulls:>6,} pulls, mean {mean:.3g}{mark}"
            )
    elif isinstance(task, WorkerTask):
        busy = "".join("#" if is_busy else "." for is_busy in last.obs["busy"][: 4 * BAR_WIDTH])
        lines.append(f"workers {busy}")
    elif last.number:
        lines.append(f"played {_brief(task.to_natural(last.action))}, reward {last.reward:.4g}")
    if last.number and "z" in last.info:
        lines.append(f"fidelity {_brief(last.info['z'])}, value {last.obs['value'][0]:.4g}")
    if last.number and task.family == "game":
        lines.append(f"opponent {_brief(last.obs['opponent'])}")
    return "\n".join(lines) + "\n"


def _bar(share: float) -> str:
    return ("#" * round(share * BAR_WIDTH)).ljust(BAR_WIDTH, ".")


def _brief(values: object) -> str:
    return np.array2string(np.asarray(values), precision=3, threshold=12, suppress_small=True)
