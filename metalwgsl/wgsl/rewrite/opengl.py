"""What naga's GLSL gets wrong: it ignores `@align` and `@size`, and lets float conversions overflow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from metalwgsl.errors import GpuError, UnsupportedError
from metalwgsl.wgsl import types
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import round_up, runtime_array, size_of
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.mends import natural_alignment
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import component_types

MAX_PADDING_BYTES = 4096
_WORD = 4
_STD140_ALIGNMENT = 16
# The least and the greatest numbers that are both of this type and an f32.
_RANGES = {types.I32: (-(2**31), 2**31 - 2**7), types.U32: (0, 2**32 - 2**8)}


def mend_for_opengl(editor: Editor) -> None:
    paddings = _paddings(editor)
    for struct, gaps in paddings.items():
        _pad_members(editor, struct, gaps)
    for node in editor.program.nodes:
        if isinstance(node, tree.Call) and node.arguments:
            declaration = node.callee.declaration
            while isinstance(declaration, tree.Alias):
                declaration = declaration.type.declaration
            if isinstance(declaration, tree.Struct) and declaration in paddings:
                _pad_arguments(editor, node, paddings[declaration])
            elif declaration is None and len(node.arguments) == 1:
                with suppress(GpuError):  # A faulty body is reported by whatever compiles it.
                    _saturate(editor, node)


def _saturate(editor: Editor, call: tree.Call) -> None:
    converts = call.callee.declaration is not None or call.callee.name.startswith(("i32", "u32", "vec"))
    if not converts or editor.program.entry.name == "clamp":
        return
    semantics = editor.program.semantics
    given, wanted = semantics.type_of(call.arguments[0]), semantics.type_of(call)
    source, target = (each.scalar if isinstance(each, types.Vector) else each for each in (given, wanted))
    if source == types.F32 and isinstance(target, types.Scalar) and target in _RANGES:
        low, high = _RANGES[target]
        if semantics.value_of(call) is None:
            editor.wrap(call.arguments[0], "clamp(", f", {given}({low}.0), {given}({high}.0))")


def _paddings(editor: Editor) -> dict[tree.Struct, list[int]]:
    """For each struct that needs them, the words to add after each of its members."""
    found: dict[tree.Struct, list[int]] = {}
    for binding in editor.program.info.bindings.values():
        for part in component_types(binding.type) if binding.used else ():
            if isinstance(part, types.Matrix) and part.rows == 2 and binding.space == "uniform":
                raise _refusal(binding, f"{part} in a uniform", "Use vec2 columns, or var<storage>")
            if isinstance(part, types.Struct):
                declaration = editor.program.module.by_name[part.name]
                assert isinstance(declaration, tree.Struct)
                gaps = list(_gaps(part, binding.space == "uniform"))
                if found.setdefault(declaration, gaps) != gaps or sum(gaps) * _WORD > MAX_PADDING_BYTES:
                    raise _refusal(binding, f"the @align or @size in {part}", "Pad it with members")
    return {declaration: gaps for declaration, gaps in found.items() if any(gaps)}


def _refusal(binding: Binding, what: str, way_out: str) -> UnsupportedError:
    return UnsupportedError(
        f"{binding.file}:{binding.line}: `{binding.name}`: OpenGL cannot lay out {what} as WGSL does. "
        f"{way_out}, or install a Vulkan driver."
    )


def _gaps(struct: types.Struct, in_uniform: bool) -> Iterator[int]:
    following = [(member.offset, member.type) for member in struct.members[1:]]
    for member, (start, type_) in zip(struct.members, [*following, (struct.size, struct)], strict=True):
        size = size_of(member.type)
        if in_uniform and isinstance(member.type, types.Struct):
            size = round_up(size, _STD140_ALIGNMENT)
        end = member.offset + size
        in_place = round_up(end, natural_alignment(type_)) >= start or runtime_array(member.type)
        yield 0 if in_place else (start - end) // _WORD


def _pad_members(editor: Editor, struct: tree.Struct, gaps: list[int]) -> None:
    type_ = editor.program.semantics.declared_type(struct)
    assert isinstance(type_, types.Struct)
    starts = [*(member.offset for member in type_.members[1:]), type_.size]
    for member, laid_out, words, start in zip(struct.members, type_.members, gaps, starts, strict=True):
        if not words:
            continue
        if size := member.attribute("size"):
            editor.replace(size, "")
        first = start - words * _WORD
        skips = first > laid_out.offset + size_of(laid_out.type)  # as after a struct in a uniform
        pads = (f"{editor.fresh(f'pad{offset}')}: u32" for offset in range(first, start, _WORD))
        editor.insert(member.end, ", " + f"@align({_STD140_ALIGNMENT}) " * skips + ", ".join(pads))


def _pad_arguments(editor: Editor, call: tree.Call, gaps: list[int]) -> None:
    ends = [*(argument.start for argument in call.arguments[1:]), call.end]
    for argument, end, words in zip(call.arguments, ends, gaps, strict=False):
        comma = editor.find(",", argument.end, end)
        editor.insert(call.end - 1 if comma is None else comma, ", 0u" * words)
