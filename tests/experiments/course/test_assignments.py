"""Short versions of benchmarks/assignments.py: one seed, fewer runs and fewer slips."""

import ast
from dataclasses import replace
from pathlib import Path
from runpy import run_path

import pytest

from banditarium.errors import SettingError, StorageError
from banditarium.experiments.course.assignments import ASSIGNMENTS, write_assignment
from banditarium.experiments.course.grader import grade, judge_of
from banditarium.experiments.course.gradescope import longest_minutes
from banditarium.experiments.course.parts import Part
from banditarium.experiments.course.rubric import read_rubric
from banditarium.experiments.course.team import Team

OLD_RUBRICS = Path(__file__).with_name("rubrics-0.1.0")


def shortened(part, by):
    if isinstance(part, Part):
        return replace(part, runs=part.runs // by, no_marks_at=0.1, full_marks_at=0.4)
    if part.agent == "GPTS":  # Its slips change the chances least.
        return replace(part, samples=60)
    return replace(part, histories=max(part.histories // by, 2), samples=part.samples and 40)


@pytest.mark.parametrize(
    ("name", "slips"),
    [
        ("k-armed", ["greedy", "no-root", "pulls-for-losses"]),
        ("linear", ["no-root", "next-rounds-features"]),
        ("gp", ["variance-for-sigma", "covariance-for-root", "independent-draws"]),
        ("multi-fidelity", ["random-cheap-then-best", "no-root-in-the-gap"]),
        ("workers", ["greedy", "one-sample-for-a-batch"]),
        ("safe", ["safe-by-the-mean", "never-moves"]),
        ("games", ["follows-the-leader", "flipped-sign", "no-optimism"]),
    ],
)
def test_right_work_gets_full_marks_and_slips_lose_a_fifth(name, slips, benchmark_kit, tmp_path):
    kit = benchmark_kit
    right = run_path(str(kit.write_solution(name, tmp_path / "right", "right-plain")))
    rubric = read_rubric(tmp_path / "right/rubric.toml")
    judges = [judge_of(shortened(part, 5), 1, is_secret=True) for part in rubric.parts]
    for judge in judges:
        mark = judge.judge(Team(right[judge.part.agent]))
        assert mark.is_full, mark.feedback
    wrong = {key: kind for key, kind in kit.slips(name, tmp_path).items() if key[1] in slips}
    assert {slip for _, slip in wrong} == set(slips)
    assert rubric.points == 100
    assert longest_minutes(rubric) <= 10  # Gradescope's default timeout.
    assert [key for key, kind in wrong.items() if kit.loss(judges, key[0], kind) < 20] == []


def test_a_briefly_trained_policy_is_graded_from_its_folder(benchmark_kit, tmp_path):
    benchmark_kit.write_solution("ppo", tmp_path / "right", ppo_steps=150_000)
    write_assignment("ppo", tmp_path / "starter")
    rubric = read_rubric(tmp_path / "starter/rubric.toml")
    rubric = replace(rubric, parts=[shortened(rubric.parts[0], 6)])
    right, starter = grade(rubric, [tmp_path / "right", tmp_path / "starter"], jobs=1).grades
    assert right.marks[0].progress > 0.5
    assert "run train.py first" in starter.problem


def test_the_rubrics_of_the_first_release_load_and_grade(submit):
    rubrics = {file.stem: read_rubric(file) for file in OLD_RUBRICS.iterdir()}
    assert [rubric.points for rubric in rubrics.values()] == [100] * 6
    (result,) = grade(rubrics["k-armed"], [submit("agent")], 7).grades
    assert [mark.score for mark in result.marks] == [40, 30, 30]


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
    with pytest.raises(SettingError, match="'k-armed', 'linear'"):
        write_assignment("bandits", tmp_path)
