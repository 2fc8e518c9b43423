"""Subgroup and quad operations. A subgroup is a run of consecutive lanes of one workgroup."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.memory import UNWRITTEN_BYTE
from metalwgsl.wgsl.semantics.values import Lanes

QUAD = 4
BALLOT_BITS = 128


def _grouped(batch: LaneBatch, value: Lanes) -> Lanes:
    """`value` with its lanes as two axes: the subgroup, and the lane within it."""
    outer = value.shape[:-1]
    return np.broadcast_to(value, (*outer, batch.width)).reshape(*outer, -1, batch.geometry.subgroup_size)


def _flat(grouped: Lanes) -> Lanes:
    return grouped.reshape(*grouped.shape[:-2], -1)


def _identity(operation: np.ufunc, dtype: np.dtype[Any]) -> Lanes:
    if operation in (np.fmin, np.fmax):
        if dtype.kind == "f":
            return np.array(np.nan, dtype)  # which these two ignore
        return np.array(np.iinfo(dtype).max if operation is np.fmin else np.iinfo(dtype).min, dtype)
    return np.array(operation.identity).astype(dtype)


def _terms(operation: np.ufunc, batch: LaneBatch, value: Lanes) -> Lanes:
    return _grouped(batch, batch.mask.blend(value, _identity(operation, value.dtype)))


def _reduce(operation: np.ufunc, batch: LaneBatch, value: Lanes) -> Lanes:
    totals: Lanes = operation.reduce(_terms(operation, batch, value), -1, value.dtype)
    return totals.repeat(batch.geometry.subgroup_size, axis=-1)


def _scan(operation: np.ufunc, inclusive: bool, batch: LaneBatch, value: Lanes) -> Lanes:
    totals = operation.accumulate(_terms(operation, batch, value), -1, value.dtype)
    if not inclusive:
        totals = np.roll(totals, 1, axis=-1)
        totals[..., 0] = _identity(operation, value.dtype)
    return _flat(totals)


def _own_lane(batch: LaneBatch) -> Lanes:
    return np.arange(batch.width) & (batch.geometry.subgroup_size - 1)


def _first_lane(batch: LaneBatch) -> Lanes:
    return _grouped(batch, batch.mask.bits).argmax(-1).repeat(batch.geometry.subgroup_size)  # type: ignore[no-any-return]


def _shuffle(source: Callable[..., Lanes], batch: LaneBatch, value: Lanes, *operands: Lanes) -> Lanes:
    """Each lane takes the value of the lane that `source` names, given its own number."""
    size, own = batch.geometry.subgroup_size, _own_lane(batch)
    wanted = source(own, *(operand.astype(np.int64) for operand in operands))
    lanes = np.arange(batch.width) - own + (wanted & (size - 1))
    # A lane that is inactive or does not exist has no defined value, and a kernel must not get a lucky one.
    defined = (wanted >= 0) & (wanted < size) & batch.mask.bits[lanes]
    undefined = np.full(value.itemsize, UNWRITTEN_BYTE, np.uint8).view(value.dtype)
    return np.where(defined, value if value.shape[-1] == 1 else value.take(lanes, axis=-1), undefined)


def _ballot(batch: LaneBatch, predicate: Lanes | bool = True) -> Lanes:
    votes = _grouped(batch, batch.mask.bits & predicate)
    padded = np.zeros((len(votes), BALLOT_BITS), np.bool_)
    padded[:, : votes.shape[1]] = votes
    words = np.packbits(padded, axis=1, bitorder="little").view(np.uint32)
    return words.T.repeat(batch.geometry.subgroup_size, axis=-1)


OPERATIONS: dict[str, Callable[..., Lanes]] = {
    "subgroupAdd": partial(_reduce, np.add),
    "subgroupMul": partial(_reduce, np.multiply),
    "subgroupMin": partial(_reduce, np.fmin),
    "subgroupMax": partial(_reduce, np.fmax),
    "subgroupAnd": partial(_reduce, np.bitwise_and),
    "subgroupOr": partial(_reduce, np.bitwise_or),
    "subgroupXor": partial(_reduce, np.bitwise_xor),
    "subgroupAll": partial(_reduce, np.logical_and),
    "subgroupAny": partial(_reduce, np.logical_or),
    "subgroupInclusiveAdd": partial(_scan, np.add, True),
    "subgroupInclusiveMul": partial(_scan, np.multiply, True),
    "subgroupExclusiveAdd": partial(_scan, np.add, False),
    "subgroupExclusiveMul": partial(_scan, np.multiply, False),
    "subgroupBallot": _ballot,
    "subgroupElect": lambda batch: _own_lane(batch) == _first_lane(batch),
    "subgroupBroadcastFirst": lambda batch, value: _shuffle(lambda _: _first_lane(batch), batch, value),
    "subgroupBroadcast": partial(_shuffle, lambda _, lane: lane),
    "subgroupShuffle": partial(_shuffle, lambda _, lane: lane),
    "subgroupShuffleUp": partial(_shuffle, np.subtract),
    "subgroupShuffleDown": partial(_shuffle, np.add),
    "subgroupShuffleXor": partial(_shuffle, np.bitwise_xor),
    "quadBroadcast": partial(_shuffle, lambda own, lane: own - own % QUAD + lane),
    "quadSwapX": partial(_shuffle, lambda own: own ^ 1),
    "quadSwapY": partial(_shuffle, lambda own: own ^ 2),
    "quadSwapDiagonal": partial(_shuffle, lambda own: own ^ 3),
}


def marks_after(name: str, batch: LaneBatch, marks: Lanes, *operands: Lanes) -> Lanes:
    """The taint of an operation's result, from that of its value. It is negative where no lane gave one."""
    if "Shuffle" in name or "Broadcast" in name or "Swap" in name:
        return OPERATIONS[name](batch, marks, *operands)
    if "clusive" in name:
        return _scan(np.fmax, "Inclusive" in name, batch, marks).clip(0)
    totals = _reduce(np.fmax, batch, marks).clip(0)
    return np.broadcast_to(totals, (QUAD, len(totals))) if name == "subgroupBallot" else totals
