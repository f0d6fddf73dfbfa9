"""What grading a class costs, beside the same runs in a plain loop in one process."""

import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from runpy import run_path

import timing  # isort: skip

from assignments import SOLUTIONS

from banditarium.experiments.course import launcher
from banditarium.experiments.course.assignments import write_assignment
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.lockstep import grading_seed
from banditarium.experiments.course.rubric import read_rubric
from banditarium.experiments.running.parsing import parse_agent

SEED = 1


def plain_runs(part, make_agent):
    env, total = part.make_env().unwrapped, 0.0
    for run in range(part.runs):
        obs, info = env.reset(seed=grading_seed(SEED, part, run))
        agent, done = make_agent(), False
        agent.reset(env.task, run)
        while not done:
            action = agent.act(obs)
            obs, reward, done, _, info = env.step(action)
            agent.update(action, reward, obs)
        total += info[part.metric]
    return total / part.runs


def in_one_process(rubric, files):
    for part in rubric.parts:
        for agent in (part.baseline, part.reference):
            plain_runs(part, partial(parse_agent, agent))
    modules = [run_path(str(file)) for file in files]
    return [plain_runs(part, module[part.agent]) for module in modules for part in rubric.parts]


def grading_cost(students, name="k-armed", preload=()):
    """Wall-clock seconds with one job, so that a second core hides none of the cost."""
    with tempfile.TemporaryDirectory() as folder:
        write_assignment(name, folder)
        rubric = replace(read_rubric(Path(folder, "rubric.toml")), preload=list(preload))
        files = [Path(folder, f"student{number}.py") for number in range(students)]
        for file in files:
            file.write_text((SOLUTIONS / f"{name.replace('-', '_')}.py").read_text())
        started = time.perf_counter()
        book = grade(rubric, files, SEED, jobs=1)
        graded = time.perf_counter()
        expected = in_one_process(rubric, files)
        grading, plain = graded - started, time.perf_counter() - graded
    found = [mark.regret for result in book.grades for mark in result.marks]
    assert all(abs(a - b) < 1e-6 for a, b in zip(found, expected, strict=True)), "the runs differ"
    return {
        "assignment": name,
        "students": students,
        "preload": ", ".join(preload),
        "start": "fork" if launcher.CAN_FORK else "new interpreter",
        "grading s": grading,
        "one process s": plain,
        "ratio": grading / plain,
    }


def all_cases():
    yield from (grading_cost(students) for students in (1, 100))
    for forks in dict.fromkeys([launcher.CAN_FORK, False]):  # Windows and macOS do not.
        launcher.CAN_FORK = forks
        yield grading_cost(10)
        yield grading_cost(10, "gp")
        yield grading_cost(10, preload=["stable_baselines3"])  # As the PPO assignment does.


if __name__ == "__main__":
    timing.show("Grading against one process", all_cases())
