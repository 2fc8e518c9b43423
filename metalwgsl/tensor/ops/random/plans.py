"""The launches that fill a tensor with random numbers. No device code."""

from __future__ import annotations

import math
import struct
from collections.abc import Hashable
from typing import Any

from metalwgsl.errors import UnsupportedError
from metalwgsl.tensor.dtypes import FLOAT32, INT32, UINT8, UINT32, DType
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.planning.dispatch import ceil_div, power_of_two_below
from metalwgsl.tensor.scheduling.schedule import THREADS, Region, Schedule, Window, require_countable
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.windows import window_capacity

# What a run of `plan_draw` supplies: a key if it has no state, and for integers the least and how many.
NUMBERS = struct.Struct("<3Q")
BYTES_PER_COUNTER = 16
MAX_COUNTERS = 1 << 32
# Several counters for each invocation share the work of expanding the key.
COUNTERS_PER_THREAD = 4


def plan_draw(schedule: Schedule, shape: Shape, dtype: DType, kind: str, state: Layout | None = None) -> None:
    """Give values of a KIND of random/draw.wgsl, and advance the `state` if there is one."""
    schedule.result("result", shape, dtype)
    total = ceil_div(math.prod(shape) * dtype.itemsize, BYTES_PER_COUNTER)
    if total > MAX_COUNTERS:
        raise UnsupportedError("A random tensor can fill at most 64 GiB. Make it in parts.")
    bound: dict[str, Any] = {} if state is None else {"state": _state_window(schedule, state)}
    for first, last in spans(total, _aligned_capacity(schedule, UINT8) // BYTES_PER_COUNTER):
        written = schedule.window(
            Region("result", UINT8), first * BYTES_PER_COUNTER, last * BYTES_PER_COUNTER
        )
        workgroups = ceil_div(last - first, THREADS * COUNTERS_PER_THREAD)
        defines = _defines(schedule, kind) | {"STATEFUL": state is not None}
        params = {"first": first, "count": last - first}
        schedule.launch(
            "random/draw.wgsl", "draw", defines, workgroups, params, name="random", result=written, **bound
        )
    if bound:
        _advance(schedule, bound["state"])


def plan_rejection(
    schedule: Schedule, kind: str, state: Layout, parameters: Layout, trials: Layout | None = None
) -> None:
    """Give a value of a KIND of random/rejection.wgsl for each parameter. They start their allocations."""
    require_countable(parameters.size, "A random tensor of this kind")
    regions = [schedule.result("result", parameters.shape, FLOAT32 if kind == "log_gamma" else INT32)]
    regions += [Region("parameters", FLOAT32), *([] if trials is None else [Region("trials", INT32)])]
    bound = _state_window(schedule, state)
    for start, stop in spans(parameters.size, _aligned_capacity(schedule, FLOAT32)):
        windows: dict[str, Any] = {
            region.allocation: schedule.window(region, start, stop) for region in regions
        }
        workgroups, params = ceil_div(stop - start, THREADS), {"first": start, "count": stop - start}
        defines = _defines(schedule, kind)
        schedule.launch(
            "random/rejection.wgsl", "draw", defines, workgroups, params, name=kind, state=bound, **windows
        )
    _advance(schedule, bound)


def _advance(schedule: Schedule, state: Window) -> None:
    schedule.launch(
        "random/draw.wgsl", "advance", _defines(schedule, "bits"), 1, {}, name="random state", state=state
    )


def _defines(schedule: Schedule, kind: str) -> dict[str, Hashable]:
    return {"KIND": kind, "COUNTERS": COUNTERS_PER_THREAD, "HAS_U64": "i64" in schedule.capabilities.features}


def _state_window(schedule: Schedule, state: Layout) -> Window:
    return schedule.window(Region("state", UINT32), 0, state.size)


def _aligned_capacity(schedule: Schedule, dtype: DType) -> int:
    """Parts of this size start where a binding may, so the shaders need no offset."""
    return power_of_two_below(window_capacity(schedule.limits, dtype))
