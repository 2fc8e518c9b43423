"""Keeps the bools of workgroup arrays and structs as u32, and converts them at each load and store.

naga lays them out one byte apart, and NVIDIA's Vulkan driver then mixes up neighbours.
"""

from __future__ import annotations

from metalwgsl.wgsl import types
from metalwgsl.wgsl.reflect.program import Program, survey
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.semantics.rules import scalar_of, with_scalar
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import Pointers, builtin_called, component_types


def without_shared_bools(program: Program) -> Program:
    variables = {
        program.module.by_name[variable.name]: variable.type
        for variable in program.workgroup_variables
        if isinstance(variable.type, (types.Array, types.Struct)) and _holds_bools(variable.type)
    }
    if not variables:
        return program
    program.check()
    editor = Editor(program, keep_interface=True)
    words, pointers = _Words(editor), Pointers(program.nodes)
    type_of = program.semantics.type_of
    not_loads: set[tree.Node] = set()

    def is_shared(expression: tree.Expression) -> bool:
        return pointers.root(expression) in variables

    for node in program.nodes:  # A parent comes before its parts.
        match node:
            case tree.Var(type=tree.Name() as written) if node in variables:
                editor.replace(written, words.spell(variables[node]))
            case tree.Let(type=tree.Name() as written) if pointers.roots.get(node) in variables:
                editor.edits.append(Edit(node.start, written.end, f"let {editor.name(node)} "))
            case tree.Assign(target=target) if target is not None and is_shared(target):
                not_loads.add(target)
                words.convert(node.value, type_of(target), to_words=True)
            case tree.Call(arguments=(pointer,)) if builtin_called(node) == "workgroupUniformLoad":
                if is_shared(pointer):
                    words.convert(node, type_of(node), to_words=False)
            case tree.Index() | tree.Access() | tree.Unary() | tree.Name() if is_shared(node):
                if node not in not_loads and not pointers.is_pointer(node):
                    words.convert(node, type_of(node), to_words=False)
                if not isinstance(node, tree.Name):
                    not_loads.add(node.operand if isinstance(node, tree.Unary) else node.base)
    return survey(editor.finish(), program.entry.name, program.overrides)


def _holds_bools(type_: types.Type) -> bool:
    return any(scalar_of(part) == types.BOOL for part in component_types(type_))


class _Words:
    """Types with u32 in place of bool, and the functions that convert to and from them."""

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._structs: dict[str, str] = {}

    def spell(self, type_: types.Type) -> str:
        if not _holds_bools(type_):
            return self._editor.spell(type_)
        if isinstance(type_, types.Array):
            return f"array<{self.spell(type_.element)}, {type_.count}>"
        if not isinstance(type_, types.Struct):
            return str(with_scalar(type_, types.U32))
        if type_.name not in self._structs:
            name = self._structs[type_.name] = self._editor.fresh(f"words_{type_.name}")
            members = ", ".join(f"{member.name}: {self.spell(member.type)}" for member in type_.members)
            self._editor.declare(f"struct {name} {{ {members} }}")
        return self._structs[type_.name]

    def convert(self, expression: tree.Expression, type_: types.Type, to_words: bool) -> None:
        if _holds_bools(type_):
            self._editor.wrap(expression, f" {self._converter(type_, to_words)}(", ")")

    def _converter(self, type_: types.Type, to_words: bool) -> str:
        given, wanted = self.spell(type_), self._editor.spell(type_)
        if to_words:
            given, wanted = wanted, given

        def converted(part: str, part_type: types.Type) -> str:
            return f"{self._converter(part_type, to_words)}({part})" if _holds_bools(part_type) else part

        value, result, i = map(self._editor.fresh, ("value", "result", "i"))
        if isinstance(type_, types.Array):
            step = f"{result}[{i}] = {converted(f'{value}[{i}]', type_.element)};"
            loop = f"for (var {i} = 0u; {i} < {type_.count}u; {i}++) {{ {step} }}"
            body = f"var {result}: {wanted}; {loop} return {result};"
        elif isinstance(type_, types.Struct):
            members = ", ".join(converted(f"{value}.{member.name}", member.type) for member in type_.members)
            body = f"return {wanted}({members});"
        else:
            return wanted
        return self._editor.helper(f"({value}: {given}) -> {wanted} {{ {body} }}")
