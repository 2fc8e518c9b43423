"""Variables start at zero in WGSL. wgpu leaves workgroup memory, and a `var` in a loop, as they were."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from math import prod

from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import Array, Atomic, Struct, Type
from metalwgsl.wgsl.usage import component_types

# Mesa 22 allows an invocation about 65,535 loop passes in all, so each pass clears several elements.
STORES_PER_PASS = 8
MAX_CLEARED_MEMBERS = 4096

# One step of a path into a variable: a member's name, or an array's length.
Step = str | int


def zero_function_variables(editor: Editor) -> None:
    for node in editor.program.nodes:
        if isinstance(node, tree.Var) and node.space == "function" and node.type and not node.initializer:
            editor.insert(node.type.end, f" = {editor.text(node.type)}()")


def workgroup_zeroing(editor: Editor, lane: str) -> list[str]:
    """Statements with which all invocations clear the workgroup's memory. `lane` is the local index."""
    program, index = editor.program, editor.fresh("i")
    stores: dict[int, list[str]] = defaultdict(list)  # by the number of elements that they clear
    for variable in program.workgroup_variables:
        name = editor.name(program.module.by_name[variable.name])
        leaves = list(islice(_leaves(variable.type, ()), MAX_CLEARED_MEMBERS + 1))
        if len(leaves) > MAX_CLEARED_MEMBERS:
            message = f"`{variable.name}` is over the limit of {MAX_CLEARED_MEMBERS} members. Use arrays."
            raise program.source.error(variable.offset, message)
        for path, leaf in leaves:
            place = name + _spelled_path(path, index)
            if isinstance(leaf, Atomic):
                stores[_elements(path)].append(f"atomicStore(&{place}, {leaf.scalar}());")
            else:
                stores[_elements(path)].append(f"{place} = {editor.spell(leaf)}();")
    lines = []
    for elements, statements in stores.items():
        lines += _spread(editor, lane, elements, " ".join(statements))
    return [*lines, "workgroupBarrier();"] if lines else []


def _spread(editor: Editor, lane: str, elements: int, body: str) -> list[str]:
    invocations = prod(editor.program.info.workgroup_size)
    index, first = editor.fresh("i"), editor.fresh("first")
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
    elif isinstance(type_, Struct) and any(isinstance(t, (Array, Atomic)) for t in component_types(type_)):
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
