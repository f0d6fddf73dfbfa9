"""Confining a submission's process by Linux's own means.

Landlock limits its files. A seccomp filter refuses what Landlock leaves open, or did on older
kernels. Both need no root, last for the life of the process, and pass to all that it starts.
"""

import ctypes
import errno
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import banditarium
from banditarium.errors import SettingError

FLAG = "--unconfined (in Python, unconfined=True)"
# All that a submission sees. The rest of an instructor's environment may hold secrets.
VARIABLES = {
    "OMP_NUM_THREADS": "1",  # OpenBLAS, MKL and PyTorch all follow it.
    "VECLIB_MAXIMUM_THREADS": "1",  # Apple's Accelerate does not.
    "LOKY_MAX_CPU_COUNT": "1",  # Or `compare` would start workers, which it could not end.
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "agg",  # So that a forgotten plt.show() returns.
}
_SYSTEM = [
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib"),
    *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom"),
    *("/etc/fonts", "/usr/share/fonts", "/usr/share/fontconfig"),  # For Matplotlib.
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"),
    # loky, which `compare` and scikit-learn use, counts the cores from these.
    *(
        "/sys/fs/cgroup/cpu.max",
        *(f"/sys/fs/cgroup/cpu/cpu.cfs_{n}_us" for n in ("quota", "period")),
    ),
    *("/proc/self/maps", "/proc/self/stat", "/proc/self/statm", "/proc/self/status"),
]
_REFUSED = [
    *("socket", "connect", "bind", "io_uring_setup", "truncate"),
    *("tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"),
    *("keyctl", "add_key", "request_key", "shmget", "shmat", "msgget", "semget", "mq_open"),
]
# These seem to work, and do nothing: shutil.copy and subprocess make them in passing. The last two
# would let a process leave the group that is killed with the submission.
_IGNORED = [
    *("chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat", "setxattr", "lsetxattr", "fsetxattr"),
    *("removexattr", "lremovexattr", "fremovexattr", "setsid", "setpgid"),
]
# By number, which all processors share, since an older libseccomp lacks their names: openat2,
# fchmodat2, setxattrat, removexattrat and file_setattr. Libraries fall back on the older calls.
_ABSENT = [437, 452, 463, 466, 469]


@dataclass(frozen=True)
class Confinement:
    """How submissions are confined here.

    Attributes:
        account: The user and group to become, if any.
        has_landlock: Without it, only that account's permissions keep files from a submission.
    """

    account: tuple[int, int] | None
    has_landlock: bool

    def hand_over(self, folder: Path) -> None:
        """In the grader, before any code has run in the folder."""
        if self.account:
            for path in (folder, *folder.rglob("*")):
                os.chown(path, *self.account)

    def apply(self, folder: Path) -> list[str]:
        """In a process that has one thread. Returns what it may read, besides its folder."""
        readable = _installed()
        os.environ.clear()
        os.environ.update(VARIABLES, HOME=str(folder), TMPDIR=str(folder), PATH=os.defpath)
        os.environ["USER"] = "student"  # PyTorch asks.
        tempfile.tempdir = None
        if self.has_landlock:
            _limit_files(readable, folder)
        _filter_calls()
        if self.account:
            os.setgroups([])
            os.setgid(self.account[1])
            os.setuid(self.account[0])
        _drop_capabilities()
        for path in (folder, *readable):
            if not os.access(path, os.R_OK):
                raise SettingError(f"a submission could not read {path}, which it needs")
        return list(map(str, readable)) if self.has_landlock else []


def available(user: str | None) -> Confinement:
    """Raises `SettingError`, with what is missing."""
    if sys.platform != "linux":
        raise SettingError("that takes Linux")
    import pwd

    import py_landlock

    try:
        import pyseccomp  # noqa: F401
    except RuntimeError:
        raise SettingError("libseccomp is not installed") from None
    account = None
    if user is not None:
        if os.geteuid() != 0 or user not in {entry.pw_name for entry in pwd.getpwall()}:
            raise SettingError(f"to become the user {user!r} takes root, and such an account")
        account = pwd.getpwnam(user)[2:4]
    try:
        py_landlock.get_abi_version()
    except py_landlock.LandlockError:
        if account is None or account[0] == 0:
            raise SettingError("this kernel has no Landlock, or has it turned off") from None
        return Confinement(account, has_landlock=False)
    return Confinement(account, has_landlock=True)


def check_hidden(private: list[Path], readable: list[str]) -> None:
    roots = set(map(Path, readable))
    for path in map(Path.resolve, private):
        if exposing := roots & {path, *path.parents}:
            raise SettingError(
                f"submissions could read {path}, since Python imports from {exposing.pop()}: move "
                f"it, take that folder off PYTHONPATH, or pass {FLAG}"
            )


def _installed() -> list[Path]:
    """Not a whole prefix: `python -m venv .` makes one of the instructor's own folder."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)]
    paths = [prefix / name for prefix in prefixes for name in ("bin", "lib", "pyvenv.cfg")]
    # An editable install lies outside sys.path, and an installer may have linked its files.
    layers = [getattr(banditarium, name) for name in ("agents", "envs", "wrappers", "experiments")]
    files = [Path(package.__path__[0], "__init__.py") for package in (banditarium, *layers)]
    folders = [place.parent for file in files for place in (file, file.resolve())]
    every = [*map(Path, [*_SYSTEM, *sys.path]), *paths, *folders]
    return list(dict.fromkeys(path.resolve() for path in every if os.access(path, os.R_OK)))


def _limit_files(readable: list[Path], folder: Path) -> None:
    from py_landlock import AccessFs as Access
    from py_landlock import Landlock

    rules = Landlock(strict=False)  # An older kernel's gaps are the filter's to close.
    read = Access.READ_FILE | Access.EXECUTE
    for path in readable:
        rules.add_path_rule(path, access=read | Access.READ_DIR if path.is_dir() else read)
    write = Access.WRITE_FILE | Access.TRUNCATE
    rules.add_path_rule(os.devnull, access=Access.READ_FILE | write)
    make = Access.MAKE_REG | Access.MAKE_DIR | Access.REMOVE_FILE | Access.REMOVE_DIR | Access.REFER
    rules.add_path_rule(folder, access=read | Access.READ_DIR | write | make).apply()


def _filter_calls() -> None:
    import socket

    import pyseccomp as seccomp

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for calls, code in ((_REFUSED, errno.EPERM), (_IGNORED, 0), (_ABSENT, errno.ENOSYS)):
        for call in calls:
            rules.add_rule(seccomp.ERRNO(code), call)
    datagrams = socket.SOCK_DGRAM  # Such a pair can send to any address.
    rules.add_rule(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, datagrams, datagrams))
    for call, own in (("kill", 0), ("prlimit64", 0), ("tgkill", os.getpid())):
        rules.add_rule(refuse, call, seccomp.Arg(0, seccomp.NE, own))
    for call, flags in (("open", 1), ("openat", 2)):  # Emptying a file that it may only read.
        mask = os.O_ACCMODE | os.O_TRUNC
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            rules.add_rule(
                refuse, call, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, mode | os.O_TRUNC)
            )
    rules.load()


def _drop_capabilities() -> None:
    """Root's, for a grader that runs as root. Python has no call for it."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "capset failed")
