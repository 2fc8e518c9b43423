"""Workgroup memory starts at zero in WGSL, and wgpu leaves it as it was."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from math import prod

from metalwgsl.wgsl.lower.module import Lowering
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import parts
from metalwgsl.wgsl.types import Array, Atomic, Struct, Type

# Mesa 22 allows an invocation about 65,535 loop passes in all, so each pass clears several elements.
STORES_PER_PASS = 8
MAX_CLEARED_MEMBERS = 4096

# One step of a path into a variable: a member's name, or an array's length.
Step = str | int


def zero_workgroup_memory(module: Lowering) -> None:
    """Have all invocations clear the workgroup's memory before the user's code starts."""
    unit, program = module.unit, module.unit.program
    index, lane = unit.fresh("i"), module.inputs.value("local_invocation_index")
    stores: dict[int, list[str]] = defaultdict(list)  # by the number of elements that they clear
    for declared in program.workgroup_variables:
        variable = module.variables[program.module.by_name[declared.name]]
        leaves = list(islice(_leaves(variable.stored_type, ()), MAX_CLEARED_MEMBERS + 1))
        if len(leaves) > MAX_CLEARED_MEMBERS:
            message = f"`{declared.name}` is over the limit of {MAX_CLEARED_MEMBERS} members. Use arrays."
            raise program.source.error(declared.offset, message)
        for path, leaf in leaves:
            place = variable.name + _spelled_path(path, index)
            if isinstance(leaf, Atomic):
                stores[_elements(path)].append(f"atomicStore(&{place}, {unit.zero(leaf.scalar)});")
            else:
                stores[_elements(path)].append(f"{place} = {unit.zero(leaf)};")
    for elements, statements in stores.items():
        unit.prologue += _spread(unit, lane, index, elements, " ".join(statements))
    unit.prologue.append("workgroupBarrier();")


def _spread(unit: Unit, lane: str, index: str, elements: int, body: str) -> list[str]:
    invocations, first = prod(unit.program.info.workgroup_size), unit.fresh("first")
    stride = invocations * STORES_PER_PASS

    def stores(base: str) -> list[str]:
        offsets = range(0, min(elements, stride), invocations)
        return [
            f"{{ let {index} = {base} + {at}u; if {index} < {elements}u {{ {body} }} }}" for at in offsets
        ]

    if elements <= stride:
        return stores(lane)
    header = f"for (var {first} = {lane}; {first} < {elements}u; {first} += {stride}u) {{"
    return [header, *(f"    {line}" for line in stores(first)), "}"]


def _leaves(type_: Type, path: tuple[Step, ...]) -> Iterator[tuple[tuple[Step, ...], Type]]:
    """The parts of `type_` that one store can clear."""
    if isinstance(type_, Array):
        yield from _leaves(type_.element, (*path, type_.count or 0))
    elif isinstance(type_, Struct) and any(isinstance(t, (Array, Atomic)) for t in parts(type_)):
        for member in type_.members:
            yield from _leaves(member.type, (*path, member.name))
    else:
        yield path, type_


def _elements(path: tuple[Step, ...]) -> int:
    return prod(step for step in path if isinstance(step, int))


def _spelled_path(path: tuple[Step, ...], index: str) -> str:
    """The path to element number `index`, counted across all the arrays on the way."""
    text = ""
    for position, step in enumerate(path):
        if isinstance(step, str):
            text += f".{step}"
        else:
            inner, outer = _elements(path[position + 1 :]), _elements(path[:position])
            text += f"[{index}{f' / {inner}u' * (inner > 1)}{f' % {step}u' * (outer > 1)}]"
    return text
