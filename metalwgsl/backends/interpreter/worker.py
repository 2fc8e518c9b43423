"""Runs queued launches while someone waits for them.

They run on a second thread, so that a wait can end at a time limit or on Ctrl-C with the launch intact. The
thread then pauses until the next wait, and so an endless kernel costs no processor time.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable

from metalwgsl.errors import DeviceLostError
from metalwgsl.runtime.waiting import check_time_limit

POLL_SECONDS = 0.02


class Worker:
    def __init__(self) -> None:
        self.jobs: deque[Callable[[], None]] = deque()
        self._awaited = threading.Event()
        self._finished = threading.Event()
        self._process: int | None = None  # where the thread is, if there is one
        self._error: BaseException | None = None

    def pause(self) -> None:
        """Jobs call this often."""
        if not self._awaited.is_set():
            self._awaited.wait()

    def wait(self) -> None:
        """Run every job. If one fails, raise its error and leave the later ones queued."""
        if self._process not in (None, os.getpid()):
            raise DeviceLostError(
                "This process was forked in the middle of a launch, which cannot go on here."
            )
        while self.jobs or self._process is not None:
            try:
                self._awaited.set()
                if self._process is None:
                    self._start()
                while not self._finished.wait(POLL_SECONDS):
                    check_time_limit()
            finally:
                self._awaited.clear()
            error, self._error, self._process = self._error, None, None
            if error is not None:
                raise error

    def _start(self) -> None:
        self._finished.clear()
        self._process = os.getpid()
        try:
            threading.Thread(target=self._work, name="metalwgsl interpreter", daemon=True).start()
        except RuntimeError:  # Python is shutting down, or the process may have no more threads.
            self._work()

    def _work(self) -> None:
        try:
            while self.jobs:
                self.jobs.popleft()()
        except BaseException as error:
            self._error = error
        finally:
            self._finished.set()
