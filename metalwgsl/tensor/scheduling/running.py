"""Running a primitive, and the checks that all operations share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from metalwgsl.errors import BindingError, DTypeError, ShapeError
from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import Launch
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.listening import LISTENERS
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pacing import FIRST_BATCH_WORK
from metalwgsl.runtime.pending import PENDING, flush_pending
from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.scheduling.plans import Plan, Planner, plan_for
from metalwgsl.tensor.scheduling.schedule import Schedule
from metalwgsl.tensor.tensor import Tensor

MAX_SHORT_RUNS = 256


class _ShortRun(NamedTuple):
    """A plan's launches on certain blocks, which take the host longer to prepare than the device to run."""

    plan: Plan  # Holding it keeps its `id` from being reused.
    entries: list[Entry]
    work: int


_short_runs: BoundedCache[_ShortRun] = BoundedCache(MAX_SHORT_RUNS)


def run(
    planner: Planner,
    /,
    *settings: Hashable,
    numbers: bytes = b"",
    device: Device | None = None,
    **tensors: Tensor,
) -> list[Tensor]:
    """Launch what `planner(schedule, *settings, **layouts)` plans, and give the results that it declares.

    Each tensor's keyword is the name of its allocation in the schedule, and a launch may write to it.
    `numbers` fills the leading members of each uniform that the plan leaves out. `device` is needed only
    if there are no tensors.
    """
    memories = [tensor._memory for tensor in tensors.values()]
    device = common_device(planner.__name__.removeprefix("plan_"), memories, device)
    names, layouts = (*tensors,), tuple([tensor._layout for tensor in tensors.values()])
    plan = plan_for(device, _plan_by_name, (planner, names, *settings), names, layouts)
    if PENDING:
        flush_pending()
    results = [Tensor(Memory(device, layout.nbytes), layout) for layout in plan.results]
    memories += [result._memory for result in results]
    memories += [Memory(device, nbytes) for nbytes in plan.scratch_bytes]
    key = id(plan), numbers, *[(memory.block or memory.live_block()).serial for memory in memories]
    if (known := _short_runs.get(key)) and not LISTENERS.get():
        device.queue.enqueue_plain(known.entries, known.work, tuple)
    else:
        entries = _enqueue_each(device, plan, memories, numbers)
        work = sum([launch.work for launch, _ in entries])
        if work <= FIRST_BATCH_WORK and all(type(launch) is Launch and launch.work for launch, _ in entries):
            _short_runs.put(key, _ShortRun(plan, entries, work))
    return results  # A list lets go of its last item first, so the next run gets the same scratch blocks.


def _enqueue_each(device: Device, plan: Plan, memories: Sequence[Memory], numbers: bytes) -> list[Entry]:
    entries: list[Entry] = []
    for launcher, allocations, windows, workgroups, work, numbers_bytes, params in plan.launches:
        values = [] if params is None else [numbers[:numbers_bytes].ljust(numbers_bytes, b"\0") + params]
        used = [memories[place] for place in allocations]
        launch = launcher.launch_on(used, windows, workgroups, work)
        entries.append((launch, values + launch.hidden_values))
        device.enqueue(*entries[-1], used)
    return entries


def _plan_by_name(
    schedule: Schedule, layouts: Sequence[Layout], planner: Planner, names: Sequence[str], *settings: Hashable
) -> None:
    planner(schedule, *settings, **dict(zip(names, layouts, strict=True)))


def common_device(operation: str, memories: Sequence[Memory], device: Device | None = None) -> Device:
    device = device or memories[0].device
    for memory in memories:
        if memory.device is not device:
            raise BindingError(
                f"{operation}: one tensor is on {device!r} and another on {memory.device!r}. "
                "Move one with mw.asarray(tensor, backend=...)."
            )
    return device


def check_out(operation: str, out: object, shape: Shape, dtype: DType, *, broadcasts: bool = False) -> Tensor:
    """The one check of `out=`, for a result that may be repeated to fill it if it `broadcasts`."""
    if not isinstance(out, Tensor):
        raise DTypeError(
            f"{operation}: `out` must be a Tensor, but got {type(out).__name__}. Make one with mw.empty."
        )
    if out._layout.repeats:
        raise ShapeError(
            f"{operation}: the target of shape {out.shape} is a broadcast, whose elements repeat. "
            "Write to a .copy() of it."
        )
    pairs = zip(reversed(shape), reversed(out.shape), strict=False)
    repeatable = broadcasts and len(shape) <= out.ndim and all(side in (1, goal) for side, goal in pairs)
    if shape != out.shape and not repeatable:
        advice = "does not broadcast to" if broadcasts else "is not"
        raise ShapeError(f"{operation}: shape {shape} {advice} the target's shape {out.shape}.")
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise DTypeError(
            f"{operation}: the result is {dtype}, which the {out.dtype} target cannot hold without loss. "
            f"Convert the operands with .astype(mw.{out.dtype}), or keep the result as a new tensor."
        )
    return out
