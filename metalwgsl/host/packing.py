"""Host data into a WGSL type's bytes, and back."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeGuard

import numpy as np

from metalwgsl.host.conversion import HostArray, Mismatch, as_numbers, convert
from metalwgsl.wgsl.layout import dtype_of, runtime_array, stride_of
from metalwgsl.wgsl.types import Array, Matrix, RawBuffer, Struct, Type, Vector

Shape = tuple[int, ...]
BYTE = np.dtype(np.uint8)
BYTES_TYPES = (bytes, bytearray)
MAX_PACKED_BYTES = (1 << 31) - 1  # NumPy has no larger dtype.


class HostLayout:
    """Packs and unpacks one type. Host shapes show no padding: `array<vec3f>` is `(n, 3)`."""

    def __init__(self, type_: Type) -> None:
        self.type = type_
        self._tail = runtime_array(type_)

    def pack(self, value: object) -> tuple[HostArray, int]:
        """The bytes of `value`, which may share its memory, and the length of the runtime-sized array."""
        if isinstance(value, BYTES_TYPES):
            return np.frombuffer(value, np.uint8), self.length_in(len(value))
        if self._takes_bytes_of(value):
            native = np.ascontiguousarray(value, value.dtype.newbyteorder("="))
            return as_bytes(native), self.length_in(value.nbytes)
        length = self._length_of(value)
        if self._tail and (nbytes := self._tail[0] + length * stride_of(self._tail[1])) > MAX_PACKED_BYTES:
            raise Mismatch(
                f"got {nbytes:,} bytes of host data, which is too large: packing ends at 2 GiB. "
                "Launch over parts of the data."
            )
        dtype = dtype_of(self.type, length)
        if type(value) is np.ndarray and value.dtype == dtype.base and value.shape == dtype.shape:
            return as_bytes(np.ascontiguousarray(value)), length
        packed = np.zeros(dtype.itemsize, np.uint8)
        _fill(self._typed(packed, length), self.type, value)
        return packed, length

    def host_form(self, length: int) -> tuple[Shape, np.dtype[Any]]:
        """The shape and dtype that `unpack` gives."""
        dtype = _host_dtype(self.type, length)
        return dtype.shape, dtype.base

    def unpack(self, packed: HostArray) -> HostArray:
        length = self.length_in(packed.size)
        if _host_dtype(self.type, length) == dtype_of(self.type, length):
            return self._typed(packed, length)
        result = np.zeros(*self.host_form(length))
        for source, target in self.results(packed, result):
            target[...] = source
        return result

    def results(self, packed: HostArray, value: object) -> list[tuple[HostArray, HostArray]]:
        """Pair each NumPy array in `value` with its part of `packed`, in the same shape."""
        if self._takes_bytes_of(value):
            return [(np.ndarray(value.shape, value.dtype.newbyteorder("="), packed), value)]
        return list(_pairs(self._typed(packed, self.length_in(packed.size)), self.type, value))

    def length_in(self, nbytes: int) -> int:
        """The length of the runtime-sized array in a value of exactly `nbytes`."""
        if self._tail is None:
            if nbytes != (size := dtype_of(self.type).itemsize):
                raise Mismatch(f"got {nbytes} bytes where it takes {size}.")
            return 0
        offset, stride = self._tail[0], stride_of(self._tail[1])
        if nbytes < offset or (nbytes - offset) % stride:
            head = f"{offset} bytes and then " if offset else ""
            raise Mismatch(f"got {nbytes} bytes where it takes {head}{stride} bytes for each element.")
        return (nbytes - offset) // stride

    def _takes_bytes_of(self, value: object) -> TypeGuard[HostArray]:
        """A `buffer` has no type of its own, so an array fills it unconverted."""
        return type(self.type) is RawBuffer and isinstance(value, np.ndarray) and not value.dtype.hasobject

    def _typed(self, packed: HostArray, length: int) -> HostArray:
        dtype = dtype_of(self.type, length)
        return np.ndarray(dtype.shape, dtype.base, packed)

    def _length_of(self, value: object) -> int:
        if self._tail is None:
            return 0
        if not isinstance(self.type, Struct):
            return _count(self._tail[1], value)
        name = self.type.members[-1].name
        fields = _fields(self.type, (), value)
        with _inside(f".{name}"):
            return _count(self._tail[1], fields[name])


@functools.lru_cache(maxsize=1024)
def layout_of(type_: Type) -> HostLayout:
    return HostLayout(type_)


def as_bytes(array: HostArray) -> HostArray:
    """A flat byte view of a contiguous array."""
    return array.ravel().view(BYTE) if array.nbytes else np.empty(0, BYTE)


def innermost(type_: Type) -> Type:
    """The element type under any number of arrays."""
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def unwrapped(type_: Type) -> Type:
    """A struct that holds one array and nothing else stands for that array."""
    if isinstance(type_, Struct) and len(type_.members) == 1 and isinstance(type_.members[0].type, Array):
        return type_.members[0].type
    return type_


def value_shape(leaf: Type) -> Shape:
    """The host shape of one scalar, vector or matrix."""
    if isinstance(leaf, Matrix):
        return leaf.columns, leaf.rows
    return (leaf.size,) if isinstance(leaf, Vector) else ()


def rows_fit(shape: Shape, inner: Shape) -> bool:
    """Whether data of `shape` divides into unpadded values of shape `inner` without cutting a row."""
    return len(shape) < 2 or shape[-len(inner) :] == inner or shape[-1] % math.prod(inner) == 0


@contextmanager
def _inside(step: str) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        mismatch.path = step + mismatch.path
        raise


def _host_dtype(type_: Type, length: int) -> np.dtype[Any]:
    exact = dtype_of(type_, length)
    leaf = innermost(type_)
    if not isinstance(leaf, Struct):
        inner = value_shape(leaf)
        return np.dtype((exact.base, exact.shape[:-1] + inner[-1:])) if inner else exact
    record = np.dtype(
        {
            "names": [member.name for member in leaf.members],
            "formats": [_host_dtype(member.type, length) for member in leaf.members],
            "offsets": [member.offset for member in leaf.members],
            "itemsize": exact.base.itemsize,
        }
    )
    return np.dtype((record, exact.shape))


def _count(element: Type, value: object) -> int:
    """How many elements `value` holds."""
    leaf = innermost(element)
    shape = _host_dtype(element, 0).shape
    if isinstance(leaf, Struct):
        if isinstance(value, np.ndarray) and value.dtype.names:
            return value.size // math.prod(shape)
        if isinstance(value, Mapping):
            first = leaf.members[0].name
            value = _fields(leaf, (), value)[first]
        if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
            return len(value)
        raise Mismatch(f"got {type(value).__name__}. Pass a structured array, or a list of records.")
    numbers = as_numbers(value)
    padded = dtype_of(Array(element, 1)).shape[1:]
    if padded != shape and numbers.shape[-len(padded) :] == padded:
        return numbers.size // math.prod(padded)
    if numbers.size % math.prod(shape):
        raise Mismatch(f"got shape {numbers.shape}. Pass shape {_spell(('n', *shape))}.")
    return numbers.size // math.prod(shape)


def _spell(shape: Sequence[object]) -> str:
    return str(tuple(shape)).replace("'", "")


def _fields(struct: Struct, shape: Shape, value: Any) -> Mapping[str, Any]:
    """`value` by member name, for structs in an array of `shape`."""
    names = [member.name for member in struct.members]
    fields: Mapping[str, Any]
    if not shape and _is_the_sole_array(struct, value):
        fields = {names[0]: value}
    elif isinstance(value, np.ndarray | np.void) and value.dtype.names:
        fields = {name: value[name] for name in value.dtype.names}
    elif isinstance(value, Mapping):
        fields = value
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        fields = value._asdict()
    elif isinstance(value, list | tuple) and len(value) == len(names):
        fields = dict(zip(names, value, strict=True))
    elif isinstance(value, np.ndarray):
        fields = _columns(struct, shape, value)
    elif len(names) == 1 and isinstance(value, int | float | np.number):
        fields = {names[0]: value}
    else:
        found = f"{len(value)} values" if isinstance(value, list | tuple) else type(value).__name__
        raise Mismatch(f"got {found}. Pass a dict with the fields {', '.join(names)}.")
    problems = [f"has no field `{name}`" for name in fields if name not in names]
    problems += [f"got no value for the field `{name}`" for name in names if name not in fields]
    if problems:
        raise Mismatch(f"{' and '.join(problems)}. Pass exactly the fields {', '.join(names)}.")
    return fields


def _is_the_sole_array(struct: Struct, value: Any) -> bool:
    """Whether `value` is the one array of `struct`, and not a record that holds it."""
    array, name = unwrapped(struct), struct.members[0].name
    if array is struct:
        return False
    of_records = isinstance(innermost(array), Struct)
    if isinstance(value, np.ndarray):
        return value.dtype.names != (name,) or (of_records and not value.dtype[name].shape)
    if isinstance(value, Mapping):
        return of_records and name not in value
    if not isinstance(value, list | tuple) or hasattr(value, "_asdict"):
        return False
    return len(value) != 1 or not isinstance(value[0], list | tuple | np.ndarray)


def _columns(struct: Struct, shape: Shape, table: HostArray) -> Mapping[str, HostArray]:
    """Split a plain array whose last axis has one column for each number in the struct."""
    dtypes = {member.name: _host_dtype(member.type, 0) for member in struct.members}
    widths = [math.prod(dtype.shape) for dtype in dtypes.values()]
    if table.shape != (*shape, sum(widths)) or any(dtype.base.names for dtype in dtypes.values()):
        raise Mismatch(
            f"got a plain array of shape {table.shape}. "
            f"Pass a structured array or a dict with the fields {', '.join(dtypes)}."
        )
    parts = np.split(table, np.cumsum(widths)[:-1], axis=-1)
    return {
        name: part.reshape(shape + dtype.shape)
        for (name, dtype), part in zip(dtypes.items(), parts, strict=True)
    }


def _is_list_of_records(target: HostArray, value: object) -> bool:
    return target.ndim > 0 and isinstance(value, list | tuple) and not hasattr(value, "_asdict")


def _slots(target: HostArray, leaf: Type, shape: Shape) -> HostArray:
    """The part of `target` that numbers of `shape` fill."""
    inner = value_shape(leaf)
    unpadded = target[..., : inner[-1]] if inner else target
    for slots in (unpadded, target):
        if slots.size != math.prod(shape):
            continue
        exact_rows = shape[-len(inner) :] == slots.shape[-len(inner) :]
        # Flat data for padded values could be meant with or without the padding.
        if (
            not inner
            or not slots.size
            or exact_rows
            or (unpadded.size == target.size and rows_fit(shape, inner))
        ):
            return slots
    raise Mismatch(f"got shape {shape}. Pass shape {unpadded.shape}.")


def _fill(target: HostArray, type_: Type, value: Any) -> None:
    leaf = innermost(type_)
    if not isinstance(leaf, Struct):
        numbers = as_numbers(value)
        slots = _slots(target, leaf, numbers.shape)
        slots[...] = convert(numbers, target.dtype, "refuse").reshape(slots.shape)
    elif _is_list_of_records(target, value):
        if len(value) != len(target):
            raise Mismatch(f"got {len(value)} records where it takes {len(target)}.")
        for index, record in enumerate(value):
            with _inside(f"[{index}]"):
                _fill(target[index, ...], leaf, record)
    else:
        fields = _fields(leaf, target.shape, value)
        for member in leaf.members:
            with _inside(f".{member.name}"):
                _fill(target[member.name], member.type, fields[member.name])


def _pairs(source: HostArray, type_: Type, value: Any) -> Iterator[tuple[HostArray, HostArray]]:
    leaf = innermost(type_)
    if not isinstance(leaf, Struct):
        if isinstance(value, np.ndarray):
            yield _slots(source, leaf, value.shape).reshape(value.shape), value
    elif _is_list_of_records(source, value):
        for index, record in enumerate(value):
            yield from _pairs(source[index, ...], leaf, record)
    else:
        fields = _fields(leaf, source.shape, value)
        for member in leaf.members:
            yield from _pairs(source[member.name], member.type, fields[member.name])
