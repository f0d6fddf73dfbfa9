"""One BLAS thread while our linear algebra runs.

At the sizes of a GP bandit more threads are slower, and they change the last bits of a result.
"""

import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy ships a second BLAS, found only once it is loaded)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread(ContextDecorator):
    """Re-entrant across threads, and cheap enough for every step, as `threadpool_limits` is not."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._saved: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._saved = []
                for library in _libraries():
                    if (threads := library.get_num_threads()) != 1:
                        self._saved.append((library, threads))
                        library.set_num_threads(1)
            self._depth += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                for library, threads in self._saved:
                    library.set_num_threads(threads)

    def __reduce__(self) -> str:
        return "one_thread"


one_thread = _OneThread()
