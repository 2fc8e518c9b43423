"""Each place in the source that touches memory, and the indices with which it may go astray."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from metalwgsl.wgsl.layout import align_of, stride_of
from metalwgsl.wgsl.semantics.rules import element_of
from metalwgsl.wgsl.semantics.values import DTYPES, Lanes
from metalwgsl.wgsl.types import Array, Atomic, RawBuffer, Scalar, Struct, Type, Vector

Action = Literal["reads", "writes", "updates"]
HALF_BYTES = 2


class Leaf(NamedTuple):
    """The byte offsets of the scalars in one array of a value, shaped as that array is for one lane."""

    dtype: np.dtype[Any]
    offsets: Lanes


@dataclass(frozen=True, eq=False)
class Site:
    number: int
    offset: int  # in the source
    action: Action
    type: Type
    component: bool  # whether it is one component of a vector

    @cached_property
    def leaves(self) -> Any:
        """A Leaf, or for a struct a list of what its members have."""
        return _leaves(self.type, np.zeros((), np.intp))

    @cached_property
    def locations(self) -> Lanes:
        """A column with the byte offset of each vector and each lone scalar: the units that can race."""
        return _locations(self.type)[:, None]

    @cached_property
    def halves(self) -> Lanes:
        """As `locations`, for a `buffer`, whose views may overlap: each two bytes of the numbers."""
        return _halves(self.leaves)[:, None]


def _halves(nested: Any) -> Lanes:
    if type(nested) is list:
        return np.concatenate([_halves(each) for each in nested])
    return np.ravel(nested.offsets + np.arange(0, nested.dtype.itemsize, HALF_BYTES))


def _leaves(type_: Type, offsets: Lanes) -> Any:
    if isinstance(type_, Struct):
        return [_leaves(member.type, offsets + member.offset) for member in type_.members]
    if indexed := element_of(type_):
        return _leaves(indexed[0], offsets[..., None] + np.arange(indexed[1] or 0) * stride_of(indexed[0]))
    scalar = type_.scalar if isinstance(type_, Atomic) else type_
    assert isinstance(scalar, Scalar)
    return Leaf(DTYPES[scalar], np.asarray(offsets)[..., None])


def _locations(type_: Type) -> Lanes:
    if isinstance(type_, Struct):
        return np.concatenate([_locations(member.type) + member.offset for member in type_.members])
    if not isinstance(type_, Vector) and (indexed := element_of(type_)):
        starts = np.arange(indexed[1] or 0) * stride_of(indexed[0])
        return (starts[:, None] + _locations(indexed[0])).ravel()
    return np.zeros(1, np.intp)


def location_bytes(type_: Type) -> int:
    """A power of two that divides the offset of every vector and lone scalar in `type_`."""
    if isinstance(type_, RawBuffer):
        return HALF_BYTES
    if isinstance(type_, Struct):
        return min(location_bytes(member.type) for member in type_.members)
    return location_bytes(type_.element) if isinstance(type_, Array) else align_of(type_)


def path_to(type_: Type, offset: int) -> tuple[str, int | None]:
    """The path to the vector or scalar at a byte offset, as in `[3].mass`, and its first index."""
    path, first = "", None
    while True:
        if isinstance(type_, Struct):
            member = [member for member in type_.members if member.offset <= offset][-1]
            path, type_, offset = f"{path}.{member.name}", member.type, offset - member.offset
        elif not isinstance(type_, Vector) and (indexed := element_of(type_)):
            index, offset = divmod(offset, stride_of(indexed[0]))
            path, type_, first = f"{path}[{index}]", indexed[0], index if first is None else first
        else:
            return path, first


class Overrun(NamedTuple):
    """An index that is out of bounds in some lanes. It is a fault only if one of them goes on to use it."""

    indices: Lanes
    problem: str  # follows the variable's name in a finding, with {} for the index
    outside: Lanes
