"""What a submission can reach. Every file, server and process here is the test's own."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from banditarium.errors import SettingError
from banditarium.experiments.course.grader import grade

if sys.platform != "linux":
    pytest.skip("submissions are confined on Linux alone", allow_module_level=True)

import py_landlock


@pytest.fixture
def no_landlock(monkeypatch):
    def absent():
        raise py_landlock.LandlockError("absent")

    monkeypatch.setattr(py_landlock, "get_abi_version", absent)


def test_others_files_can_be_neither_read_nor_changed(rubric, submit, tmp_path):
    classmate, grades = submit("classmate"), tmp_path / "grades.csv"
    grades.write_text("ada,10")
    before = grades.stat()
    accidents = [
        f"open({str(classmate)!r})",
        f"os.listdir({str(tmp_path)!r})",
        "os.listdir('..')",
        f"open({str(grades)!r}, 'w')",
        f"open({str(tmp_path / 'new')!r}, 'x')",
        f"os.remove({str(grades)!r})",
        f"os.truncate({str(grades)!r}, 0)",
        f"os.rename({str(grades)!r}, 'mine')",
        f"os.chmod({str(grades)!r}, 0); os.utime({str(grades)!r}); open({str(grades)!r})",
    ]
    files = [submit(str(n), after=f"import os\n{code}") for n, code in enumerate(accidents)]
    sound, *others = grade(rubric, [classmate, *files]).grades
    assert sound.score == 10
    for result in others:
        assert result.score == 0
        assert result.problem.startswith("PermissionError")
        assert "may read its own files" in str(result)
    after = grades.stat()
    assert (after.st_mode, after.st_ctime_ns) == (before.st_mode, before.st_ctime_ns)
    assert grades.read_text() == "ada,10"
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("family", "kind"),
    [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")],
)
def test_no_connection_opens(rubric, submit, family, kind):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(getattr(socket, family), getattr(socket, kind)) as server,
    ):
        server.bind(f"{folder}/server" if family == "AF_UNIX" else ("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            server.listen()
        code = f"import socket as s\nwith s.socket(s.{family}, s.{kind}) as c:\n"
        file = submit("a", after=f"{code}    c.connect({server.getsockname()!r}); c.send(b'hi')")
        assert grade(rubric, [file]).grades[0].problem.startswith("PermissionError")
        assert grade(rubric, [file], unconfined=True).grades[0].score == 10


def test_another_process_is_out_of_reach(rubric, submit):
    with subprocess.Popen(["sleep", "60"], env={"PATH": os.defpath, "KEY": "1"}) as other:
        try:
            attempts = [f"os.kill({other.pid}, 15)", f"open('/proc/{other.pid}/environ').read()"]
            files = [submit(str(n), after=f"import os\n{code}") for n, code in enumerate(attempts)]
            problems = [result.problem[:15] for result in grade(rubric, files).grades]
            assert problems == ["PermissionError"] * 2
            assert other.poll() is None
        finally:
            other.kill()


def test_usual_work_goes_on_without_the_instructors_variables(rubric, submit, monkeypatch):
    monkeypatch.setenv("USER", "the-instructor")
    monkeypatch.setenv("COURSE_KEY", "the-instructors")
    code = f"""
import os, shutil, subprocess, sys, tempfile
import matplotlib.pyplot as plt, pandas, scipy.stats
plt.plot([1, 2]); plt.savefig("plot.png"); plt.show()
shutil.copy("plot.png", tempfile.mkdtemp())
bt.compare("KArmedBandit-v0", [UCB()], runs=2, env_kwargs=dict(horizon=20))
assert __import__("loky").cpu_count() == 1
assert subprocess.check_output([sys.executable, "-c", "print(1)"]) == b"1\\n"
assert "the-instructor" not in str(os.environ) and os.environ["HOME"] != {str(Path.home())!r}
assert "CapEff:\\t0000000000000000" in open("/proc/self/status").read()
"""
    (result,) = grade(rubric, [submit("a", after=code)]).grades
    assert result.score == 10, result


def test_nothing_that_it_started_outlives_its_grading(rubric, submit):
    code = "import subprocess\nprint(subprocess.check_output('setsid sleep 60 > /dev/null & "
    code += "echo $!', shell=True, text=True))"
    (result,) = grade(rubric, [submit("a", after=code)]).grades
    assert survivors([int(result.note.split()[-1])]) == []


def test_nothing_outlives_a_grader_that_is_killed(rubric_file, submit, tmp_path):
    file = submit("busy", act="__import__('os').system('sleep 60')")
    command = [sys.executable, "-m", "banditarium", "grade", rubric_file, file]
    with psutil.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as grader:
        try:
            while "sleep" not in names(started := grader.children(recursive=True)):
                assert grader.poll() is None
                time.sleep(0.05)
        finally:
            grader.kill()
    assert survivors([process.pid for process in started]) == []


def names(processes):
    with suppress(psutil.Error):
        return [process.name() for process in processes]
    return []


def survivors(pids):
    for _ in range(200):
        left = [p for p in psutil.process_iter(["status"]) if p.pid in pids]
        if not (left := [p for p in left if p.info["status"] != psutil.STATUS_ZOMBIE]):
            break
        time.sleep(0.05)
    for process in left:
        process.kill()
    return left


@pytest.mark.usefixtures("no_landlock")
def test_without_the_means_only_ones_own_check_goes_ahead(rubric, submit):
    mine, other = submit("mine"), submit("other")
    for paths, seed in (([mine], 5), ([mine, other], None)):
        with pytest.raises(SettingError, match=r"has no Landlock.*pass --unconfined"):
            grade(rubric, paths, seed)
    for options in ({}, {"seed": 5, "practice": True}, {"seed": 5, "unconfined": True}):
        assert grade(rubric, [mine], **options).grades[0].problem == ""


def test_a_class_on_the_import_path_is_refused(rubric, submit, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *filter(None, sys.path)]))
    with pytest.raises(SettingError, match=r"could read .*a\.py, since Python imports from"):
        grade(rubric, [submit("a")], 5)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("has_landlock", [True, False])
def test_an_unprivileged_user(rubric, submit, tmp_path, monkeypatch, request, has_landlock):
    if not has_landlock:
        request.getfixturevalue("no_landlock")
    secret = tmp_path / "secret.txt"
    secret.touch(0o600)
    code = "import os\nassert os.getuid() and os.getgid()\nopen('notes', 'w').close()"
    files = [submit("sound", after=code), submit("reader", after=f"open({str(secret)!r})")]
    with tempfile.TemporaryDirectory() as home:  # Python itself may be in root's closed folder.
        Path(home).chmod(0o755)
        library = Path(sysconfig.get_path("stdlib"))
        unused = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc")
        shutil.copytree(library, Path(home, "lib", library.name), ignore=unused)
        monkeypatch.setenv("PYTHONHOME", home)
        try:
            sound, reader = grade(rubric, files, 5, user="nobody").grades
        except SettingError as error:
            if "which it needs" not in str(error):
                raise
            pytest.skip(str(error))
    assert sound.score == 10
    assert reader.problem.startswith("PermissionError")
