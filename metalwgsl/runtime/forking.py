"""Keeping a forked child away from its parent's drivers, whose threads it does not have."""

from __future__ import annotations

import ctypes
import os
import weakref

from metalwgsl.errors import InitError
from metalwgsl.runtime.command_queue import CommandQueue

FORKED = (
    "This process was forked after the GPU was opened, and a driver does not survive fork. Start workers "
    'with multiprocessing.get_context("spawn"), or fork before the first use of the GPU.'
)

open_queues: weakref.WeakSet[CommandQueue] = weakref.WeakSet()
_driver_process: int | None = None


def claim_drivers() -> None:
    """Call this before loading a driver."""
    global _driver_process
    if _driver_process not in (None, os.getpid()):
        raise InitError(FORKED)
    _driver_process = os.getpid()


def _disown_in_child() -> None:
    for queue in open_queues:
        queue.forget_lock()
        if not queue.driver.survives_fork:
            queue.driver.lost = FORKED
    if _driver_process is not None:
        # A driver's exit handler would crash or hang joining its threads. glibc runs the newest handler
        # first and passes it the exit status, so this ends the child once Python has shut down.
        libc = ctypes.CDLL(None)
        if hasattr(libc, "on_exit"):
            libc.on_exit(libc._exit, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_in_child)
