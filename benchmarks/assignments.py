"""Each assignment's two right solutions and its likely slips, marked on fresh secret seeds.

python benchmarks/assignments.py [--seeds N] [NAME ...]

The grader's own judges mark them in this process, which gives the same marks (see grading.py). A
slip meets only the parts that mark its class's method, where there are any: it loses at least that.
"""

import argparse
import secrets
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path
from runpy import run_path

from tqdm import trange

from banditarium.experiments.course.assignments import ASSIGNMENTS, write_assignment
from banditarium.experiments.course.grader import judge_of
from banditarium.experiments.course.parts import MethodPart
from banditarium.experiments.course.rubric import read_rubric
from banditarium.experiments.course.team import Team

SOLUTIONS = Path(__file__).parents[1] / "tests/experiments/course/solutions"
PPO_SETTINGS = {
    "right": 'return {"gamma": 0.95, "gae_lambda": 0.3, "ent_coef": 0.03}  #',
    "right-plain": "return dict(gamma=0.9, gae_lambda=0.5, ent_coef=0.02)  #",
}


def replaced(source, replacements):
    for old, new in replacements.items():
        assert old in source, old
        source = source.replace(old, new)
    return source


def write_solution(name, folder, style="right", replacements=(), ppo_steps=None):
    write_assignment(name, folder)
    if name == "ppo":
        completion = {"raise NotImplementedError(": PPO_SETTINGS[style]}
        if ppo_steps:
            completion["STEPS = "] = f"STEPS = {ppo_steps}  # "
        script = folder / "train.py"
        script.write_text(replaced(script.read_text(), completion | dict(replacements)))
        subprocess.run([sys.executable, script], check=True)
    else:
        file = f"{name}{style.removeprefix('right')}.py".replace("-", "_")
        source = replaced((SOLUTIONS / file).read_text(), dict(replacements))
        (folder / "agent.py").write_text(source)
    return folder / "agent.py"


def slips(name, folder):
    """From the class that each spoils, and its own name, to the spoilt class."""
    mistakes = tomllib.loads((SOLUTIONS / "mistakes.toml").read_text())[name]
    files = {
        (agent, slip): write_solution(name, folder / agent / slip, replacements=replacements)
        for agent, table in mistakes.items()
        for slip, replacements in table.items()
    }
    return {key: run_path(str(file))[key[0]] for key, file in files.items()}


def loss(judges, agent, kind):
    """The points that a class surely loses."""
    own = [judge for judge in judges if judge.part.agent == agent]
    own = [judge for judge in own if isinstance(judge.part, MethodPart)] or own
    return sum(judge.part.points - judge.judge(Team(kind)).score for judge in own)


def on_secret_seeds(name, seeds):
    full, lost, progress = defaultdict(int), defaultdict(int), defaultdict(list)
    with tempfile.TemporaryDirectory() as text:
        folder = Path(text)
        right = {s: run_path(str(write_solution(name, folder / s, s))) for s in PPO_SETTINGS}
        rubric, wrong = read_rubric(folder / "right/rubric.toml"), slips(name, folder)
        for _ in trange(seeds, desc=name):
            seed = secrets.randbits(63)
            judges = [judge_of(part, seed, is_secret=True) for part in rubric.parts]
            for style, module in right.items():
                marks = [judge.judge(Team(module[judge.part.agent])) for judge in judges]
                full[style] += all(mark.score == mark.part.points for mark in marks)
                for mark in marks:
                    if mark.progress is not None:
                        progress[style, mark.part.name].append(mark.progress)
                    if mark.score < mark.part.points:
                        print(f"{style} lost marks in {mark.part.name} on seed {seed}", flush=True)
            for (agent, slip), kind in wrong.items():
                lost[f"{agent}: {slip}"] += (
                    caught := loss(judges, agent, kind) >= rubric.points / 5
                )
                if not caught:
                    print(f"{agent}: {slip} was not caught on seed {seed}", flush=True)
    for style, count in full.items():
        lowest = ", ".join(f"{min(v):.2f}" for (s, _), v in progress.items() if s == style)
        outcome = f"full marks (lowest progress {lowest})"
        yield {"submission": style, "outcome": outcome, "seeds": f"{count} of {seeds}"}
    for slip, count in lost.items():
        yield {"submission": slip, "outcome": "loses a fifth", "seeds": f"{count} of {seeds}"}


if __name__ == "__main__":
    import timing

    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=ASSIGNMENTS)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for name in arguments.names:
        timing.show(name, on_secret_seeds(name, arguments.seeds))
