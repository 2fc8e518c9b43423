"""Atomic operations of many lanes at once, with the results that some serial order of them would give."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from metalwgsl.backends.interpreter.addresses import Address
from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.sites import Site
from metalwgsl.backends.interpreter.taint import tainted
from metalwgsl.wgsl.semantics.values import Lanes, Value, each, zero
from metalwgsl.wgsl.types import Type

Combine = Callable[[Lanes, Lanes], Lanes]

# Each is associative. A subtraction adds the negated operand.
COMBINE: dict[str, Combine] = {
    "atomicAdd": np.add,
    "atomicSub": np.add,
    "atomicMax": np.maximum,
    "atomicMin": np.minimum,
    "atomicAnd": np.bitwise_and,
    "atomicOr": np.bitwise_or,
    "atomicXor": np.bitwise_xor,
    "atomicExchange": lambda _, later: later,
    "atomicStore": lambda _, later: later,
}
# `atomicAnd` with one of these is how a byte or half a word is stored, so the word may be unwritten.
CLEARING_PART_OF_A_WORD = ~np.array([0xFF, 0xFF00, 0xFF0000, 0xFF000000, 0xFFFF, 0xFFFF0000], np.uint32)


def atomic(
    name: str, site: Site, result: Type, batch: LaneBatch, address: Address, *operands: Lanes
) -> Value:
    mask = address.in_bounds(batch, site)
    if mask is None:
        return None if name == "atomicStore" else zero(result)
    leaf = site.leaves
    positions = address.positions(leaf)
    if name != "atomicStore" and batch.sanitizer is not None:
        marks = address.read_marks(batch, mask, site)
        if name != "atomicAnd" or not np.isin(mask.compress(operands[0]), CLEARING_PART_OF_A_WORD).all():
            batch.sanitizer.use(batch, tainted(None, marks), mask)
    positions = mask.compress(positions)
    current = address.memory.view(leaf.dtype).take(positions)
    if name == "atomicLoad":
        return mask.expand(current)
    values = [mask.compress(-operand if name == "atomicSub" else operand) for operand in operands]
    if name == "atomicCompareExchangeWeak":
        seen, writers, written = _compare_exchange(positions, current, *values)
    else:
        seen, writers, written = _update(COMBINE[name], positions, current, *values)
    address.put(leaf.dtype, writers, written)
    return each(mask.expand, seen)


def _update(combine: Combine, positions: Lanes, current: Lanes, values: Lanes) -> tuple[Value, Lanes, Lanes]:
    """Lanes take their turns in order, so what each sees is a scan over the lanes that share its position."""
    order = positions.argsort(kind="stable")
    positions, current, totals = positions[order], current[order], values[order]
    distance = 1
    while (together := positions[distance:] == positions[:-distance]).any():
        totals[distance:] = np.where(
            together, combine(totals[:-distance], totals[distance:]), totals[distance:]
        )
        distance *= 2
    after = combine(current, totals)
    follows = positions[1:] == positions[:-1]
    current[1:] = np.where(follows, after[:-1], current[1:])
    seen = np.empty_like(current)
    seen[order] = current
    last = np.append(~follows, True)
    return seen, positions[last], after[last]


def _compare_exchange(
    positions: Lanes, current: Lanes, expected: Lanes, values: Lanes
) -> tuple[Value, Lanes, Lanes]:
    """Lanes that would change nothing go first. Of the rest, one wins and the others see its value."""
    exchanged = current == expected
    rivals = np.flatnonzero(exchanged & (values != current))
    contested, first, contest = np.unique(positions[rivals], return_index=True, return_inverse=True)
    winners = rivals[first]
    seen = current.copy()
    seen[rivals], exchanged[rivals] = values[winners][contest], False
    seen[winners], exchanged[winners] = current[winners], True
    return (seen, exchanged), contested, values[winners]
