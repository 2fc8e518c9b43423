"""Borsalino's six line-by-line rules, applied literally, and the kernels that they break."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from metalwgsl.msl.signature import Signature
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.types import F32, Array

_ARRAY_REFERENCE = re.compile(r"device type_\d+( const)?& ")


def apply_borsalino_rules(msl: str) -> str:
    kept = []
    for line in _outside_sizes_struct(msl):  # Rule 3
        trimmed = line.strip()
        if _is_array_typedef(trimmed):  # Rule 1
            continue
        if trimmed.startswith("struct ") and trimmed.endswith(" {};"):  # Rule 2
            continue
        if "_buffer_sizes" in line:  # Rule 4
            continue
        line = line.replace("metal::uint3", "uint3")  # Rule 5
        kept.append(_retyped_as_float(line))  # Rule 6
    return "".join(kept)


def _outside_sizes_struct(msl: str) -> Iterator[str]:
    inside = False
    for line in msl.splitlines(keepends=True):
        inside = inside or line.strip() == "struct _mslBufferSizes {"
        if not inside:
            yield line
        inside = inside and line.strip() != "};"


def _is_array_typedef(trimmed: str) -> bool:
    return trimmed.startswith("typedef ") and "type_" in trimmed and trimmed.endswith("];")


def _retyped_as_float(line: str) -> str:
    start = line.find("device type_")
    reference = _ARRAY_REFERENCE.match(line, start) if start >= 0 else None
    if reference is None:
        return line
    return f"{line[:start]}device {'const ' if reference[1] else ''}float* {line[reference.end() :]}"


def harm_done(msl: str, signature: Signature, bindings: Mapping[str, Binding]) -> list[str]:
    """One sentence for each way in which the rules change what `msl`, as naga wrote it, means."""
    lines = list(_outside_sizes_struct(msl))
    dropped_types = {line.split()[-1].partition("[")[0] for line in lines if _is_array_typedef(line.strip())}
    deleted = "".join(line for line in lines if "_buffer_sizes" in line)
    members = {name: member for member, name in signature.sizes.items()}
    harm = []
    for name, parameter in signature.buffers.items():
        type_ = bindings[name].type
        if _ARRAY_REFERENCE.search(parameter):
            if type_ != Array(F32, None):
                harm.append(f"rule 6 retypes `{name}`, which is {type_}, as a pointer to float")
        elif dropped_types & _types_behind(parameter, msl):
            harm.append(f"rule 1 drops the type of the runtime-sized array in `{name}`")

        if name in members and re.search(rf"\b_buffer_sizes\.{members[name]}\b", deleted):
            harm.append(f"rule 4 deletes each statement with an `arrayLength` or a bounds check of `{name}`")
        if name in members and re.search(rf"\b{parameter.split()[-1]}, (\w+, )*_buffer_sizes\)", deleted):
            harm.append(f"rule 4 deletes each call of a function that uses `{name}`")
    for word in dict.fromkeys(re.findall(r"\w*_buffer_sizes\w*", deleted)):
        if word != "_buffer_sizes":
            harm.append(f"rule 4 deletes each line with `{word}`, because its name holds `_buffer_sizes`")
    return harm


def _types_behind(parameter: str, msl: str) -> set[str]:
    """The type that a parameter refers to and, if that is a struct, the types of its members."""
    name = parameter.split()[1].rstrip("&")
    struct = re.search(rf"^struct {name} \{{\n(.*?)^\}};", msl, re.DOTALL | re.MULTILINE)
    return {name, *(line.split()[0] for line in (struct[1].splitlines() if struct else []))}
