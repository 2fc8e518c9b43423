"""Fitting arrays, records and nested lists to a binding's fields."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.lookup import find_member
from metalwgsl.cli.numbers import MISSING_ADVICE, Number, exactly, parse_number, wgsl_name
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import ANY_LENGTH, Field, LeafArrays
from metalwgsl.host.packing import Shape

MAX_DIMENSIONS = 32


def fit(data: Any, part: Field, origin: str) -> LeafArrays:
    """The fields of `part` that `data` gives. `origin` names the data in messages."""
    fields = _fields(data, origin)
    if fields is None:
        return _fit_numbers(_as_array(data, origin), part, origin)
    if not part.members:
        raise InputError(
            f"{origin} has the fields {listed(fields)}, but `{part.name}` is {part.type} and takes plain "
            "numbers. Choose one field with FILE:NAME."
        )
    filled: LeafArrays = {}
    for name, value in fields.items():
        try:
            field = find_member(part, name)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        if field.leaves[0] in filled:
            raise InputError(f"{origin} gives `{field.name}` twice, in two spellings. Remove one.")
        filled.update(fit(value, field, f"{origin}, field `{name}`"))
    return filled


def listed(names: Iterable[str], most: int = 20) -> str:
    shown = [f"{name:.40}" for name in names]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most)) or "none"


def field_of(data: Any, name: str, origin: str) -> Any:
    """One field of a dict, a structured array or a list of records."""
    return (_fields(data, origin) or {})[name]


def field_names(data: Any, origin: str) -> list[str]:
    return list(_fields(data, origin) or ())


def _fields(data: Any, origin: str) -> Mapping[str, Any] | None:
    if isinstance(data, Mapping):
        return data
    if isinstance(data, np.ndarray):
        return None if data.dtype.names is None else {name: data[name] for name in data.dtype.names}
    first = _fields(data[0], origin) if isinstance(data, list) and data else None
    if first is None:
        return None
    records = [_fields(record, origin) or {} for record in data]
    for index, record in enumerate(records):
        if odd := first.keys() ^ record.keys():
            raise InputError(
                f"{origin}: the records [0] and [{index}] do not both have the field `{min(odd):.40}`. "
                "Give every record the same fields."
            )
    return {name: [record[name] for record in records] for name in first}


def _as_array(data: Any, origin: str) -> HostArray:
    """Typed data stays as it is. Numbers from text become an array of Python's own, with all their digits."""
    if isinstance(data, np.ndarray):
        if data.dtype.kind not in "biuf":
            raise InputError(f"{origin} holds {data.dtype} data, and a kernel takes real numbers.")
        return data
    shape: list[int] = []
    items = [data]
    while items and isinstance(items[0], list) and len(shape) < MAX_DIMENSIONS:
        side = len(items[0])
        for index, item in enumerate(items):
            if not isinstance(item, list) or len(item) != side:
                raise InputError(
                    f"{_place(origin, tuple(shape), index)}: expected a list of {counted(side, 'item')}, "
                    "as the first one is."
                )
        shape.append(side)
        items = [inner for item in items for inner in item]
    for index, item in enumerate(items):
        if not isinstance(item, Number):
            items[index] = parse_number(item) if isinstance(item, str) else None
            if items[index] is None:
                shown, advice = ("null", f" {MISSING_ADVICE}") if item is None else (f"{item!r:.40}", "")
                raise InputError(f"{_place(origin, tuple(shape), index)}: {shown} is not a number.{advice}")
    return np.array(items, object).reshape(shape)


def _place(origin: str, shape: Shape, index: int) -> str:
    position = "".join(f"[{side}]" for side in np.unravel_index(index, shape)) if math.prod(shape) > 1 else ""
    return f"{origin}, item {position}" if position else origin


def _converted(numbers: HostArray, leaf: Field, origin: str) -> HostArray:
    if numbers.dtype.kind == "f" and leaf.dtype.kind != "f" and numbers.size:
        raise InputError(
            f"{origin} holds {numbers.dtype}, but `{leaf.name}` takes {wgsl_name(leaf.dtype)}. Floats are "
            f"never turned into integers silently: save the array with .astype(np.{leaf.dtype.name})."
        )
    return exactly(numbers.reshape(-1), leaf.dtype, lambda index: _place(origin, numbers.shape, index))


def _fit_numbers(numbers: HostArray, part: Field, origin: str) -> LeafArrays:
    if not part.is_table:
        flags = " ".join(f"--in {leaf.name}=..." for leaf in part.leaves)
        raise InputError(f"{origin}: `{part.name}` is {part.type}, which takes its fields by name: {flags}")
    widths = [part.width(leaf) for leaf in part.leaves]
    if len(widths) == 1 and _has_padding_slots(numbers.shape, part.leaves[0]):
        numbers = numbers[..., :3]
    rows = _count_rows(numbers.shape, sum(widths), part, origin)
    columns = np.split(numbers.reshape(rows, sum(widths)), np.cumsum(widths)[:-1], axis=1)
    return {
        leaf: _converted(values if len(widths) > 1 else numbers, leaf, origin).reshape(leaf.shape(rows))
        for leaf, values in zip(part.leaves, columns, strict=True)
    }


def _has_padding_slots(shape: Shape, leaf: Field) -> bool:
    """Whether the data shows the unused fourth slot of each vec3, as a binding's own dtype does."""
    return leaf.inner[-1:] == (3,) and shape[-1:] == (4,) and len(shape) == len(leaf.shape()) > 1


def _count_rows(shape: Shape, width: int, part: Field, origin: str) -> int:
    size = math.prod(shape)
    rows = size // width if part.rows == ANY_LENGTH else part.rows or 1
    # A record may span whole rows of the data, or a row may hold whole records, but none is cut.
    tails = [math.prod(shape[axis:]) for axis in range(len(shape))]
    aligned = len(shape) < 2 or not size or width in tails or shape[-1] % width == 0 or shape[-1] == 1
    if size == rows * width and aligned:
        return rows
    found = counted(size, "number") + (f" in the shape {shape}" if len(shape) > 1 else "")
    wanted = f"{width} for each element" if part.rows == ANY_LENGTH else f"{rows * width:,}"
    if part.rows not in (None, ANY_LENGTH) and width > 1:
        wanted += f", in rows of {width}"
    raise InputError(f"{origin} has {found}, but `{part.name}` is {part.type} and takes {wanted}.")
