"""Measuring how fast a device's memory is."""

from __future__ import annotations

import statistics
from numbers import Integral

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import ShapeError
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.timing import timer
from metalwgsl.runtime.backend import Backend, device_of
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import UINT8
from metalwgsl.tensor.planning.dispatch import plan_flat
from metalwgsl.tensor.windows import raw_window, window_capacity

__all__ = ["measure_bandwidth"]

VECTOR_BYTES = 16
# Each is several times the largest cache of such a device, and small beside its memory.
BYTES_BY_DEVICE_TYPE = {"discrete": 512 << 20, "software": 32 << 20}
OTHER_DEVICE_BYTES = 128 << 20
INTERPRETER_BYTES = 1 << 20
ROUNDS = 5


def measure_bandwidth(nbytes: int | None = None, *, backend: BackendChoice = None) -> float:
    """Measure the speed of a device's memory, by timing a kernel that copies.

    Args:
        nbytes: How much to copy. The default is too large for the device's caches. A size over one storage
            binding is cut to that.
        backend: Where to measure. By default that is the default backend.

    Returns:
        Bytes a second, read plus written.
    """
    refuse_while_capturing("measure the bandwidth")
    gpu = resolve(backend)
    if nbytes is None:
        nbytes = _default_size(gpu)
    if not isinstance(nbytes, Integral) or nbytes < VECTOR_BYTES:
        raise ShapeError(f"measure_bandwidth copies at least {VECTOR_BYTES} bytes, but got {nbytes!r}.")
    limits = gpu.capabilities.limits
    vectors = min(int(nbytes), window_capacity(limits, UINT8)) // VECTOR_BYTES
    size = vectors * VECTOR_BYTES
    plan = plan_flat(vectors, limits)
    grid = Workgroups(plan.workgroups)
    scramble, copy = (
        builtin_kernel(gpu, "bandwidth.wgsl", entry, WORKGROUP_SIZE=plan.workgroup_size[0])
        for entry in ("scramble", "copy")
    )
    first, second = (raw_window(Memory(device_of(gpu), size), 0, size) for _ in range(2))
    scramble(grid, sink=first)

    def there_and_back() -> float:
        with timer() as taken:
            copy(grid, source=first, sink=second)
            copy(grid, source=second, sink=first)
        return taken.seconds

    there_and_back()  # Memory is slower the first time that it is touched.
    return 4 * size / statistics.median(there_and_back() for _ in range(ROUNDS))


def _default_size(gpu: Backend) -> int:
    if gpu.name == "interpreter":
        return INTERPRETER_BYTES
    return BYTES_BY_DEVICE_TYPE.get(gpu.capabilities.device_type or "", OTHER_DEVICE_BYTES)
