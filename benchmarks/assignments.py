"""Each assignment's correct solution, starter and typical mistakes, graded on fresh secret seeds.

python benchmarks/assignments.py [NAME ...]
"""

import secrets
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from pathlib import Path

from banditarium.experiments.course.assignments import ASSIGNMENTS, write_assignment
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.rubric import read_rubric

SEEDS, FEW_SEEDS = 20, 3
CLOSE_CALLS = ["correct", "no-exploration"]  # The rest are far from a pass, and get the few seeds.
SOLUTIONS = Path(__file__).parents[1] / "tests/experiments/course/solutions"
PPO_SETTINGS = 'return {"gamma": 0.95, "gae_lambda": 0.3, "ent_coef": 0.03}  #'

RANDOM = """
class Player(bt.Agent):
    def act(self, obs):
        if self.task.n_arms:
            return self.rng.integers(self.task.n_arms)
        return self.task.action(self.rng.uniform(-1, 1, self.task.dim))
"""
# The last of the K-armed rubric's means is the best, and the point is Hartmann3's maximum.
MEMORISED = """
class Player(bt.Agent):
    def act(self, obs):
        return 4 if self.task.n_arms else self.task.action([-0.771, 0.111, 0.705][: self.task.dim])
"""


def replaced(source, replacements):
    for old, new in replacements.items():
        assert old in source, old
        source = source.replace(old, new)
    return source


def write_submissions(name, folder, ppo_steps=None, with_mistakes=True):
    """The assignment's rubric, and a folder for each kind of submission."""
    write_assignment(name, folder / "starter")
    rubric = read_rubric(folder / "starter/rubric.toml")
    mistakes = tomllib.loads((SOLUTIONS / "mistakes.toml").read_text())[name]
    for kind, replacements in ({"correct": {}} | (mistakes if with_mistakes else {})).items():
        write_assignment(name, folder / kind)
        if name == "ppo":
            train(folder / kind / "train.py", replacements, ppo_steps)
        else:
            solution = (SOLUTIONS / f"{name.replace('-', '_')}.py").read_text()
            (folder / kind / rubric.file).write_text(replaced(solution, replacements))
    aliases = "".join(f"{part.agent} = Player\n" for part in rubric.parts)
    for kind, player in [("random", RANDOM), ("memorised", MEMORISED)]:
        (folder / kind).mkdir()
        (folder / kind / rubric.file).write_text(f"import banditarium as bt\n{player}{aliases}")
    return rubric, sorted(folder.iterdir())


def train(script, replacements, steps):
    """Complete the starter's script as a student would, and run it."""
    completion = {"raise NotImplementedError(": PPO_SETTINGS}
    if steps:
        completion["STEPS = "] = f"STEPS = {steps}  # "
    script.write_text(replaced(script.read_text(), completion | replacements))
    subprocess.run([sys.executable, script], check=True)


def on_secret_seeds(name, seeds=SEEDS):
    by_kind = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        rubric, submissions = write_submissions(name, Path(folder))
        close_calls = [path for path in submissions if path.name in CLOSE_CALLS]
        for number in range(seeds):
            chosen = submissions if number < FEW_SEEDS else close_calls
            for result in grade(rubric, chosen, secrets.randbits(63), jobs=1).grades:
                by_kind[result.name].append(result)
    for kind, grades in by_kind.items():
        scores = [result.score for result in grades]
        progress = [
            [mark.progress for mark in marks if mark.progress is not None]
            for marks in zip(*(result.marks for result in grades), strict=True)
        ]
        yield {
            "submission": kind,
            "full marks": f"{scores.count(rubric.points)} of {len(grades)}",
            "fails": f"{sum(not result.passed for result in grades)} of {len(grades)}",
            "lowest": min(scores),
            "highest": max(scores),
            "progress in each part": "; ".join(
                f"{min(values):.2f} to {max(values):.2f}" for values in progress if values
            ),
        }


if __name__ == "__main__":
    import timing

    for name in sys.argv[1:] or ASSIGNMENTS:
        timing.show(name, on_secret_seeds(name))
