"""What the queue knows of an operation, at three levels of detail. Each is made once, and shared."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from metalwgsl.errors import AllocationError
from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.fusion.nodes import Node
from metalwgsl.tensor.layout import Layout

MAX_CACHED_KINDS = 1 << 13
# A result that is never stored may be larger than memory. Beyond this, it would take hours to compute.
MAX_ELEMENTS = 1 << 40

Family = Literal["elementwise", "reduction", "product"]


@dataclass(frozen=True, eq=False)
class Form:
    """An operation on given dtypes."""

    name: str
    family: Family
    planner: Callable[..., None]  # It takes a Schedule, and the `Work` of a group that this operation leads.
    expression: Node  # Its leaves count the operation's own tensors and numbers.
    numbers: tuple[DType, ...] = ()
    packers: tuple[Callable[[Any], bytes], ...] = ()  # for its numbers
    cost: int = 1  # in cheap operations
    looks_up: bool = False  # whether it is a roll, which loads from anywhere in its contiguous input
    widens: bool = False  # whether it is a conversion that a product can make as it loads


@dataclass(frozen=True, eq=False)
class Kind:
    """A form with all that fusion may know of its layouts, which is nothing that varies with a length."""

    form: Form
    in_place: bool  # whether its target is a tensor that was there before
    covers: bool  # whether its target is all of an allocation, in order
    plain: bool  # whether each input is contiguous or one repeated value
    repeating: tuple[bool, ...]  # for each input, whether it is a broadcast
    reduced: tuple[bool, ...]  # for each axis of a reduction's input, whether it is reduced


_kind = functools.lru_cache(MAX_CACHED_KINDS)(Kind)


@dataclass(eq=False, slots=True)
class Signature:
    """An operation on given layouts."""

    kind: Kind
    # The target's and then the inputs'. But for a product's factors, these have no axes of length 1, and an
    # elementwise operation's all have one shape.
    layouts: tuple[Layout, ...]


def signature_of(
    form: Form,
    target: Layout,
    inputs: Sequence[Layout],
    in_place: bool = False,
    reduced: tuple[bool, ...] = (),
) -> Signature:
    plain, repeating = True, []
    for layout in (target, *inputs):
        if layout.size > MAX_ELEMENTS:
            raise AllocationError(
                f"{form.name}: shape {layout.shape} has {layout.size:,} elements, which is more than can be "
                "computed. Work in smaller parts."
            )
        repeating.append(layout.repeats)
        plain = plain and (layout.contiguous or not any(layout.strides))
    kind = _kind(form, in_place, target.whole, plain, (*repeating[1:],), reduced)
    return Signature(kind, (target, *inputs))
