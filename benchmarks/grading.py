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

import psutil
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
    return [
        checks[part.name].judge(Team(module[part.agent])).score
        if part.name in checks
        else plain_runs(part, module[part.agent])
        for module in map(run_path, map(str, files))
        for part in rubric.parts
    ]


def timed_grading(rubric, files):
    """Nobody waits for a submission's process, so its time is read as it is closed."""
    theirs, close = [], SubmissionProcess.close

    def closing(child):
        theirs.append(sum(psutil.Process(child.process.pid).cpu_times()[:2]))
        close(child)

    def own():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    SubmissionProcess.close, started = closing, own()
    book = grade(rubric, files, SEED, jobs=1)
    SubmissionProcess.close = close
    return book, own() - started + sum(theirs)


def grading_cost(name, students):
    with tempfile.TemporaryDirectory() as folder:
        solution = write_solution(name, Path(folder))
        rubric = read_rubric(Path(folder, "rubric.toml"))
        files = [shutil.copy(solution, Path(folder, f"student{n}.py")) for n in range(students)]
        book, grading = timed_grading(rubric, files)
        started = time.process_time()
        expected = in_one_process(rubric, files)
        plain = time.process_time() - started
    marks = [mark for result in book.grades for mark in result.marks]
    found = [mark.score if mark.regret is None else mark.regret for mark in marks]
    assert all(abs(a - b) < 1e-6 for a, b in zip(found, expected, strict=True)), "the runs differ"
    return {
        "assignment": name,
        "students": students,
        "grading s": grading,
        "one process s": plain,
        "ratio": grading / plain,
    }


if __name__ == "__main__":
    cases = [sys.argv[1:]] if sys.argv[1:] else [("k-armed", 1), ("k-armed", 100), ("gp", 100)]
    timing.show("Grading against one process", (grading_cost(a, int(n)) for a, n in cases))
