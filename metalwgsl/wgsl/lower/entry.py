"""The entry point's signature, and the built-in values that the user's code sees."""

from __future__ import annotations

from math import prod

from metalwgsl.wgsl.lower.code import NAME, Code
from metalwgsl.wgsl.lower.statements import Statements
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.entry_point import BUILTIN_INPUTS, builtin_of, input_struct
from metalwgsl.wgsl.types import Struct

# naga refuses these in a workgroup of two or three dimensions.
_NEED_FLAT_WORKGROUP = {"subgroup_id", "subgroup_invocation_id"}


class Inputs:
    def __init__(self, unit: Unit) -> None:
        program = unit.program
        self._unit = unit
        self._size = program.info.workgroup_size
        self._flatten = bool(program.builtins & _NEED_FLAT_WORKGROUP) and self._size[1:] != (1, 1)
        self._true_grid: tuple[str, str] | None = None  # this workgroup's id, and the counts
        self._taken: dict[str, str] = {}  # the parameter for each built-in value that the device supplies

    def value(self, builtin: str) -> str:
        """An expression for what the user's code sees as this built-in value."""
        return self._derived(builtin) or self._supplied(builtin)

    def unfold(self, launch: str) -> None:
        """Accept any grid that is large enough. `launch` holds the true counts, and their product."""
        flat, group = self._unit.fresh("flat"), self._unit.fresh("group")
        x, y, total = (f"{launch}.{component}" for component in "xyw")
        self._unit.prologue += [
            f"let {flat} = {_linear(self._supplied('workgroup_id'), self._supplied('num_workgroups'))};",
            f"if {flat} >= {total} {{ return; }}",
            f"var {group} = vec3u({flat}, 0u, 0u);",
            f"if {x} != {total} {{",
            f"    {group} = vec3u({flat} % {x}, {flat} / {x} % {y}, {flat} / ({x} * {y}));",
            "}",
        ]
        self._true_grid = group, f"{launch}.xyz"

    def bind(self, body: Statements) -> None:
        """Give the user's parameters their values."""
        for parameter in self._unit.program.entry.parameters:
            type_, name = body.semantics.resolved_type(parameter), body.claim(parameter.name)
            struct, builtin = input_struct(parameter), builtin_of(parameter) or ""
            if struct is not None and isinstance(type_, Struct):
                members = [self.value(builtin_of(member) or "") for member in struct.members]
                value = self._unit.construct(type_, members)
            else:
                value = self._derived(builtin) or self._taken.setdefault(builtin, name)
            if value != name:
                body.named(name, Code(type_, value))
            body.values[parameter] = Code(type_, name, NAME)

    def opening(self) -> list[str]:
        """The lines before the user's statements. Ask last, when every pass has said what it needs."""
        unit, first = self._unit, []
        for zero in unit.zeros.values():
            position, count = (f"{self._supplied(each)}.z" for each in ("workgroup_id", "num_workgroups"))
            first.append(f"{zero} = max({position} + 1u, {count}) - {count};")
        size = (prod(self._size), 1, 1) if self._flatten else self._size
        inputs = (f"@builtin({key}) {name}: {BUILTIN_INPUTS[key]}" for key, name in self._taken.items())
        return [
            "@compute @workgroup_size({}, {}, {})".format(*size),
            f"fn {unit.name(unit.program.entry.name)}({', '.join(inputs)}) {{",
            *(f"    {statement}" for statement in (*first, *unit.prologue)),
        ]

    def _supplied(self, builtin: str) -> str:
        if builtin not in self._taken:
            self._taken[builtin] = self._unit.fresh(builtin)
        return self._taken[builtin]

    def _derived(self, builtin: str) -> str | None:
        """None if the device's own value is right."""
        x, y, z = self._size
        match builtin:
            case "workgroup_id" if self._true_grid:
                return self._true_grid[0]
            case "num_workgroups" if self._true_grid:
                return self._true_grid[1]
            case "local_invocation_id" if self._flatten:
                lane = self.value("local_invocation_index")
                return f"vec3u({lane} % {x}u, {lane} / {x}u % {y}u, {lane} / {x * y}u)"
            case "global_invocation_id" if self._true_grid or self._flatten:
                group, local = self.value("workgroup_id"), self.value("local_invocation_id")
                return f"({group} * vec3u({x}u, {y}u, {z}u) + {local})"
            case "workgroup_index":  # naga does not know this one or the next.
                return _linear(self.value("workgroup_id"), self.value("num_workgroups"))
            case "global_invocation_index":
                extent = f"({self.value('num_workgroups')} * vec3u({x}u, {y}u, {z}u))"
                return _linear(self.value("global_invocation_id"), extent)
            case "num_subgroups" if self._unit.target.mesa:  # Mesa 22 rounds it down.
                lanes = self.value("subgroup_size")
                return f"(({x * y * z - 1}u + {lanes}) / {lanes})"
        return None


def _linear(position: str, extent: str) -> str:
    return f"({position}.x + {extent}.x * ({position}.y + {extent}.y * {position}.z))"
