"""The workarounds for naga and the drivers, and the targets that need each. A pass's docstring says why."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from metalwgsl.wgsl.lower.code import Variable
from metalwgsl.wgsl.lower.passes import components, floats, integers, subgroups, textures, wide
from metalwgsl.wgsl.lower.passes.bools import BoolsAsWords, bool_operators_give_bools
from metalwgsl.wgsl.lower.passes.padding import PaddingKept
from metalwgsl.wgsl.lower.passes.raw_words import RawWords
from metalwgsl.wgsl.lower.passes.reshaped import Reshaped
from metalwgsl.wgsl.lower.passes.unaliased import Skewed, barrier_changes_skew
from metalwgsl.wgsl.lower.passes.views import BufferWords
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.lower.unit import Rewrite, Unit
from metalwgsl.wgsl.semantics.textures import SAMPLING
from metalwgsl.wgsl.semantics.typed import CONSTRUCT, INDEX
from metalwgsl.wgsl.types import Type


def _everywhere(target: Target) -> bool:
    return True


def _glsl(target: Target) -> bool:
    return target.language == "glsl"


def _msl(target: Target) -> bool:
    return target.language == "msl"


def _textual(target: Target) -> bool:
    return target.language != "spirv"


def _fast_math(target: Target) -> bool:
    return target.fast_math


def _mesa(target: Target) -> bool:
    return target.mesa


def _old_llvmpipe(target: Target) -> bool:
    return target.old_llvmpipe


class Pass(NamedTuple):
    rewrite: Rewrite
    operations: tuple[str, ...]
    needed: Callable[[Target], bool] = _everywhere


PASSES = (
    Pass(integers.known_zero_divisor, ("/", "%")),
    Pass(integers.guarded_division, ("/", "%"), _glsl),
    Pass(integers.signed_remainder, ("%",)),
    Pass(integers.shift_modulo_width, ("<<", ">>")),
    Pass(integers.widen_by_own_sign, (CONSTRUCT,)),
    Pass(integers.extend_sign_by_shifting, (CONSTRUCT,), _mesa),
    Pass(integers.unsigned_abs, ("abs",)),
    Pass(wide.bits_by_words, wide.ON_BITS),
    Pass(wide.bitcast_by_words, ("bitcast",)),
    Pass(wide.whole_by_floor, ("round", "trunc", "modf"), _mesa),
    Pass(integers.unsigned_leading_bit, ("firstLeadingBit",), _msl),
    Pass(integers.signed_leading_bit, ("firstLeadingBit",), _mesa),
    Pass(integers.bytes_in_a_function, integers.ON_BYTES, _textual),
    Pass(integers.unpack_by_shifting, ("unpack4xI8", "unpack4xU8")),
    Pass(integers.subtract_atomically_by_adding, ("atomicSub",), _glsl),
    Pass(bool_operators_give_bools, ("&", "|"), _msl),
    Pass(components.select_component, (INDEX,), components.is_needed),
    Pass(floats.saturating_conversion, (CONSTRUCT,), _glsl),
    Pass(floats.halves_in_words, ("bitcast",)),
    Pass(floats.opaque_bits, ("bitcast", "pack2x16float", "unpack2x16float"), _fast_math),
    Pass(floats.unpack_each_half, ("unpack2x16float",), _mesa),
    Pass(floats.pack_signed_by_hand, ("pack4x8snorm", "pack2x16snorm"), _mesa),
    Pass(floats.named_parts, ("frexp", "modf")),
    Pass(barrier_changes_skew, ("workgroupBarrier", "subgroupBarrier"), _msl),
    Pass(subgroups.broadcast_of_opaque_value, ("subgroupBroadcastFirst", "subgroupBroadcast"), _old_llvmpipe),
    Pass(subgroups.unsigned_lane, subgroups.TAKE_A_LANE),
    Pass(subgroups.elect_by_counting, ("subgroupElect",)),
    Pass(textures.layer_from_zero, tuple(SAMPLING), _msl),
    Pass(textures.clamp_to_edge_by_hand, ("textureSampleBaseClampToEdge",), _glsl),
)
VARIABLE_PASSES: tuple[type[Reshaped], ...] = (BufferWords, RawWords, PaddingKept, BoolsAsWords, Skewed)


@cache
def rewrites_for(target: Target) -> dict[str, list[Rewrite]]:
    """The passes that `target` needs, in order, by the operation that they look at."""
    found: dict[str, list[Rewrite]] = {}
    for each in PASSES if target.language != "wgsl" else ():
        for operation in each.operations if each.needed(target) else ():
            found.setdefault(operation, []).append(each.rewrite)
    return found


def variable_for(unit: Unit, name: str, type_: Type, space: str) -> Variable:
    """A module-scope variable, kept as the target needs."""
    for kind in VARIABLE_PASSES if unit.target.language != "wgsl" else ():
        if kind.is_needed(unit, type_, space):
            return kind(unit, name, type_, space)
    return Variable(name, type_, space)
