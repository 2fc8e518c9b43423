"""WGSL lets a function take a pointer into storage, uniform or workgroup memory, and naga does not.

Such a function is copied for each variable and path that it is given. The copy takes the path's indices in
place of the pointer, and rebuilds the pointer in its first statement.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from metalwgsl.errors import UnsupportedError
from metalwgsl.wgsl.reflect.program import Program, survey
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.paths import Steps, keep_indices, packed, spelled, steps_and_indices, unpacked
from metalwgsl.wgsl.source import Edit, SourceBuilder
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import Pointers, pointer_type, root_name

MAX_COPIES = 1000
_SHARED_SPACES = ("storage", "uniform", "workgroup")


class _Path(NamedTuple):
    root: tree.Var
    steps: Steps


class _Pointer(NamedTuple):
    path: _Path
    indices: tuple[str, ...]  # an expression for each index of the path


def without_shared_pointer_parameters(program: Program) -> Program:
    if not any(map(_shared_parameters, program.functions)):
        return program
    with suppress(UnsupportedError):
        program.check()
    editor = Editor(program, keep_interface=True)
    copier = _Copier(editor)
    for function in program.functions:
        if not _shared_parameters(function):
            editor.edits += copier.body_edits(function, {})
    builder, whole = SourceBuilder(), editor.finish()
    builder.copy(whole, 0, len(whole.text))
    while copier.waiting:
        function, paths, name = copier.waiting.pop()
        if len(copier.names) > MAX_COPIES:
            message = f"pointer arguments call for more than the limit of {MAX_COPIES} copies of functions."
            raise program.source.error(function.name_start, message)
        copy = editor.excerpt(function, copier.copy_edits(function, paths, name))
        builder.add("\n", program.source, function.start)
        builder.copy(copy, 0, len(copy.text))
    return survey(builder.build(whole, whole.files), program.entry.name, program.overrides)


def _shared_parameters(function: tree.Function) -> list[tree.Parameter]:
    found = []
    for parameter in function.parameters:
        match pointer_type(parameter.type):
            case tree.Name(template=(tree.Name(name=space), *_)) if space in _SHARED_SPACES:
                found.append(parameter)
    return found


class _Copier:
    def __init__(self, editor: Editor) -> None:
        self.names: dict[tuple[tree.Function, tuple[_Path, ...]], str] = {}
        self.waiting: list[tuple[tree.Function, tuple[_Path, ...], str]] = []
        self._editor = editor
        self._pointers = Pointers(editor.program.nodes)

    def copy_edits(self, function: tree.Function, paths: tuple[_Path, ...], name: str) -> list[Edit]:
        editor = self._editor
        edits = [Edit(function.start, function.parameters_start, f"fn {name}(")]
        known: dict[tree.Declaration, _Pointer] = {}
        roots = {path.root.name for path in paths}
        # Parameters get their names back only after every pointer is built, as one may hide a variable.
        built, named = "", ""
        given = dict(zip(_shared_parameters(function), paths, strict=True))
        for parameter in function.parameters:
            stand_in = editor.fresh(f"argument{parameter.start}")
            if parameter in given:
                path, pack = given[parameter], editor.fresh(f"indices{parameter.start}")
                count = path.steps.count(None)
                known[parameter] = pointer = _Pointer(path, unpacked(pack, count))
                built += f" let {stand_in} = &{editor.name(path.root)}{spelled(path.steps, pointer.indices)};"
                edits.append(Edit(parameter.start, parameter.end, f"{pack}: array<u32, {count + 1}>"))
            elif parameter.name in roots:
                edits.append(Edit(parameter.start, parameter.type.start, f"{stand_in}: "))
            else:
                continue
            named += f" let {editor.name(parameter)} = {stand_in};"
        edits.append(Edit(function.body.start, function.body.start + 1, "{" + built + named))
        return edits + self.body_edits(function, known)

    def body_edits(self, function: tree.Function, known: dict[tree.Declaration, _Pointer]) -> list[Edit]:
        edits: list[Edit] = []
        for node in tree.walk(function.body):
            if isinstance(node, tree.Let) and self._pointers.is_pointer(node.initializer):
                edits += self._let_edits(node, known)
            elif isinstance(node, tree.Call) and isinstance(node.callee.declaration, tree.Function):
                edits += self._call_edits(node, node.callee.declaration, known)
        return edits

    def _let_edits(self, let: tree.Let, known: dict[tree.Declaration, _Pointer]) -> list[Edit]:
        """The indices are kept beside the pointer, with the values that they have at this point."""
        base = _base(let.initializer, known)
        if base is None:
            return []
        edits, own = keep_indices(self._editor, let, "let")
        steps = base.path.steps + steps_and_indices(let.initializer)[0]
        known[let] = _Pointer(_Path(base.path.root, steps), base.indices + own)
        return edits

    def _call_edits(
        self, call: tree.Call, function: tree.Function, known: dict[tree.Declaration, _Pointer]
    ) -> list[Edit]:
        shared, edits, paths = _shared_parameters(function), [], []
        for parameter, argument in zip(function.parameters, call.arguments, strict=False):
            base, (steps, indices) = _base(argument, known), steps_and_indices(argument)
            if parameter in shared and base is not None:
                paths.append(_Path(base.path.root, base.path.steps + steps))
                edits += packed(Edit(argument.start, argument.end, ""), indices, first=base.indices)
        if not shared or len(paths) < len(shared):
            return []
        key = function, tuple(paths)
        if key not in self.names:
            self.names[key] = self._editor.fresh(f"copy{len(self.names)}_{function.name}")
            self.waiting.append((*key, self.names[key]))
        return [Edit(call.callee.start, call.callee.end, self.names[key]), *edits]


def _base(expression: tree.Expression, known: dict[tree.Declaration, _Pointer]) -> _Pointer | None:
    """The shared variable, or the pointer into one, that `expression` starts from."""
    name = root_name(expression)
    start = name.declaration if name else None
    if isinstance(start, tree.Var) and start.space in _SHARED_SPACES:
        return _Pointer(_Path(start, ()), ())
    return known.get(start) if start else None
