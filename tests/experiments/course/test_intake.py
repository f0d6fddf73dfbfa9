"""Submissions as they arrive."""

import zipfile

import pytest

from banditarium.errors import DataError
from banditarium.experiments.course.assignments import write_assignment
from banditarium.experiments.course.failure import Failure
from banditarium.experiments.course.intake.submissions import named
from banditarium.experiments.course.intake.unpacking import copy_to

RIGHT = "class UCB:\n    c = 2\n"
ROSTER = """---
submission_11:
  :submitters:
  - :name: Ada Ló
    :sid: '1'
  - :name: Bo
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: 2026-01-01 10:00:00.000000000 Z
submission_12:
  :submitters:
  - :name: "../Cy"
"""


@pytest.fixture
def write(tmp_path):
    def at(name, content=RIGHT):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return at


@pytest.fixture
def unpack(tmp_path_factory):
    """From each student to the folder that is graded."""

    def of(*paths):
        folders = {}
        for name, submission in named(paths, "agent.py").items():
            folders[name] = tmp_path_factory.mktemp("copy")
            copy_to(folders[name], submission(), "agent.py", ["UCB"])
        return folders

    return of


@pytest.fixture(params=["zip", "folder", "each of the folder"])
def arrive(request, write, zipped, tmp_path):
    def paths(files):
        if request.param == "zip":
            return [write("sent.zip", zipped(files))]
        tops = {tmp_path / "sent" / name.split("/")[0] for name in files}
        for name, content in files.items():
            write(f"sent/{name}", content)
        return [tmp_path / "sent"] if request.param == "folder" else sorted(tops)

    return paths


def code(folders):
    return {name: (folder / "agent.py").read_text() for name, folder in folders.items()}


def test_moodle(arrive, unpack, zipped):
    files = {
        "Ada Ló_11_assignsubmission_file_/agent (1).py": "ada",
        "Ada Ló_11_assignsubmission_onlinetext_/onlinetext.html": "Sorry, late.",
        "Ada Ló_12_assignsubmission_file/hw.zip": zipped({"hw/agent.py": "namesake"}),
        "Bo_13_assignsubmission_file_hw1.py": "bo",
    }
    assert code(unpack(*arrive(files))) == {
        "Ada Ló (11)": "ada",
        "Ada Ló (12)": "namesake",
        "Bo (13)": "bo",
    }


def test_canvas(arrive, unpack):
    files = {
        "loada_11_900001_agent-2.py": "ada",
        "loada_11_900002_helpers-1.py": "more",
        "bo_LATE_12_900003_my_agent.py": "bo",
    }
    folders = unpack(*arrive(files))
    assert code(folders) == {"loada (11)": "ada", "bo (12)": "bo"}
    assert (folders["loada (11)"] / "helpers.py").read_text() == "more"
    assert not list(folders["bo (12)"].glob("helpers*"))


def test_gradescope(arrive, unpack):
    files = {"submission_11/hw1.py": "pair", "submission_12/agent.py": "cy"}
    files["submission_metadata.yml"] = ROSTER
    paths = arrive({f"assignment_7_export/{name}": text for name, text in files.items()})
    assert code(unpack(*paths)) == {"Ada Ló & Bo (11)": "pair", "Cy (12)": "cy"}


def test_names_come_from_the_file_or_its_folder_and_never_collide(write):
    paths = map(write, ["a/agent.py", "b/hw.py", "c/HW.ipynb", "b/hw.py", "...py", "d/agent.zip"])
    assert list(named(paths, "agent.py")) == ["a", "hw", "HW (2)", "submission", "d"]


def test_a_missing_path_is_refused(tmp_path):
    with pytest.raises(DataError, match="no submission at"):
        named([tmp_path / "typo.py"], "agent.py")


@pytest.mark.parametrize(
    "files",
    [
        {"hw/agent.py": RIGHT, "__MACOSX/hw/._agent.py": "\0", "hw/.venv/agent.py": ""},
        {"hw\\Agent.PY": RIGHT, "hw\\old\\agent.py": ""},
        {"submission_2/agent.py": RIGHT},
        {"hw1.py": RIGHT, "plots.py": "import hw1"},
        {"agent.py": RIGHT, "policy.zip": "weights, which are not unpacked"},
    ],
)
def test_the_file_that_is_meant_is_found(files, write, zipped, unpack):
    assert code(unpack(write("ada.zip", zipped(files)))) == {"ada": RIGHT}


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"a/agent.py": "", "b/agent.py": ""}, "unclear which file is meant: a/agent.py, b/agent"),
        ({"agent.py": "", "agent (1).py": ""}, r"meant: agent \(1\).py, agent.py"),
        ({"v1.py": RIGHT, "v2.py": RIGHT, "plots.py": ""}, "meant: v1.py, v2.py$"),
        ({"a.zip": "", "b.zip": ""}, "meant: a.zip, b.zip"),
        ({"report.pdf": ""}, "no Python file or notebook, only report.pdf"),
        ({"agent.py": RIGHT.encode("utf-16")}, "agent.py is not saved as UTF-8"),
        ({"hw.ipynb": "<html>"}, "hw.ipynb is not a notebook"),
        ({"hw.zip": "no zip"}, "cannot be read: File is not a zip file"),
        ({"agent.py": "", "../escaped.py": ""}, "path outside itself: ../escaped.py"),
        ({"agent.py": "", "a\\..\\..\\escaped.py": ""}, "path outside itself"),
        ({"agent.py": "", "C:/escaped.py": ""}, "path outside itself"),
        ({f"{number}.py": "" for number in range(2_001)}, "over the limit"),
    ],
)
def test_the_feedback_names_the_cause(files, problem, write, zipped, unpack, tmp_path):
    with pytest.raises(Failure, match=problem):
        unpack(write("ada.zip", zipped(files)))


def test_a_file_that_was_passed_over_is_named(write, notebook, tmp_path):
    write("ada/agent.py")
    write("ada/hw.ipynb", notebook(RIGHT))
    files = named([tmp_path / "ada"], "agent.py")["ada"]()
    note = copy_to(tmp_path / "copy", files, "agent.py", ["UCB"])
    assert note == "Graded agent.py, and not hw.ipynb."


def test_an_untouched_starter_gives_way_to_the_students_work(write, unpack, tmp_path):
    write_assignment("k-armed", tmp_path / "ada")
    starter = tmp_path / "ada/agent.py"
    write("ada/work.py", RIGHT)
    starter.write_bytes(starter.read_bytes().replace(b"\n", b"\r\n"))
    assert code(unpack(tmp_path / "ada")) == {"ada": RIGHT}
    starter.write_text(starter.read_text() + "# Begun.")
    assert code(unpack(tmp_path / "ada"))["ada"].endswith("# Begun.")


def test_what_is_too_large_is_refused_unread(write, zipped, unpack, tmp_path, monkeypatch):
    with write("folder/log.bin").open("wb") as file:
        file.truncate(201 * 10**6)
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("agent.py", RIGHT)
        archive.getinfo("agent.py").file_size = 201 * 10**6
    monkeypatch.delattr(zipfile.ZipFile, "open")
    for path in (write("folder/agent.py").parent, tmp_path / "big.zip"):
        with pytest.raises(Failure, match="limit of 200 MB"):
            unpack(path)


def test_a_link_brings_no_file_along(write, unpack):
    folder = write("ada/agent.py").parent
    (folder / "seed.txt").symlink_to(write("secret.txt"))
    assert [path.name for path in unpack(folder)["ada"].iterdir()] == ["agent.py"]


@pytest.mark.parametrize(
    "cells",
    [
        ["%matplotlib inline\n!pip install a \\\n  b\npip install c", "found = !ls\nlen?", RIGHT],
        ["if True:\n    !echo don't (\n    C = (5\n    % 3)", "class UCB:\n    c = C"],
        ["text = '''\n!a\n'''", "%%time\nclass UCB:\n    c = len(text.strip())"],
        ["%%bash\nclass of 2027", "class UCB: c = 1", RIGHT, "to do: plots"],
        ["from google.colab import drive", RIGHT, "result = UCB().play()\ndisplay(result)"],
        [
            "class UCB:\n    c = property(lambda _: f())",
            "def f(): return C[0]",
            "C = []\nC.append(2)",
        ],
        ["C = 2", "class UCB: c = C", "display(C)"],
        ["C, D = 4 / 2, -1", "class UCB: c = C", "display(C, D)"],
        ["C: float = 2", "class UCB: c = C", "display(C)"],
        ["class UCB: pass", "UCB.c = 2"],
        [f"%%writefile agent.py\n{RIGHT}", "from agent import UCB"],
    ],
)
def test_a_notebook_gives_its_classes_and_runs_nothing_else(cells, write, notebook, unpack):
    (folder,) = unpack(write("ada.ipynb", notebook(*cells))).values()
    namespace = {}
    exec((folder / "agent.py").read_text(), namespace)
    assert namespace["UCB"]().c == 2


def test_a_syntax_error_names_its_cell(write, notebook, unpack):
    with pytest.raises(Failure, match=r"syntax error in ada.ipynb, code cell 2: .*line 2"):
        unpack(write("ada.ipynb", notebook("x = 1", "class UCB:\n    def act(:")))
