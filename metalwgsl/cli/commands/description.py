"""What `inspect` says of an entry point, as data and as tables."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

from metalwgsl.cli.console import counted, print_table, say
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.layout import align_of, runtime_array, size_of, stride_of
from metalwgsl.wgsl.types import Array, Matrix, Struct, Type, Vector

Record = dict[str, Any]


def describe(info: KernelInfo) -> Record:
    structs: dict[str, Record] = {}
    for binding in info.bindings.values():
        _collect_structs(binding.type, structs)
    return {
        "entry_point": info.entry_point,
        "workgroup_size": info.workgroup_size,
        "workgroup_memory": info.workgroup_memory,
        "features": sorted(info.features),
        "bindings": {name: _binding(binding) for name, binding in info.bindings.items()},
        "structs": structs,
        "overrides": {name: dataclasses.asdict(override) for name, override in info.overrides.items()},
    }


def print_description(entry: Record) -> None:
    size = entry["workgroup_size"]
    say(f"entry point {entry['entry_point']}", bold=True)
    say(f"  workgroup size {', '.join(map(str, size))} ({counted(math.prod(size), 'thread')})")
    say(f"  workgroup memory {entry['workgroup_memory']} bytes")
    say(f"  features {', '.join(entry['features']) or 'none'}")
    if entry["bindings"]:
        say("\nbindings", bold=True)
        rows = [_binding_row(name, binding) for name, binding in entry["bindings"].items()]
        print_table(
            ["name", "group", "binding", "space", "type", "bytes", ""], rows, right=["group", "binding"]
        )
    for name, struct in entry["structs"].items():
        size = "runtime-sized" if struct["size"] is None else f"{struct['size']} bytes"
        say(f"\nstruct {name}: {size}, aligned to {struct['align']}", bold=True)
        rows = [_field_row(*item) for item in struct["fields"].items()]
        print_table(["offset", "field", "type", "bytes", "padding"], rows, right=["offset"])
    if entry["overrides"]:
        say("\noverrides", bold=True)
        rows = [_override_row(override) for override in entry["overrides"].values()]
        print_table(["name", "id", "type", "default", "value", ""], rows)


def _extent(type_: Type) -> Record:
    """The bytes of a type, with the stride and padding of its elements if it has any."""
    tail = runtime_array(type_)
    extent: Record = {"type": str(type_), "size": size_of(type_) if tail is None else None}
    element = tail[1] if tail else type_.element if isinstance(type_, Array) else None
    if isinstance(type_, Matrix):
        element = Vector(type_.rows, type_.scalar)
    if element is not None:
        extent |= {"stride": stride_of(element), "element_padding": stride_of(element) - size_of(element)}
    return extent | ({"array_offset": tail[0]} if tail else {})


def _binding(binding: Binding) -> Record:
    facts = {name: getattr(binding, name) for name in ("group", "binding", "space", "access", "used", "line")}
    if binding.dimension is not None:
        facts |= {name: getattr(binding, name) for name in ("dimension", "sample_type", "format")}
    return facts | ({"type": str(binding.type)} if binding.space == "handle" else _extent(binding.type))


def _collect_structs(type_: Type, structs: dict[str, Record]) -> None:
    while isinstance(type_, Array):
        type_ = type_.element
    if isinstance(type_, Struct) and type_.name not in structs:
        size = _extent(type_)["size"]
        structs[type_.name] = {"size": size, "align": align_of(type_), "fields": dict(_fields(type_))}
        for member in type_.members:
            _collect_structs(member.type, structs)


def _fields(struct: Struct) -> Iterator[tuple[str, Record]]:
    ends = [*(member.offset for member in struct.members[1:]), struct.size]
    for member, end in zip(struct.members, ends, strict=True):
        extent = _extent(member.type)
        padding = 0 if extent["size"] is None else end - member.offset - extent["size"]
        yield member.name, {"offset": member.offset, **extent, "padding": padding}


def _bytes(extent: Record) -> str:
    if "size" not in extent:
        return ""
    padded = f" ({extent['element_padding']} of them padding)" if extent.get("element_padding") else ""
    if extent["size"] is not None:
        return (
            f"{extent['size']}, stride {extent['stride']}{padded}"
            if "stride" in extent
            else str(extent["size"])
        )
    head = f"{extent['array_offset']} + " if extent["array_offset"] else ""
    return f"{head}{extent['stride']} an element{padded}"


def _binding_row(name: str, binding: Record) -> list[object]:
    space = f"storage, {binding['access']}" if binding["space"] == "storage" else binding["space"]
    place = ["" if binding[key] is None else binding[key] for key in ("group", "binding")]
    return [name, *place, space, binding["type"], _bytes(binding), "" if binding["used"] else "unused"]


def _field_row(name: str, field: Record) -> list[object]:
    return [field["offset"], name, field["type"], _bytes(field), field["padding"] or ""]


def _override_row(override: Record) -> list[object]:
    cells = (_spelled(override[key], override["type"]) for key in ("default", "value"))
    identifier = "" if override["id"] is None else override["id"]
    return [override["name"], identifier, override["type"], *cells, "" if override["used"] else "unused"]


def _spelled(value: object, type_name: str) -> str:
    return f"{value:.7g}" if type_name in ("f16", "f32") and value is not None else str(value).lower()
