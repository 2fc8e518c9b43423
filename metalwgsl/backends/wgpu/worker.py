"""A thread for the driver calls that are unsafe on the caller's own."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from metalwgsl.runtime.waiting import LONGEST_SLEEP_SECONDS, check_time_limit

Result = TypeVar("Result")

# Shader compilers recurse over a kernel's expressions, and overflowing a small stack kills the process.
STACK_BYTES = 256 << 20

_starting = threading.Lock()


class Worker:
    """Runs one call at a time on a large stack, while the caller stays open to Ctrl-C and time limits."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._unfinished: Future[Any] | None = None
        with _starting:
            usual = threading.stack_size(STACK_BYTES)
            try:
                threading.Thread(target=self._serve, name="metalwgsl driver", daemon=True).start()
            finally:
                threading.stack_size(usual)

    def start(self, call: Callable[[], Result]) -> Future[Result]:
        self.settle()
        future: Future[Result] = Future()
        self._calls.put((call, future))
        self._unfinished = future
        return future

    def run(self, call: Callable[[], Result]) -> Result:
        future = self.start(call)
        self.settle()
        return future.result()

    def settle(self) -> None:
        """Wait for the last call, which an interrupted caller may have left running."""
        while self._unfinished is not None:
            if wait([self._unfinished], LONGEST_SLEEP_SECONDS).done:
                self._unfinished = None
            else:
                check_time_limit()

    def _serve(self) -> None:
        while True:
            call, future = self._calls.get()
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
