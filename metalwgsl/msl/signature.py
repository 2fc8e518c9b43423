"""Which WGSL variable each parameter of naga's kernel function stands for, and the parameters' buffer slots.

Names cannot settle that, since naga renames (`a_` and `a` become `a` and `a_1`). Its description of the
module can: the parameters are the module's variables that the entry point touches, in the module's order.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from metalwgsl.errors import CompileError, UnsupportedError
from metalwgsl.msl.naga import INSTALL_HINT
from metalwgsl.wgsl.info import Binding

BUFFER_SLOTS = 31
SIZES_SLOT = 30
TEXTURE_SLOTS = 128
SAMPLER_SLOTS = 16

_VARIABLE = re.compile(r'\[(\d+)\]: GlobalVariable \{\s+name: Some\(\s+"(.*)",\s+\),\s+space: (\w+)')
_USE = re.compile(r"GlobalUse\(\s+(.*),")
_ESCAPE = re.compile(r"\\u\{(\w+)\}")
_KERNEL = re.compile(r"\bkernel void (\w+)\(\n(.*?)^\) \{", re.DOTALL | re.MULTILINE)
_SIZES_STRUCT = re.compile(r"^struct _mslBufferSizes \{\n(.*?)^\};\n", re.DOTALL | re.MULTILINE)
_HANDLE = re.compile(r"metal::(texture|depth|sampler)")
_UNASSIGNED = "[[user(fake0)]]"
_MSL_SPACES = {
    "Storage": "device",
    "Uniform": "constant",
    "Immediate": "constant",
    "WorkGroup": "threadgroup",
}

# A module-scope variable: its number in the module, its name, its address space, and whether it is touched.
Variable = tuple[int, str, str, bool]


@dataclass(frozen=True)
class Signature:
    """The kernel function's parameters, by the names that they have in WGSL."""

    function_name: str
    buffers: Mapping[str, str]  # binding -> its parameter as naga declared it, in order
    threadgroup: Sequence[str]
    sizes: Mapping[str, str]  # member of the sizes buffer -> binding, in order
    textures: Mapping[str, str]  # as `buffers`, and so are the samplers
    samplers: Mapping[str, str]


def read_variables(description: str) -> list[Variable]:
    """The variables in naga's description of a module that has one entry point."""
    variables = _VARIABLE.findall(description)
    # Each function has a list of uses, and the entry point's comes last.
    uses = _USE.findall(description.rpartition("global_uses: [")[2].partition("]")[0])
    if len(uses) != len(variables):
        raise _unfamiliar_output()
    return [
        (int(number), _ESCAPE.sub(lambda code: chr(int(code[1], 16)), name), space, use != "0x0")
        for (number, name, space), use in zip(variables, uses, strict=True)
    ]


def read_signature(msl: str, variables: Sequence[Variable]) -> Signature:
    kernel = _KERNEL.search(msl)
    if kernel is None:
        raise _unfamiliar_output()
    declarations = [line.lstrip(", ") for line in kernel[2].splitlines()]
    parameters = [text for text in declarations if "& " in text and "_mslBufferSizes" not in text]
    passed = [
        (name, _MSL_SPACES[space]) for _, name, space, used in variables if used and space in _MSL_SPACES
    ]
    if len(passed) != len(parameters):
        raise _unfamiliar_output()

    buffers, threadgroup = {}, []
    for (name, space), parameter in zip(passed, parameters, strict=True):
        if space not in parameter.split():
            raise _unfamiliar_output()
        if space == "threadgroup":
            threadgroup.append(name)
        else:
            buffers[name] = parameter.removesuffix(_UNASSIGNED).rstrip()

    opaque = [text.removesuffix(_UNASSIGNED).rstrip() for text in declarations if _HANDLE.match(text)]
    handles = [name for _, name, space, used in variables if used and space == "Handle"]
    if len(opaque) != len(handles):
        raise _unfamiliar_output()
    samplers = {name: text for name, text in zip(handles, opaque, strict=True) if "::sampler " in text}
    textures = {name: text for name, text in zip(handles, opaque, strict=True) if name not in samplers}

    by_member = {f"size{number}": name for number, name, _, _ in variables}
    sizes_struct = _SIZES_STRUCT.search(msl)
    members = re.findall(r"(\w+);", sizes_struct[1]) if sizes_struct else []
    if not by_member.keys() >= set(members):
        raise _unfamiliar_output()
    sizes = {member: by_member[member] for member in members}
    return Signature(kernel[1], buffers, threadgroup, sizes, textures, samplers)


def choose_slots(bindings: Mapping[str, Binding], wanted: Sequence[str], has_sizes: bool) -> dict[str, int]:
    """A slot for each wanted binding: its own number if it is in group 0, or else the lowest that is free."""
    available = SIZES_SLOT if has_sizes else BUFFER_SLOTS
    if len(wanted) > available:
        raise UnsupportedError(
            f"The kernel uses {len(wanted)} buffers, but Metal has {BUFFER_SLOTS} slots"
            f"{', and one holds the lengths of the arrays' if has_sizes else ''}. "
            "Put several bindings in one struct."
        )
    own_numbers = {
        name: binding.binding
        for name, binding in bindings.items()
        if binding.group == 0
        and binding.binding is not None
        and binding.binding < available
        and binding.space != "handle"
    }
    taken = {own_numbers[name] for name in wanted if name in own_numbers}
    # A host may bind all of group 0 by number, so the numbers of its unused bindings are given away last.
    free = sorted(set(range(available)) - taken, key=lambda slot: (slot in own_numbers.values(), slot))
    in_order = [name for name in dict.fromkeys((*bindings, *wanted)) if name in wanted]
    return {name: own_numbers[name] if name in own_numbers else free.pop(0) for name in in_order}


def number_in_order(bindings: Mapping[str, Binding], wanted: Collection[str], kind: str) -> dict[str, int]:
    """Slots from 0 for textures or for samplers. Each kind has a table of its own."""
    available = TEXTURE_SLOTS if kind == "texture" else SAMPLER_SLOTS
    if len(wanted) > available:
        raise UnsupportedError(f"The kernel uses {len(wanted)} {kind}s, but Metal has {available}.")
    return {name: slot for slot, name in enumerate(name for name in bindings if name in wanted)}


def assign_slots(msl: str, signature: Signature, slots: Mapping[str, int]) -> str:
    """Replace naga's placeholder attributes with the slots of buffers, textures and samplers."""
    kinds = {"buffer": signature.buffers, "texture": signature.textures, "sampler": signature.samplers}
    for kind, parameters in kinds.items():
        for name, parameter in parameters.items():
            msl = msl.replace(f"{parameter} {_UNASSIGNED}", f"{parameter} [[{kind}({slots[name]})]]")
    return msl.replace(f"& _buffer_sizes {_UNASSIGNED}", f"& _buffer_sizes [[buffer({SIZES_SLOT})]]")


def _unfamiliar_output() -> CompileError:
    return CompileError(
        f"This version of naga describes a kernel in a form that is not known. {INSTALL_HINT}"
    )
