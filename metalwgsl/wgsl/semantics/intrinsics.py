"""The types of the built-in functions that involve memory or other invocations, and so are never constant."""

from __future__ import annotations

from metalwgsl.wgsl.layout import struct_of
from metalwgsl.wgsl.semantics.overloads import Choice, Overload, overloads
from metalwgsl.wgsl.semantics.rules import (
    CONCRETE_INTEGERS,
    CONCRETE_NUMBERS,
    Family,
    Invalid,
    converts,
    is_constructible,
)
from metalwgsl.wgsl.semantics.typed import NOTHING
from metalwgsl.wgsl.types import BOOL, F32, U32, Array, Atomic, Pointer, RawBuffer, Type

BARRIERS = ("workgroupBarrier", "storageBarrier", "textureBarrier", "subgroupBarrier")
_UPDATES = ("Add", "Sub", "Max", "Min", "And", "Or", "Xor", "Exchange")
_FLOAT_ATOMICS = ("atomicLoad", "atomicStore", "atomicAdd", "atomicSub", "atomicExchange")
# How many values each takes after its pointer.
ATOMICS = {
    "atomicLoad": 0,
    "atomicStore": 1,
    "atomicCompareExchangeWeak": 2,
    **{f"atomic{update}": 1 for update in _UPDATES},
}
LENGTHS = ("arrayLength", "bufferLength")
MEMORY = frozenset({*BARRIERS, *ATOMICS, *LENGTHS, "workgroupUniformLoad"})
DERIVATIVES = tuple(name + end for name in ("dpdx", "dpdy", "fwidth") for end in ("", "Coarse", "Fine"))


def _each(names: str, signatures: str, family: Family = CONCRETE_NUMBERS) -> dict[str, tuple[Overload, ...]]:
    return dict.fromkeys(names.split(), overloads(signatures, family, None))


CROSS_INVOCATION = {
    **_each("subgroupAdd subgroupMul subgroupMin subgroupMax subgroupBroadcastFirst", "T -> T"),
    **_each("subgroupInclusiveAdd subgroupInclusiveMul subgroupExclusiveAdd subgroupExclusiveMul", "T -> T"),
    **_each("subgroupAnd subgroupOr subgroupXor", "T -> T", CONCRETE_INTEGERS),
    **_each("subgroupAll subgroupAny", "bool -> bool"),
    **_each("subgroupBallot", "bool -> vec4u; -> vec4u"),
    **_each("subgroupElect", "-> bool"),
    **_each("subgroupBroadcast subgroupShuffle quadBroadcast", "T, u32 -> T; T, i32 -> T"),
    **_each("subgroupShuffleUp subgroupShuffleDown subgroupShuffleXor", "T, u32 -> T"),
    **_each("quadSwapX quadSwapY quadSwapDiagonal", "T -> T"),
    **_each(" ".join(DERIVATIVES), "T -> T", (F32,)),
}


def choose_memory(name: str, arguments: tuple[Type, ...]) -> Choice | None:
    if name in BARRIERS:
        return None if arguments else Choice((), NOTHING, None)
    if not arguments or not isinstance(pointer := arguments[0], Pointer):
        raise Invalid(f"`{name}` takes a pointer first, as in {name}(&x).")
    target = pointer.target
    if name in ATOMICS:
        return _choose_atomic(name, pointer, arguments[1:])
    if len(arguments) > 1:
        return None
    if name == "arrayLength":
        if type(target) is not Array or target.count is not None:
            raise Invalid(f"`arrayLength` needs a runtime-sized array, but this is {target}.")
        return Choice(arguments, U32, None)
    if name == "bufferLength":
        return Choice(arguments, U32, None) if isinstance(target, RawBuffer) else None
    result = target.scalar if isinstance(target, Atomic) else target
    return (
        Choice(arguments, result, None) if pointer.space == "workgroup" and is_constructible(result) else None
    )


def _choose_atomic(name: str, pointer: Pointer, operands: tuple[Type, ...]) -> Choice | None:
    if not isinstance(pointer.target, Atomic):
        raise Invalid(f"`{name}` needs an atomic<T>, but this points to {pointer.target}.")
    scalar = pointer.target.scalar
    if scalar == F32 and name not in _FLOAT_ATOMICS:
        raise Invalid(f"atomic<f32> has no `{name}`. It has {', '.join(_FLOAT_ATOMICS)}.")
    if len(operands) != ATOMICS[name] or not all(converts(operand, scalar) for operand in operands):
        return None
    result: Type = NOTHING if name == "atomicStore" else scalar
    if name == "atomicCompareExchangeWeak":
        fields = [("old_value", scalar), ("exchanged", BOOL)]
        result = struct_of(f"__atomic_compare_exchange_result_{scalar}", fields)
    return Choice((pointer, *[scalar] * len(operands)), result, None)
