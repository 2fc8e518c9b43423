"""Reductions as nodes of an expression. shaders/reduce/states.wgsl says what each accumulates.

A reduction's state has one to three parts, and an expression uses the parts. Reducing the parts of partial
results gives the same as reducing the elements, so a long row can take several launches.
"""

from __future__ import annotations

from collections.abc import Iterable

from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import UINT32
from metalwgsl.tensor.fusion.nodes import Node, in_order, node

# These take each element's index as a second argument, and have the winner's as their second part.
INDEXED = ("argmax", "argmin")
REDUCERS = ("sum", "prod", "max", "min", "exponentials", "moments", *INDEXED)


def reduce(name: str, *arguments: Node) -> tuple[Node, ...]:
    """The parts of a reduction. Its elements are at least a word wide."""
    return parts_of(node(name, arguments[0].dtype, arguments))


def parts_of(reduction: Node) -> tuple[Node, ...]:
    dtypes = [reduction.dtype]
    if reduction.name in (*INDEXED, "exponentials"):
        dtypes.append(UINT32 if reduction.name in INDEXED else reduction.dtype)
    if reduction.name == "moments":
        dtypes *= 3
    return tuple(node("part", dtype, (reduction,), slot) for slot, dtype in enumerate(dtypes))


def state_bytes(reduction: Node) -> int:
    is_pair = len(parts_of(reduction)) > 1 or (
        reduction.name in ("max", "min") and not can_shuffle(reduction)
    )
    return reduction.dtype.itemsize * (4 if reduction.name == "moments" else 2 if is_pair else 1)


def can_shuffle(reduction: Node) -> bool:
    """Metal's subgroup functions take no 64-bit numbers."""
    return reduction.dtype.itemsize == WORD_BYTES


def depths_of(results: Iterable[Node]) -> dict[Node, int]:
    """For every node, the passes along a row that must end before its arguments are known."""
    depths: dict[Node, int] = {}
    for each in in_order(results):
        depths[each] = max((depths[argument] for argument in each.arguments), default=0) + (
            each.name == "part"
        )
    return depths
