"""The exceptions and the warning that metalwgsl raises."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# The packages whose frames tell a notebook's user nothing.
_HIDDEN_PACKAGES = ("metalwgsl", "IPython", "contextlib", "functools")


class GpuError(Exception):
    """The base of every metalwgsl error."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own lines, and the message."""
        import traceback  # It would slow the command line's start.

        frames = (
            (frame, line)
            for frame, line in traceback.walk_tb(self.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] not in _HIDDEN_PACKAGES
        )
        # A cell magic's frame quotes the whole cell.
        own = [
            each
            for each in traceback.StackSummary.extract(frames)
            if "run_cell_magic" not in (each.line or "")
        ]
        return [*map(str.rstrip, traceback.format_list(own)), f"{type(self).__name__}: {self}"]


class InitError(GpuError):
    """The backend or adapter that was asked for cannot be opened."""


class CompileError(GpuError):
    """The source is not valid WGSL, or does not fit the adapter's limits.

    `file`, `line` and `column` point into the user's own text, and are None where no place is at fault.
    """

    def __init__(
        self, message: str, file: str | None = None, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.column = column


class BindingError(GpuError):
    """An argument does not suit its binding."""


class AllocationError(GpuError):
    """Memory ran out, or a buffer is larger than the adapter allows."""


class HostMemoryError(AllocationError, MemoryError):
    """The host has no room for its copy of some data."""


class DispatchError(GpuError):
    """A launch has a bad grid, failed on the device, or did not finish in time."""


class KernelAssertionError(DispatchError, AssertionError):
    """An `//! assert` was false. `invocation` is the global id of the one that the message shows."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        invocation: tuple[int, int, int] | None = None,
    ) -> None:
        super().__init__(message)
        self.file = file
        self.line = line
        self.invocation = invocation


class DeviceLostError(GpuError):
    """The device can take no more work, and its buffers are gone."""


class UnsupportedError(GpuError):
    """The backend or adapter lacks something that the kernel or operation needs."""


class ShapeError(GpuError, ValueError):
    """A shape or an axis does not suit the operation."""


class DTypeError(GpuError, TypeError):
    """A data type does not suit the operation."""


class GpuWarning(UserWarning):
    """The work goes ahead, but may be slow or wrong for a stated reason."""


def needs_host_memory(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For a function that copies data on the host, on its way to or from a device."""

    @functools.wraps(function)
    def guarded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except MemoryError as error:
            if isinstance(error, GpuError):
                raise
            detail = f" ({error})" if str(error) else ""
            raise HostMemoryError(
                f"Out of memory on the host{detail}. Existing buffers are intact; move the data in parts."
            ) from None

    return guarded


@contextmanager
def compiling(file: str) -> Iterator[None]:
    """Lets nothing but a GpuError out of the compiler's work on `file`."""
    try:
        yield
    except (GpuError, Warning, OSError):
        raise
    except (RecursionError, MemoryError) as error:
        message = f"{file}: this is too large or too deeply nested to compile. Split it into simpler parts."
        raise CompileError(message, file) from error
    except Exception as error:
        message = f"{file}: the compiler failed with {error!r}. This is a bug in metalwgsl: please report it."
        raise CompileError(message, file) from error
