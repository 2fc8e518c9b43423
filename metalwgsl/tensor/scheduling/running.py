"""Running a primitive, and the checks that all operations share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np

from metalwgsl.errors import BindingError, DTypeError, ShapeError
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import Memory
from metalwgsl.runtime.pending import PENDING, flush_pending
from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.layout import Layout, Shape
from metalwgsl.tensor.scheduling.plans import Planner, plan_for
from metalwgsl.tensor.scheduling.schedule import Schedule
from metalwgsl.tensor.tensor import Tensor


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
    for launcher, allocations, windows, workgroups, work, numbers_bytes, params in plan.launches:
        values = [] if params is None else [numbers[:numbers_bytes].ljust(numbers_bytes, b"\0") + params]
        launcher([memories[place] for place in allocations], windows, workgroups, values, work)
    return results  # A list lets go of its last item first, so the next run gets the same scratch blocks.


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
