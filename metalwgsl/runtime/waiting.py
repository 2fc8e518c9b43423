"""Waiting for a device in a way that yields to Ctrl-C and to a time limit."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

from metalwgsl.errors import DispatchError

# Sleeping for this share of the time waited so far bounds the overshoot by the same share.
SLEEP_SHARE = 0.02
LONGEST_SLEEP_SECONDS = 0.005
HARDWARE_SPIN_SECONDS = 0.02
SOFTWARE_SPIN_SECONDS = 0.0002  # A software adapter needs the core that spinning would take.

_limit: ContextVar[tuple[float, float] | None] = ContextVar("time_limit", default=None)


class DispatchTimeoutError(DispatchError, TimeoutError):
    """The work did not finish within its time limit."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Make every wait for a device in this block raise once `seconds` have passed in all."""
    if seconds is None:
        yield
        return
    if not isinstance(seconds, Real) or not seconds >= 0:
        raise DispatchError(f"A timeout is a number of seconds, zero or more, or None. Got {seconds!r}.")
    limit = (time.monotonic() + seconds, seconds)
    token = _limit.set(min(limit, _limit.get() or limit))
    try:
        yield
    finally:
        _limit.reset(token)


def check_time_limit() -> None:
    limit = _limit.get()
    if limit is not None and time.monotonic() >= limit[0]:
        raise DispatchTimeoutError(
            f"The kernel timed out: it did not finish within {limit[1]:g} s. Allow it more time, or look for "
            "an endless loop. A GPU cannot cancel a kernel, so later work on this backend waits behind it."
        )


def spin_seconds(software: bool) -> float:
    return SOFTWARE_SPIN_SECONDS if software else HARDWARE_SPIN_SECONDS


def wait_until(done: Callable[[], object], spin_seconds: float = 0.0) -> None:
    """Poll `done`, without sleeping for the first `spin_seconds` so that short waits end promptly."""
    start = time.monotonic()
    while not done():
        check_time_limit()
        waited = time.monotonic() - start
        if waited >= spin_seconds:
            time.sleep(min(waited * SLEEP_SHARE, LONGEST_SLEEP_SECONDS))
