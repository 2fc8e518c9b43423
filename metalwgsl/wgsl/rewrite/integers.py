"""Integer `%`, `/`, shifts and widening as WGSL defines them, where naga 29 does not see to that.

Vulkan and GLSL define neither `%` of a negative number nor a shift by the whole width or more. On OpenGL,
naga also leaves division by zero unguarded.
"""

from __future__ import annotations

from contextlib import suppress

from metalwgsl.errors import GpuError
from metalwgsl.wgsl import types
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.rewrite.paths import packed, respelled, steps_and_indices
from metalwgsl.wgsl.semantics.rules import scalar_of, with_scalar
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import root_name

_SIGNED = (types.I32, types.I64)
_UNSIGNED = (types.U32, types.U64)
_WIDE_NAMES = ("i64", "u64", "vec")
_WIDE_OF_SAME_SIGN: dict[tuple[types.Scalar | None, types.Scalar | None], types.Scalar] = {
    (types.U32, types.I64): types.U64,
    (types.I32, types.U64): types.I64,
}


def mend_integers(editor: Editor, guard_zero: bool) -> None:
    divisions = ("%", "/") if guard_zero else ("%",)
    scalars = _SIGNED + _UNSIGNED if guard_zero else _SIGNED
    widens = "i64" in editor.program.info.features
    for node in editor.program.nodes:
        if widens and isinstance(node, tree.Call):
            with suppress(GpuError):  # A faulty body is reported by whatever compiles it.
                _mend_widening(editor, node)
        elif isinstance(node, (tree.Binary, tree.Assign)) and node.operator in (*divisions, "<<", ">>"):
            left, right = (
                (node.left, node.right) if isinstance(node, tree.Binary) else (node.target, node.value)
            )
            assert left is not None
            with suppress(GpuError):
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
    scalar = scalar_of(result)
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
        bits = 64 if scalar_of(semantics.type_of(value)) in (types.I64, types.U64) else 32
        editor.wrap(amount, "((", f") & {semantics.type_of(amount)}({bits - 1}))")


def _mend_widening(editor: Editor, call: tree.Call) -> None:
    """In SPIR-V, naga extends by the sign of the result's type, so widen first and change the sign after."""
    named = call.callee.declaration
    converts = isinstance(named, tree.Alias) or (named is None and call.callee.name.startswith(_WIDE_NAMES))
    if not converts or len(call.arguments) != 1:
        return
    semantics, (argument,) = editor.program.semantics, call.arguments
    given, wanted = semantics.type_of(argument, concrete=False), semantics.type_of(call)
    wide = _WIDE_OF_SAME_SIGN.get((scalar_of(given), scalar_of(wanted)))
    if wide is not None:
        editor.wrap(argument, f"{with_scalar(given, wide)}(", ")")
