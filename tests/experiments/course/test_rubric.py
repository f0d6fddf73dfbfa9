import pytest

from banditarium.errors import DataError
from banditarium.experiments.course.rubric import read_rubric


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("points = 6", "pionts = 6", "part 1: there is no key 'pionts' here; did you mean points"),
        ("points = 4", "", "part 2: the key points is missing"),
        ("points = 4", 'points = "4"', "points must be a valid number, got '4'"),
        ("points = 4", "points = -4", "points must be greater than 0"),
        ("points = 4", "points = 4,5", r"must be TOML.*line \d+"),
        ("seconds = 20", "seconds = 0", r"\[limits\]: seconds must be greater than 0"),
        ("[limits]", "[limit]", "did you mean limits"),
        ("[[parts]]", "[[part]]", "did you mean parts"),
        ("horizon = 30", "horizn = 30", "did you mean horizon"),
        ("horizon = 30", "horizon = 1e9", "runs times steps must be at most"),
        ("horizon = 30", 'executor = "processes"', "cannot hold executor"),
        ("means = [0.1, 0.1, 0.9]", "n_arms = 1e10", "n_arms must be at most the limit"),
        ("0.9]", "1.2]", "bernoulli means must be at most"),
        ("runs = 8", "runs = 1_000_000_000", "runs must be less than or equal to 10000"),
        ("runs = 8", 'metric = "regrets"', "metric must be one of .*'cumulative_regret'"),
        ("full_marks_at = 0.6", "full_marks_at = 0.3", "over no_marks_at"),
        ("full_marks_at = 0.6", "full_marks_at = 80", "full_marks_at must be less than"),
        ('"ucb(c=0.5)"', '"ucd"', "reference: must be one of"),
        ('"ucb(c=0.5)"', '"ucb(k=1)"', "reference: .*keyword argument 'k'"),
        ('"ucb(c=0.5)"', '"boca"', "reference: BOCA cannot play"),
        ('"ucb(c=0.5)"', '"mine.py:UCB"', "reference: there is no file .*mine.py"),
        ('"KArmedBandit-v0"', '"CartPole-v1"', "must be one of 'KArmedBandit-v0'"),
        ('name = "Thompson"', 'name = "UCB"', "different names"),
        (
            'title = "Small"',
            'title = "S"\npass_mark = 70',
            "pass_mark must be less than or equal to 1, got 70",
        ),
        ('title = "Small"', 'title = "S"\nbuilt_in_agents = "no"', "built_in_agents must be"),
        ('title = "Small"', 'title = "S"\nfile = "../agent.py"', "file must be a module's"),
        ('title = "Small"', "title = 1", "title must be text in quotes, got 1"),
        ('title = "Small"', 'title = "S"\npreload = [1]', "each entry of preload must be text"),
        ('title = "Small"', 'title = "S"\nvisibility = "no"', "visibility must be 'visible', "),
        ("seconds = 20", "seconds = inf", "seconds must be a finite number"),
        ("seconds = 20", "second = 20", r"\[limits\]: .*did you mean seconds"),
        ("[limits]", "[[limits]]", "limits must be a table"),
    ],
)
def test_a_fault_is_named(rubric_file, old, new, message):
    rubric_file.write_text(rubric_file.read_text().replace(old, new))
    with pytest.raises(DataError, match=message) as caught:
        read_rubric(rubric_file)
    assert str(rubric_file) in str(caught.value)


def test_a_rubric_saved_on_windows_reads_the_same(rubric, rubric_file):
    text = rubric_file.read_text()
    rubric_file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_rubric(rubric_file) == rubric
    rubric_file.write_text(text, encoding="utf-16")
    with pytest.raises(DataError, match="saved as UTF-8"):
        read_rubric(rubric_file)


def test_a_lone_part_is_told_to_double_its_brackets(rubric_file):
    rubric_file.write_text('title = "Small"\n[parts]\nname = "UCB"')
    with pytest.raises(DataError, match=r"parts must be tables, each headed \[\[parts\]\]"):
        read_rubric(rubric_file)


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(DataError, match="cannot read the rubric"):
        read_rubric(tmp_path / "rubric.toml")
    (tmp_path / "rubric.toml").write_text("#" * (10**6 + 1))
    with pytest.raises(DataError, match="limit of 1,000,000 bytes"):
        read_rubric(tmp_path / "rubric.toml")


def test_given_arms_are_shuffled_without_being_asked(rubric):
    env, best_arms = rubric.parts[0].make_env(), set()
    for seed in range(30):
        env.reset(seed=seed)
        best_arms.add(env.unwrapped.means.argmax())
    assert best_arms == {0, 1, 2}
