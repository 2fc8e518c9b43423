"""Small, local changes for valid WGSL that naga refuses or misreads."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from metalwgsl.errors import GpuError, UnsupportedError
from metalwgsl.wgsl import types
from metalwgsl.wgsl.layout import align_of
from metalwgsl.wgsl.rewrite.editor import Editor
from metalwgsl.wgsl.source import Edit
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.usage import builtin_called, component_types

# naga wants the second argument of these as a u32, though WGSL also allows an i32 or a bare number.
_TAKE_A_LANE = frozenset(
    (
        *("subgroupBroadcast", "subgroupShuffle", "subgroupShuffleXor"),
        *("subgroupShuffleUp", "subgroupShuffleDown", "quadBroadcast"),
    )
)
# naga cannot evaluate these in a constant expression, and refuses the first kind on bare numbers anywhere.
_STAY_ABSTRACT = ("mix", "smoothstep", "transpose", "determinant", "reflect", "refract", "faceForward")
_NOT_FOLDED = (
    *_STAY_ABSTRACT,
    *("bitcast", "ldexp", "frexp", "modf", "quantizeToF16", "extractBits", "insertBits", "pack", "unpack"),
)
_SUFFIXES = {
    types.I32: "i",
    types.U32: "u",
    types.I64: "li",
    types.U64: "lu",
    types.F16: "h",
    types.F32: "f",
    types.F64: "lf",
}
_TWO_HALVES, _FOUR_HALVES = types.Vector(2, types.F16), types.Vector(4, types.F16)
_LEAST = {types.I32: -(2**31), types.I64: -(2**63)}


def mend(editor: Editor) -> None:
    _spell_out_aliases(editor)
    for node in editor.program.nodes:
        match node:
            case tree.Call() if builtin_called(node):
                _mend_call(editor, node)
            case tree.Call(callee=tree.Name(declaration=tree.Struct() | tree.Alias())):
                _mend_bool_arguments(editor, node)
            case tree.Const() | tree.ConstAssert() | tree.Var(space="private") | tree.Attribute():
                _fold_inside(editor, node)
            case tree.Name(template=(_, constant, *_)):
                _fold_inside(editor, constant)
            case tree.Struct():
                _mend_alignment(editor, node)
            case tree.Case():
                for selector in node.selectors:
                    _fold_inside(editor, selector)
            case tree.Var(space="immediate"):
                head = f"var<immediate> {editor.name(node)}: "
                editor.edits.append(Edit(node.start, node.type.start if node.type else node.end, head))
            case tree.Function(result=tree.Name()):
                _mend_ending(editor, node)


def literal(type_: types.Type, value: Any) -> str:
    """A constant, given as `Semantics.value_of` gives it, spelled so that it keeps its type."""
    if isinstance(type_, types.Scalar):
        if value == _LEAST.get(type_):  # Its digits alone are out of range.
            return f"({value + 1}{_SUFFIXES[type_]} - 1)"
        text = repr(value).lower() + _SUFFIXES.get(type_, "")
        return f"({text})" if text.startswith("-") else text
    if isinstance(type_, types.Vector):
        return f"vec{type_.size}({', '.join(literal(type_.scalar, part) for part in value)})"
    assert isinstance(type_, types.Matrix)
    column = types.Vector(type_.rows, type_.scalar)
    return f"mat{type_.columns}x{type_.rows}({', '.join(literal(column, part) for part in value)})"


def _spell_out_aliases(editor: Editor) -> None:
    """naga takes an array of an alias and an array of what it stands for as two types."""
    for node in editor.program.nodes:
        if isinstance(node, tree.Name) and isinstance(node.declaration, tree.Alias):
            type_ = editor.program.semantics.declared_type(node.declaration)
            if not node.template and not isinstance(type_, (types.Struct, types.Pointer, types.Handle)):
                editor.respell(node, editor.spell(type_))


def _mend_call(editor: Editor, call: tree.Call) -> None:
    name = call.callee.name
    if name in _TAKE_A_LANE and len(call.arguments) == 2:
        editor.wrap(call.arguments[1], "u32(", ")")
    elif name == "subgroupElect" and not call.arguments:
        editor.replace(call, "(subgroupExclusiveAdd(1u) == 0u)")
    elif name == "array":
        _mend_bool_arguments(editor, call)
    elif name in _STAY_ABSTRACT:
        with suppress(GpuError):  # A faulty body is reported by whatever compiles it.
            _fold_inside(editor, call)
    elif name == "bitcast" and len(call.arguments) == 1 and "f16" in editor.program.info.features:
        with suppress(GpuError):
            _mend_bitcast(editor, call)


def _mend_bool_arguments(editor: Editor, constructor: tree.Call) -> None:
    """In MSL `p | q` is an int, which may not be narrowed to a bool inside the braces of a constructor."""
    for argument in constructor.arguments:
        if any(isinstance(node, tree.Binary) and node.operator in ("&", "|") for node in tree.walk(argument)):
            with suppress(GpuError):
                if editor.program.semantics.type_of(argument) == types.BOOL:
                    editor.wrap(argument, "bool(", ")")


def _mend_bitcast(editor: Editor, call: tree.Call) -> None:
    """naga casts component by component, so it cannot put two f16 in a word or take them out."""
    given, wanted = map(editor.program.semantics.type_of, (call.arguments[0], call))
    if given == wanted:
        return
    if given == _TWO_HALVES:
        value = f"bitcast<{wanted}>(pack2x16float(vec2f(v)))"
    elif given == _FOUR_HALVES:
        value = f"bitcast<{wanted}>(vec2u(pack2x16float(vec2f(v.xy)), pack2x16float(vec2f(v.zw))))"
    elif wanted == _TWO_HALVES:
        value = "vec2h(unpack2x16float(bitcast<u32>(v)))"
    elif wanted == _FOUR_HALVES:
        value = "vec4h(vec4f(unpack2x16float(bitcast<u32>(v.x)), unpack2x16float(bitcast<u32>(v.y))))"
    else:
        return
    editor.replace(call.callee, editor.helper(f"(v: {given}) -> {wanted} {{ return {value}; }}"))


def _fold_inside(editor: Editor, root: tree.Node) -> None:
    semantics = editor.program.semantics
    for node in tree.walk(root):
        # The result of `modf` or `frexp` has a type with no name, so it is folded with its member.
        call = node.base if isinstance(node, tree.Access) else node
        if isinstance(node, (tree.Call, tree.Access)) and (builtin_called(call) or "").startswith(
            _NOT_FOLDED
        ):
            value, type_ = semantics.value_of(node), semantics.type_of(node, concrete=False)
            if value is not None and not isinstance(type_, types.Struct):
                editor.respell(node, literal(type_, value))


def _mend_alignment(editor: Editor, struct: tree.Struct) -> None:
    """naga forgets what `@align` did to a struct's alignment once that struct is a member of another."""
    type_ = editor.program.semantics.declared_type(struct)
    assert isinstance(type_, types.Struct)
    for member, laid_out in zip(struct.members, type_.members, strict=True):
        alignment = align_of(laid_out.type)
        if not member.attribute("align") and alignment != natural_alignment(laid_out.type):
            editor.insert(member.start, f"@align({alignment}) ")


def natural_alignment(type_: types.Type) -> int:
    """What it would be with no `@align` inside."""
    parts = component_types(type_)
    return max(align_of(part) for part in parts if not isinstance(part, (types.Struct, types.Array)))


def _mend_ending(editor: Editor, function: tree.Function) -> None:
    """naga wants a last `return` even where control cannot get there, as after an endless `loop`."""
    if not _ends_in_return(function.body):
        semantics = editor.program.semantics
        with suppress(UnsupportedError):
            semantics.check_function(function)
        zero = f"{editor.spell(semantics.declared_type(function))}()"
        editor.insert(function.body.end - 1, f" return {zero}; ")


def _ends_in_return(block: tree.Block | None) -> bool:
    match block.statements[-1] if block and block.statements else None:
        case tree.Return():
            return True
        case tree.Block() as inner:
            return _ends_in_return(inner)
        case tree.If(clauses=clauses, otherwise=otherwise):
            return _ends_in_return(otherwise) and all(_ends_in_return(each.body) for each in clauses)
        case tree.Switch(cases=cases):
            return all(_ends_in_return(each.body) for each in cases)
    return False
