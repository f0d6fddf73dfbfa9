"""Starting submissions' processes.

Where forking is safe, one clean interpreter does the imports and is forked for each submission:
imports would otherwise take much of a class's time (see benchmarks/grading.py). The grader itself
is never forked, because its memory holds the seed. `multiprocessing` would not do: it hands each
child the grader's command line and runs its main script again.
"""

import gc
import importlib.util
import os
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import psutil

from banditarium import pools
from banditarium.errors import BanditariumError, SettingError
from banditarium.experiments.course.child import serve
from banditarium.experiments.course.confinement import VARIABLES, available

CAN_FORK = sys.platform == "linux"  # Windows cannot, and macOS's system libraries may crash.

# Only what Python needs to start: the rest of an instructor's environment may hold secrets.
_INHERITED = [
    *("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "TMPDIR", "USER"),
    *("SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "USERPROFILE", "USERNAME", "TEMP", "TMP"),
]


@dataclass
class SubmissionProcess:
    """A process that leads a session of its own, so that whatever it starts ends with it."""

    process: psutil.Process
    requests: IO[bytes]
    replies: IO[bytes]

    def __post_init__(self) -> None:
        self.family = [self.process]

    def find_family(self) -> None:
        """It is empty once the process has gone."""
        try:
            self.family = [self.process, *self.process.children(recursive=True)]
        except psutil.Error:
            self.family = []

    def kill(self) -> None:
        pools.kill_family(self.process.pid)

    def close(self) -> None:
        self.kill()
        for pipe in (self.requests, self.replies):
            with suppress(OSError):  # Closing flushes, and nobody is reading.
                pipe.close()
        if isinstance(self.process, psutil.Popen):
            self.process.wait()


class Launcher:
    """Starts processes that have imported `preload`. Several threads may share it."""

    def __init__(self, preload: list[str]) -> None:
        for name in preload:
            if importlib.util.find_spec(name.partition(".")[0]) is None:
                raise SettingError(f"the rubric preloads {name}, which is not installed")
        self.is_closed = False
        self._preload = preload
        self._lock = threading.Lock()
        self._server: Any = None
        if CAN_FORK:
            self._socket, theirs = socket.socketpair()
            with theirs:
                self._server = self._python("fork", stdin=theirs, stdout=subprocess.DEVNULL)

    def start(self, log: IO[bytes]) -> SubmissionProcess:
        """All that the process prints goes to `log`."""
        try:
            with self._lock:
                if self.is_closed:
                    raise BanditariumError("grading was stopped")
                child = self._fork(log) if self._server else self._spawn(log)
            if child.replies.readline():
                return child
            child.close()
        except (OSError, psutil.Error) as error:
            raise BanditariumError(f"cannot start a submission's process: {error}") from error
        raise BanditariumError(f"cannot start a submission's process with preload={self._preload}")

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            if self._server:
                self._socket.close()
                self._server.kill()
                self._server.wait()

    def _spawn(self, log: IO[bytes]) -> SubmissionProcess:
        process = self._python("serve", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        return SubmissionProcess(process, process.stdin, process.stdout)

    def _fork(self, log: IO[bytes]) -> SubmissionProcess:
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        socket.send_fds(self._socket, [b"."], [their_input, their_output, log.fileno()])
        os.close(their_input)
        os.close(their_output)
        if not (pid := self._socket.recv(8)):
            raise OSError("the process that starts them has ended")
        process = psutil.Process(int.from_bytes(pid))
        return SubmissionProcess(process, os.fdopen(requests, "wb"), os.fdopen(replies, "rb"))

    def _python(self, role: str, **streams: Any) -> Any:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        # -P keeps the working folder, which may be full of students' files, off the import path.
        command = [sys.executable, "-P", "-m", __name__, role, str(os.getpid()), *self._preload]
        return psutil.Popen(command, env=inherited | VARIABLES, start_new_session=True, **streams)


def _fork_on_request(grader: int) -> None:
    """Until the grader closes the socket, or dies."""
    for name in ("agents", "envs", "wrappers"):  # With SciPy, which most submissions use.
        importlib.import_module(f"banditarium.{name}")
    with suppress(SettingError):
        available(None)  # Loads its libraries once.
    gc.freeze()  # A child's collector would otherwise touch, and so copy, every page of these.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # No child is left a zombie.
    channel = socket.socket(fileno=os.dup(0))
    while streams := socket.recv_fds(channel, 1, 3)[1]:
        if (pid := os.fork()) == 0:
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            channel.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        if pid == 0:
            serve(grader)
        channel.sendall(pid.to_bytes(8))


def _main(role: str, grader: str, *preload: str) -> None:
    for name in preload:
        importlib.import_module(name)
    try:
        (_fork_on_request if role == "fork" else serve)(int(grader))
    except Exception:
        traceback.print_exc()
    finally:
        # In the fork server, this also ends submissions that are confined, or held up in a C call.
        try:
            pools.kill_family(os.getpid())
        finally:  # A confined process sees no other, and may signal only its own group.
            os.kill(0, signal.SIGKILL)


if __name__ == "__main__":
    _main(*sys.argv[1:])
