"""Integer `%` and `/` as WGSL defines them.

naga 29 leaves `%` with a negative operand to the driver. Vulkan and GLSL do not define it, and NVIDIA's
driver and OpenGL both give 1 for `-7 % 2`. On OpenGL it also leaves division by zero to the driver.
"""

from __future__ import annotations

from contextlib import suppress

from metalwgsl.errors import GpuError
from metalwgsl.wgsl import tree, types
from metalwgsl.wgsl.lexer import tokenize
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.paths import packed, spelled, steps_and_indices, unpacked
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.usage import root_name

_SIGNED = (types.I32, types.I64)
_UNSIGNED = (types.U32, types.U64)


def mend_division(editor: Editor, guard_zero: bool) -> None:
    operators = ("%", "/") if guard_zero else ("%",)
    scalars = _SIGNED + _UNSIGNED if guard_zero else _SIGNED
    for node in editor.program.nodes:
        if isinstance(node, (tree.Binary, tree.Assign)) and node.operator in operators:
            with suppress(GpuError):  # A faulty body is reported by whatever compiles it.
                _mend(editor, node, scalars)


def _mend(editor: Editor, node: tree.Binary | tree.Assign, scalars: tuple[types.Scalar, ...]) -> None:
    semantics = editor.program.semantics
    left, right = (node.left, node.right) if isinstance(node, tree.Binary) else (node.target, node.value)
    assert left is not None
    result = semantics.type_of(node if isinstance(node, tree.Binary) else left)
    scalar = result.scalar if isinstance(result, types.Vector) else result
    if scalar not in scalars or (isinstance(node, tree.Binary) and semantics.value_of(node) is not None):
        return
    a, b = (result if isinstance(semantics.type_of(each), types.Vector) else scalar for each in (left, right))
    # WGSL gives `a / 0` and `a % 0` the values of `a / 1` and `a % 1`.
    formula = "a / d" if node.operator == "/" else "a - d * (a / d)"
    body = f"let d = b + {b}(b == {b}()); return {formula};"
    function = editor.helper(f"(a: {a}, b: {b}) -> {result} {{ {body} }}")
    if isinstance(node, tree.Assign):
        _mend_assignment(editor, node, left, function)
    else:
        editor.wrap(node, f" {function}(", ")")
        editor.edits.append(Edit(node.operator_start, node.operator_start + 1, ","))


def _mend_assignment(editor: Editor, node: tree.Assign, target: tree.Expression, function: str) -> None:
    source, root = editor.program.source, root_name(target)
    between = tokenize(source, target.end, node.value.start)
    operator = between.texts.index(f"{node.operator}=")
    steps, indices = steps_and_indices(target)
    in_for_header = source.text[node.end - 1] != ";"
    if in_for_header or not indices or root is None:
        editor.edits.append(Edit(between.starts[operator], between.ends[operator], "="))
        editor.wrap(node.value, f"{function}({editor.text(target)}, ", ")")
        return
    # An index may have side effects, so each is evaluated once.
    pack, is_pointer = editor.fresh("indices"), not isinstance(root.declaration, tree.Var)
    place = f"({'*' * is_pointer}{editor.text(root)}){spelled(steps, unpacked(pack, len(indices)))}"
    head = Edit(node.start, between.ends[operator], f"{{ let {pack} = ")
    editor.edits += packed(head, indices, f"; {place} = {function}({place},")
    editor.edits.append(Edit(node.end - 1, node.end, "); }"))
