"""A progress bar that appears only once a comparison has taken a noticeable time."""

import sys
import threading
from typing import Any, Self

from banditarium.notebook import is_notebook

DELAY = 0.5


class Progress:
    """`shown=None` shows it in a terminal or a notebook, and not in a log file."""

    def __init__(self, total: int, done: int, shown: bool | None) -> None:
        self._total, self._done = total, done
        self._bar: Any = None
        self._lock = threading.Lock()
        self._timer = threading.Timer(0 if shown else DELAY, self._appear)
        is_watched = is_notebook() or (sys.stderr is not None and sys.stderr.isatty())
        self._is_wanted = is_watched if shown is None else shown

    def __enter__(self) -> Self:
        if self._is_wanted:
            self._timer.start()
        return self

    def advance(self, runs: int) -> None:
        with self._lock:
            self._done += runs
            if self._bar is not None:
                self._bar.update(self._done - self._bar.n)

    def __exit__(self, *exception: object) -> None:
        if self._is_wanted:
            self._timer.cancel()
            self._timer.join()
        if self._bar is not None:
            self._bar.close()

    def _appear(self) -> None:
        from tqdm import tqdm

        with self._lock:
            self._bar = tqdm(total=self._total, initial=self._done, unit="run", smoothing=0.05)
