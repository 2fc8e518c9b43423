"""Turning errors into one message and an exit status."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from metalwgsl.cli.console import complain, warn
from metalwgsl.errors import AllocationError, BindingError, DTypeError, GpuError, InitError, ShapeError

KERNEL_FAULT = 1
INPUT_FAULT = 2
INTERRUPTED = 130


class InputError(GpuError):
    """A flag or a file is at fault, and not the kernel."""


class AbruptExit(SystemExit):
    """An exit that skips clean-up, because a driver's would wait for a kernel that may never end."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


def exit_status(error: Exception) -> int:
    callers = InputError | BindingError | InitError | AllocationError | ShapeError | DTypeError
    return INPUT_FAULT if isinstance(error, callers | OSError) and not timed_out(error) else KERNEL_FAULT


def timed_out(error: Exception) -> bool:
    return isinstance(error, GpuError) and isinstance(error, TimeoutError)


@contextmanager
def blamed_on_input(advice: str = "") -> Iterator[None]:
    """Whatever the library refuses in this block came from a flag."""
    try:
        yield
    except GpuError as error:
        raise InputError(f"{error}\n{advice}".rstrip()) from None


@contextmanager
def explained() -> Iterator[None]:
    """Give the system's refusals the form of our own errors."""
    try:
        yield
    except MemoryError:
        raise InputError("This machine ran out of memory. Use smaller inputs.") from None
    except OSError as error:
        if isinstance(error, GpuError | BrokenPipeError):  # Click ends quietly when a reader has gone.
            raise
        place = f"{error.filename}: " if error.filename else ""
        raise InputError(f"{place}{error.strerror or error}.") from None


@contextmanager
def reported() -> Iterator[None]:
    """Print warnings and errors as plain messages, and exit with the status that an error calls for."""
    warn_once = functools.cache(warn)
    try:
        with warnings.catch_warnings(), explained():
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            yield
    except KeyboardInterrupt:
        complain("interrupted.")
        raise AbruptExit(INTERRUPTED) from None
    except GpuError as error:
        complain(str(error))
        raise (AbruptExit if timed_out(error) else SystemExit)(exit_status(error)) from None
