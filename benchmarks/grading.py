"""What grading a class costs, beside the same runs in one process.

python benchmarks/grading.py [ASSIGNMENT STUDENTS]

The times are CPU seconds, summed over all processes, so a second core hides none of the cost.
"""

import resource
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from runpy import run_path

import timing  # isort: skip

from assignments import write_solution

from banditarium.experiments.course.grader import grade, judge_of
from banditarium.experiments.course.launcher import SubmissionProcess
from banditarium.experiments.course.lockstep import grading_seed
from banditarium.experiments.course.parts import Part
from banditarium.experiments.course.rubric import read_rubric
from banditarium.experiments.course.team import Team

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
    """A plain loop gives each mean. The parts that mark the method give their scores."""
    checks = {}
    for part in rubric.parts:
        if isinstance(part, Part):
            for agent in (part.baseline, part.reference):
                plain_runs(part, partial(part.make_agent, agent))
        else:
            checks[part.name] = judge_of(part, SEED, is_secret=True)
    for file in files:
        module = run_path(str(file))
        yield [
            checks[part.name].judge(Team(module[part.agent])).score
            if part.name in checks
            else plain_runs(part, module[part.agent])
            for part in rubric.parts
        ]


def side_by_side(rubric, files):
    """As each submission's process closes, its time is read, and the plain loop takes a turn."""
    close, turns = SubmissionProcess.close, in_one_process(rubric, files)
    theirs, plain, expected = [], [], []

    def closing(child):
        theirs.append(sum(child.process.cpu_times()[:2]))  # Nobody waits for it, to be told this.
        close(child)
        plain.append(timing.cpu_seconds(lambda: expected.extend(next(turns, []))))

    def own():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    SubmissionProcess.close, started = closing, own()
    book = grade(rubric, files, SEED, jobs=1)
    SubmissionProcess.close, grading = close, own() - started + sum(theirs) - sum(plain)
    marks = [mark for result in book.grades for mark in result.marks]
    found = [mark.score if mark.regret is None else mark.regret for mark in marks]
    assert all(abs(a - b) < 1e-6 for a, b in zip(found, expected, strict=True)), "the runs differ"
    return {"grading s": grading, "one process s": sum(plain), "ratio": grading / sum(plain)}


def grading_cost(name, students):
    with tempfile.TemporaryDirectory() as folder:
        solution = write_solution(name, Path(folder))
        rubric = read_rubric(Path(folder, "rubric.toml"))
        files = [shutil.copy(solution, Path(folder, f"student{n}.py")) for n in range(students)]
        return {"assignment": name, "students": students} | side_by_side(rubric, files)


if __name__ == "__main__":
    cases = [sys.argv[1:]] if sys.argv[1:] else [("k-armed", 1), ("k-armed", 100), ("linear", 100)]
    timing.show("Grading against one process", (grading_cost(a, int(n)) for a, n in cases))
