"""Storing and combining values by index, with NumPy's result where indices repeat."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from metalwgsl.tensor.dtypes import can_compute
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape, broadcast
from metalwgsl.tensor.ops.creation.functions import arange, ones
from metalwgsl.tensor.ops.elementwise.functions import where
from metalwgsl.tensor.ops.gathers.functions import gather
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX, from_front
from metalwgsl.tensor.ops.scans.functions import running
from metalwgsl.tensor.ops.scatters.plans import has_atomic, plan_latest, plan_scatter, plan_store_latest
from metalwgsl.tensor.ops.searches.functions import flatnonzero, searchsorted
from metalwgsl.tensor.ops.sorts.functions import argsort
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor, contiguous

# The result of these does not depend on how a run of values is grouped, but for rounding.
ASSOCIATIVE = frozenset(
    {"add", "multiply", "maximum", "minimum", "fmax", "fmin", "logaddexp", "hypot"}
    | {f"{kind}_{name}" for kind in ("bitwise", "logical") for name in ("and", "or", "xor")}
)
# With at most this many elements for each index, reading every element's value beats writing each index's.
PULLED_PER_INDEX = 4


class Selection(NamedTuple):
    """The slices of `lines` at `indices` along `axis`. The indices are in range, and may be negative."""

    lines: Tensor
    axis: int
    indices: Tensor
    distinct: bool = False  # whether no two are known to name one slice
    whole: bool = True  # False if `axis` also steps over elements that are not the tensor's to write

    @property
    def shape(self) -> Shape:
        return (*self.lines.shape[: self.axis], *self.indices.shape, *self.lines.shape[self.axis + 1 :])

    @property
    def side(self) -> int:
        return self.lines.shape[self.axis]

    def read(self) -> Tensor:
        return gather(self.lines, self.indices, self.axis)

    def at(self, indices: Tensor) -> Selection:
        """Other slices, none of them twice. Those that are out of range are skipped by a write."""
        return self._replace(indices=indices, distinct=True)


def scatter(selection: Selection, values: Tensor, combine: str | None = None) -> None:
    """One pass of atomic updates, in any order."""
    lines, axis, indices = selection[:3]
    run(plan_scatter, axis, combine, goal=lines, indices=_apart(indices, lines), values=_apart(values, lines))


def store(selection: Selection, values: Tensor) -> None:
    """Write values of the same dtype. Of those with one index, the last stays."""
    lines, axis, indices = selection[:3]
    layout = broadcast(values._layout, selection.shape, "assignment")
    if selection.distinct or not layout.size or not any(layout.strides[axis : axis + indices.ndim]):
        scatter(selection, values)
        return
    require_countable(indices.size, "Assignment by index", MAX_INDEX)
    indices = contiguous(_apart(indices, lines))
    is_dense = selection.whole and lines.size <= PULLED_PER_INDEX * indices.size
    if is_dense and can_compute(lines.backend, lines.dtype):
        (latest,) = run(plan_latest, selection.side, True, indices=indices)
        chosen = gather(_listed(selection, values), latest - 1, axis)
        where(_along(latest, selection) > 0, chosen, lines, out=lines)
    else:
        run(plan_store_latest, axis, goal=lines, indices=indices, values=_apart(values, lines))


def update(selection: Selection, function: Callable[..., Tensor], values: Tensor | None) -> None:
    """Replace each slice with `function(slice, value)`, once for each time that an index names it."""
    lines, name = selection.lines, function.__name__
    operands = [] if values is None else [values]
    if values is not None:
        broadcast(values._layout, selection.shape, f"{name}.at")
    if not selection.indices.size or not lines.size:
        return
    if (
        values is not None
        and values.dtype == lines.dtype
        and has_atomic(name, lines.dtype, lines.backend.capabilities)
    ):
        scatter(selection, values, name)
    elif selection.distinct:
        current = selection.read()
        scatter(selection, function(current, *operands, out=current))
    else:
        _update_in_sorted_order(selection, function, operands)


def _update_in_sorted_order(
    selection: Selection, function: Callable[..., Tensor], operands: list[Any]
) -> None:
    """A stable sort brings the values of each index together, in the order in which they were given."""
    axis, backend = selection.axis, selection.lines.backend
    places = from_front(selection.indices, selection.side).reshape(-1)
    order = argsort(places)
    places = gather(places, order, 0)
    operands = [gather(_listed(selection, each), order, axis) for each in operands]
    if function.__name__ in ASSOCIATIVE:
        totals = running(function, operands[0], axis, _along(places, selection))
        is_last = ones(places.shape, bool, backend=backend)
        is_last[:-1] = places[:-1] != places[1:]
        current = selection.at(places).read()
        scatter(selection.at(where(is_last, places, MAX_INDEX)), function(current, totals, out=current))
        return
    turns = arange(places.size, backend=backend) - searchsorted(places, places)
    for turn in range(int(turns.max()) + 1):
        due = flatnonzero(turns == turn)
        values = gather(operands[0], due, axis) if operands else None
        update(selection.at(gather(places, due, 0)), function, values)


def _apart(operand: Tensor, goal: Tensor) -> Tensor:
    """A launch cannot read the allocation that it writes."""
    return asarray(operand, copy=operand._memory is goal._memory or None)


def _listed(selection: Selection, values: Tensor) -> Tensor:
    """A value for every selected element, with the indices' axes as one."""
    shape, axis = selection.lines.shape, selection.axis
    spread = Tensor(values._memory, broadcast(values._layout, selection.shape, "assignment"))
    return spread.reshape(*shape[:axis], selection.indices.size, *shape[axis + 1 :])


def _along(vector: Tensor, selection: Selection) -> Tensor:
    """A view that broadcasts along the selected axis."""
    return vector.view([-1 if axis == selection.axis else 1 for axis in range(selection.lines.ndim)])
