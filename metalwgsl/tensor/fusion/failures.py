"""Telling an operation that cannot run from an exception that only happened to land while it was launched."""

from __future__ import annotations

from collections.abc import Callable

from metalwgsl.errors import AllocationError, DeviceLostError, DispatchError, GpuError

# These say nothing of the operation, which stays pending.
PASSING = (DeviceLostError, TimeoutError, RecursionError)


def failure_of(name: str, error: Exception, again: Callable[[], object]) -> GpuError:
    """The error for whoever uses the result. One that `again` does not repeat was a signal handler's."""
    if isinstance(error, PASSING):
        raise error
    if isinstance(error, GpuError):
        message = str(error)
        if isinstance(error, AllocationError) and not message.startswith("The result of"):
            message = f"The result of {name} could not be computed. {message}"
        return type(error)(message)
    try:
        again()
    except type(error):
        kind = AllocationError if isinstance(error, MemoryError) else DispatchError
        return kind(
            f"The result of {name} could not be computed, because of {error!r}. Other tensors are intact. "
            "Set METALWGSL_FUSION=0 to launch each operation alone."
        )
    raise error
