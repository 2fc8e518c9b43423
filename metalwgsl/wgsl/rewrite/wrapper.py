"""Puts the user's entry point behind one of ours, which prepares the invocation and then calls it."""

from __future__ import annotations

from math import prod

from metalwgsl.wgsl.reflect.entry_point import BUILTIN_INPUTS, builtin_of, input_struct
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree

_UNKNOWN_TO_NAGA = ("workgroup_index", "global_invocation_index")


class Wrapper:
    """`statements` run first. With `launch`, the name of the true workgroup counts, the grid is unfolded."""

    def __init__(self, editor: Editor, launch: str | None = None, *, flatten: bool = False) -> None:
        self.statements: list[str] = []
        self._editor = editor
        self._size = editor.program.info.workgroup_size
        self._flatten = flatten
        self._launch = launch
        self._inputs: dict[str, str] = {}
        if launch is not None:
            self._unfold(launch)

    def value(self, builtin: str) -> str:
        """An expression for what the user's code sees as this built-in value."""
        x, y, z = self._size
        match builtin:
            case "workgroup_id" if self._launch:
                return self._editor.fresh("group")
            case "num_workgroups" if self._launch:
                return f"{self._launch}.xyz"
            case "local_invocation_id" if self._flatten:
                lane = self.value("local_invocation_index")
                return f"vec3u({lane} % {x}u, {lane} / {x}u % {y}u, {lane} / {x * y}u)"
            case "global_invocation_id" if self._launch or self._flatten:
                group, local = self.value("workgroup_id"), self.value("local_invocation_id")
                return f"({group} * vec3u({x}u, {y}u, {z}u) + {local})"
            case "workgroup_index":
                return _linear(self.value("workgroup_id"), self.value("num_workgroups"))
            case "global_invocation_index":
                extent = f"({self.value('num_workgroups')} * vec3u({x}u, {y}u, {z}u))"
                return _linear(self.value("global_invocation_id"), extent)
        return self._input(builtin)

    def finish(self) -> None:
        """Make the edits. An entry point that needs no preparation stays as it is."""
        editor, entry = self._editor, self._editor.program.entry
        size = (prod(self._size), 1, 1) if self._flatten else self._size
        stage = "@compute @workgroup_size({}, {}, {})".format(*size)
        for attribute in entry.attributes:
            editor.replace(attribute, "")
        if not (self.statements or self._flatten or editor.program.builtins & set(_UNKNOWN_TO_NAGA)):
            editor.insert(entry.attributes[-1].end, stage)
            return
        body = editor.fresh(f"body_{entry.name}")
        editor.edits.append(Edit(entry.name_start, entry.name_start + len(entry.name), body))
        call = f"{body}({', '.join(map(self._argument, entry.parameters))});"
        inputs = (f"@builtin({key}) {name}: {BUILTIN_INPUTS[key]}" for key, name in self._inputs.items())
        lines = "".join(f"    {line}\n" for line in (*self.statements, call))
        editor.declare(f"{stage}\nfn {entry.name}({', '.join(inputs)}) {{\n{lines}}}")

    def _input(self, builtin: str) -> str:
        return self._inputs.setdefault(builtin, self._editor.fresh(builtin))

    def _argument(self, parameter: tree.Parameter | tree.StructMember) -> str:
        struct = input_struct(parameter)
        if struct is not None:
            return f"{self._editor.name(struct)}({', '.join(map(self._argument, struct.members))})"
        for attribute in parameter.attributes:
            if attribute.name == "builtin":
                self._editor.replace(attribute, "")
        return self.value(builtin_of(parameter) or "")

    def _unfold(self, launch: str) -> None:
        flat, group = self._editor.fresh("flat"), self._editor.fresh("group")
        x, y, total = (f"{launch}.{component}" for component in "xyw")
        self.statements += [
            f"let {flat} = {_linear(self._input('workgroup_id'), self._input('num_workgroups'))};",
            f"if {flat} >= {total} {{ return; }}",
            f"var {group} = vec3u({flat}, 0u, 0u);",
            f"if {x} != {total} {{",
            f"    {group} = vec3u({flat} % {x}, {flat} / {x} % {y}, {flat} / ({x} * {y}));",
            "}",
        ]


def _linear(position: str, extent: str) -> str:
    return f"({position}.x + {extent}.x * ({position}.y + {extent}.y * {position}.z))"
