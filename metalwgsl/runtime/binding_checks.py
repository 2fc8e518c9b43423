"""Whether arguments suit their bindings. Every refusal names the binding."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection
from typing import Any

import numpy as np

from metalwgsl.errors import BindingError
from metalwgsl.host.conversion import HostArray, Mismatch
from metalwgsl.host.differences import first_difference
from metalwgsl.host.packing import innermost, layout_of, rows_fit, unwrapped, value_shape
from metalwgsl.runtime.buffer import Buffer
from metalwgsl.runtime.capabilities import Limits
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import uploaded
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.layout import dtype_of, round_up, runtime_array, size_of, stride_of
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.types import Array, RawBuffer, SamplerType, Struct, Type

# A buffer for a fixed-size binding may be padded to this, as uniforms usually are.
TOLERATED_PADDING = 16


def binding_error(binding: Binding, problem: str) -> BindingError:
    """An error whose sentence has the binding as its subject."""
    return BindingError(f"{binding.file}:{binding.line}: `{binding.name}` {problem}")


def mismatch_error(binding: Binding, mismatch: Mismatch) -> BindingError:
    subject = f"its part `{binding.name}{mismatch.path}`" if mismatch.path else "it"
    return binding_error(binding, f"is {binding.type}, but {subject} {mismatch.problem}")


def pack_for(binding: Binding, value: object) -> tuple[HostArray, int]:
    try:
        return layout_of(binding.type).pack(value)
    except Mismatch as mismatch:
        raise mismatch_error(binding, mismatch) from None


def zeros_for(binding: Binding, count: object, limits: Limits) -> tuple[HostArray, int] | None:
    """As `pack_for`, for `count` zeroed elements. None if `count` is data and not a count."""
    tail, array = runtime_array(binding.type), unwrapped(binding.type)
    is_count = isinstance(count, int | np.integer) and not isinstance(count, bool)
    if tail is None:
        whole = count is None or (is_count and isinstance(array, Array) and 1 < (array.count or 0) == count)
        return (np.zeros(size_of(binding.type), np.uint8), 0) if whole else None
    if not is_count and count is not None:
        return None
    length = -1 if count is None else int(count)  # type: ignore[call-overload]
    if length < 0:
        raise binding_error(
            binding, f"is {binding.type}, so it needs data or a count of elements, not {count}."
        )
    nbytes = tail[0] + length * stride_of(tail[1])
    check_size(binding, nbytes, limits)
    return np.zeros(nbytes, np.uint8), length


def packed_buffer(device: Device, binding: Binding, packed: HostArray, length: int) -> Buffer:
    """Upload what `pack_for` made."""
    check_size(binding, packed.size, device.capabilities.limits)
    layout = layout_of(binding.type)
    memory = uploaded(device, packed, size_of(binding.type))
    return Buffer(memory, *layout.host_form(length), layout=layout, nbytes=packed.size)


def find_binding(info: KernelInfo, name: str) -> Binding:
    if name in info.bindings:
        return info.bindings[name]
    if name in info.overrides:
        advice = f" It is an override: pass overrides={{{name!r}: ...}} when you load the kernel."
    else:
        listed = ", ".join(info.bindings) or "none"
        advice = f"{did_you_mean(str(name), info.bindings)} Its bindings are: {listed}."
    raise BindingError(f"The kernel `{info.entry_point}` has no binding `{name}`.{advice}")


def check_names(info: KernelInfo, names: Collection[str]) -> None:
    used = [
        binding
        for binding in info.bindings.values()
        if binding.used and not isinstance(binding.type, SamplerType)
    ]
    for name in names:
        find_binding(info, name)
    if missing := [binding for binding in used if binding.name not in names]:
        others = "".join(f", `{binding.name}`" for binding in missing[1:])
        flags = ", ".join(f"{binding.name}=..." for binding in missing)
        raise binding_error(
            missing[0], f"({missing[0].type}){others}: missing. Pass bindings by name: {flags}."
        )


def check_size(binding: Binding, nbytes: int, limits: Limits) -> None:
    uniform = binding.space == "uniform"
    limit = limits.max_uniform_binding_size if uniform else limits.max_storage_binding_size
    if nbytes > limit:
        raise binding_error(
            binding,
            f"is too large: it got {nbytes:,} bytes, and this adapter's limit for one {binding.space} "
            f"binding is {limit:,}. Launch over parts of the data.",
        )


def check_buffer(binding: Binding, buffer: Buffer, limits: Limits) -> int | None:
    """Check a buffer's type and size, and give the length of the binding's runtime-sized array."""
    if binding.space == "handle":
        raise binding_error(binding, f"is {binding.type}, but got a Buffer.")
    if binding.space == "immediate":
        raise binding_error(binding, "is an immediate, which comes from the host. Pass a number or a dict.")
    if not buffer._raw and not any(_holds(buffer, each) for each in {binding.type, unwrapped(binding.type)}):
        raise _type_error(binding, buffer)
    check_size(binding, buffer.nbytes, limits)
    if binding.runtime_sized:
        try:
            return layout_of(binding.type).length_in(_bound_bytes(buffer))
        except Mismatch as mismatch:
            raise mismatch_error(binding, mismatch) from None
    size = size_of(binding.type)
    if not size <= buffer.nbytes <= round_up(size, TOLERATED_PADDING):
        verdict = "too small" if buffer.nbytes < size else "too large"
        raise binding_error(
            binding,
            f"is {binding.type}, {size} bytes, but its buffer has {buffer.nbytes} and is {verdict}. "
            f'Make one that fits with kernel.buffer("{binding.name}", data).',
        )
    return None


def check_aliases(arguments: Collection[tuple[Binding, Buffer]]) -> None:
    for (first, a), (second, b) in itertools.combinations(arguments, 2):
        if a._memory is not b._memory or not (first.writable or second.writable):
            continue
        if first.writable != second.writable or overlap(a, b):
            writable = first if first.writable else second
            raise binding_error(
                second,
                f"and `{first.name}` are aliased: they share memory, and `{writable.name}` is writable. "
                "Pass separate buffers, or use one read_write binding to work in place.",
            )


def overlap(a: Buffer, b: Buffer) -> bool:
    return a._memory is b._memory and a._offset < b._offset + b.nbytes and b._offset < a._offset + a.nbytes


def _bound_bytes(buffer: Buffer) -> int:
    # Raw bytes are read as words, and the last word may be partly padding.
    return round_up(buffer.nbytes, 4) if buffer._raw else buffer.nbytes


def _holds(buffer: Buffer, type_: Type) -> bool:
    """Whether the buffer's elements lie where `type_` expects them."""
    if isinstance(type_, RawBuffer):
        return True
    shape, dtype = buffer.shape, buffer.dtype
    if buffer._layout is not None:
        own = buffer._layout.type if isinstance(type_, Struct) else unwrapped(buffer._layout.type)
        if own == type_:
            return True
        exact = dtype_of(own, buffer._layout.length_in(buffer.nbytes))
        shape, dtype = exact.shape, exact.base
    leaf = innermost(type_)
    if not isinstance(leaf, Struct):
        wanted, inner = dtype_of(type_), value_shape(leaf)
        if dtype != wanted.base or not inner or not buffer.nbytes:
            return dtype == wanted.base
        padded = wanted.shape[-len(inner) :]
        return rows_fit(shape, inner) if padded == inner else shape[-len(inner) :] == padded
    if dtype.names is None:
        columns = leaf.size // dtype.itemsize
        return _sole_scalar(leaf) == dtype and (leaf is type_ or rows_fit(shape, (columns,)))
    tail = runtime_array(leaf)
    length = 0 if tail is None else max(buffer.nbytes - tail[0], 0) // stride_of(tail[1])
    return dtype == dtype_of(leaf, length)


@functools.lru_cache(maxsize=256)
def _sole_scalar(struct: Struct) -> np.dtype[Any] | None:
    """The dtype of a struct that is nothing but numbers of one type, with no padding."""
    found, end = set(), 0
    for member in struct.members:
        leaf = innermost(member.type)
        dtype = dtype_of(member.type, 1)
        inner = value_shape(leaf)
        if member.offset != end or (inner and dtype.shape[-1] != inner[-1]):
            return None
        found.add(_sole_scalar(leaf) if isinstance(leaf, Struct) else dtype.base)
        end += dtype.itemsize
    return found.pop() if len(found) == 1 and end == struct.size else None


def _type_error(binding: Binding, buffer: Buffer) -> BindingError:
    if buffer._layout is not None:
        found = f"was packed as another type, {buffer._layout.type}"
    elif buffer.dtype.names:
        found = f"has records of {buffer.dtype.itemsize} bytes in another layout"
    else:
        row = buffer.shape[-1] * buffer.dtype.itemsize if len(buffer.shape) > 1 else None
        found = f"is {buffer.dtype} of shape {buffer.shape}" + (f", {row} bytes a row" if row else "")
    stride = f", {binding.stride} bytes an element" if binding.stride else ""
    return binding_error(
        binding,
        f"is {binding.type}{stride}, but its argument {found}.{_struct_difference(binding, buffer)}\n"
        f'Upload it with kernel.buffer("{binding.name}", data), convert it, or declare the type that it has. '
        "To read the same bytes as another type, use its .view(dtype).",
    )


def _struct_difference(binding: Binding, buffer: Buffer) -> str:
    wanted = dtype_of(unwrapped(binding.type)).base
    found = buffer.dtype if buffer._layout is None else dtype_of(unwrapped(buffer._layout.type)).base
    difference = wanted.names and found.names and first_difference(wanted, found)
    return f" {difference}" if difference else ""
