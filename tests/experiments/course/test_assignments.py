"""Short versions of benchmarks/assignments.py: one seed, and fewer runs."""

import ast
from dataclasses import replace

import pytest

from banditarium.errors import SettingError, StorageError
from banditarium.experiments.course.assignments import ASSIGNMENTS, write_assignment
from banditarium.experiments.course.grader import grade
from banditarium.experiments.course.rubric import read_rubric


def shortened(rubric, by):
    return replace(rubric, parts=[replace(part, runs=part.runs // by) for part in rubric.parts])


@pytest.mark.parametrize(
    ("name", "by"), [("k-armed", 3), ("gp", 2), ("multi-fidelity", 4), ("workers", 5), ("games", 4)]
)
def test_only_the_correct_solution_passes(name, by, write_submissions, tmp_path):
    rubric, submissions = write_submissions(name, tmp_path)
    grades = {g.name: g for g in grade(shortened(rubric, by), submissions, jobs=1).grades}
    assert grades.pop("correct").score == 100
    assert grades.pop("starter").problem == "it is not written yet"
    assert {"random", "memorised", "flipped-sign", "no-exploration"} <= set(grades)
    if name == "workers":
        del grades["no-exploration"]  # Too often lucky in so few runs: see the next test.
    assert [name for name, result in grades.items() if result.passed or result.problem] == []


def test_greedy_workers_fail_over_all_of_the_runs(write_submissions, tmp_path):
    rubric, _ = write_submissions("workers", tmp_path)
    (greedy,) = grade(rubric, [tmp_path / "no-exploration"]).grades
    assert not greedy.problem
    assert not greedy.passed, greedy


def test_a_briefly_trained_policy_is_graded_from_its_folder(write_submissions, tmp_path):
    rubric, submissions = write_submissions("ppo", tmp_path, 150_000, with_mistakes=False)
    grades = {g.name: g for g in grade(shortened(rubric, 6), submissions, jobs=1).grades}
    assert grades["correct"].marks[0].progress > 0.5
    assert "run train.py first" in grades["starter"].problem
    assert grades["random"].score == grades["memorised"].score == 0


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_starter_defines_every_graded_class(name, tmp_path):
    write_assignment(name, tmp_path)
    starter = ast.parse((tmp_path / "agent.py").read_text())
    classes = {node.name for node in starter.body if isinstance(node, ast.ClassDef)}
    assert {part.agent for part in read_rubric(tmp_path / "rubric.toml").parts} <= classes
    assert "banditarium grade rubric.toml" in (tmp_path / "handout.md").read_text()


def test_an_edited_file_is_kept_and_nothing_else_is_written(tmp_path):
    assert write_assignment("gp", tmp_path) == write_assignment("gp", tmp_path)
    (tmp_path / "agent.py").write_text("my work")
    (tmp_path / "rubric.toml").unlink()
    with pytest.raises(StorageError, match=r"agent\.py exists"):
        write_assignment("gp", tmp_path)
    assert (tmp_path / "agent.py").read_text() == "my work"
    assert not (tmp_path / "rubric.toml").exists()


def test_an_unknown_assignment_lists_the_known(tmp_path):
    with pytest.raises(SettingError, match="'k-armed', 'gp'"):
        write_assignment("bandits", tmp_path)
