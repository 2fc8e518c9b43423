"""Integer `%`, `/` and shifts as WGSL defines them, where naga 29 leaves the result to the driver.

Vulkan and GLSL define neither `%` of a negative number nor a shift by the whole width or more. On OpenGL,
naga also leaves division by zero unguarded.
"""

from __future__ import annotations

from contextlib import suppress

from metalwgsl.errors import GpuError
from metalwgsl.wgsl import tree, types
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.paths import packed, respelled, steps_and_indices
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.usage import root_name

_SIGNED = (types.I32, types.I64)
_UNSIGNED = (types.U32, types.U64)


def mend_integers(editor: Editor, guard_zero: bool) -> None:
    divisions = ("%", "/") if guard_zero else ("%",)
    scalars = _SIGNED + _UNSIGNED if guard_zero else _SIGNED
    for node in editor.program.nodes:
        if not isinstance(node, (tree.Binary, tree.Assign)) or node.operator not in (*divisions, "<<", ">>"):
            continue
        left, right = (node.left, node.right) if isinstance(node, tree.Binary) else (node.target, node.value)
        assert left is not None
        with suppress(GpuError):  # A faulty body is reported by whatever compiles it.
            if node.operator in divisions:
                _mend_division(editor, node, left, right, scalars)
            else:
                _mend_shift(editor, left, right)


def _mend_division(
    editor: Editor,
    node: tree.Binary | tree.Assign,
    left: tree.Expression,
    right: tree.Expression,
    scalars: tuple[types.Scalar, ...],
) -> None:
    semantics = editor.program.semantics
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
    operator = editor.find(f"{node.operator}=", target.end, node.value.start)
    assert operator is not None
    indices = steps_and_indices(target)[1]
    in_for_header = editor.program.source.text[node.end - 1] != ";"
    if in_for_header or not indices or root_name(target) is None:
        editor.edits.append(Edit(operator, operator + 2, "="))
        editor.wrap(node.value, f"{function}({editor.text(target)}, ", ")")
        return
    # An index may have side effects, so each is evaluated once.
    pack = editor.fresh("indices")
    place, head = respelled(editor, target, pack), Edit(node.start, operator + 2, f"{{ let {pack} = ")
    editor.edits += packed(head, indices, f"; {place} = {function}({place},")
    editor.edits.append(Edit(node.end - 1, node.end, "); }"))


def _mend_shift(editor: Editor, value: tree.Expression, amount: tree.Expression) -> None:
    semantics = editor.program.semantics
    if not isinstance(amount, tree.Literal) and semantics.value_of(amount) is None:
        type_ = semantics.type_of(value)
        scalar = type_.scalar if isinstance(type_, types.Vector) else type_
        bits = 64 if scalar in (types.I64, types.U64) else 32
        editor.wrap(amount, "((", f") & {semantics.type_of(amount)}({bits - 1}))")
