"""Rules for single expressions and loops: parentheses, constant arguments of built-ins, and ways out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from metalwgsl.wgsl.semantics import Lapse, Semantics
from metalwgsl.wgsl.semantics.folding import known
from metalwgsl.wgsl.semantics.rules import scalar_of
from metalwgsl.wgsl.semantics.values import DTYPES, Lanes
from metalwgsl.wgsl.syntax import tree

_ARITHMETIC = ("*", "/", "%", "+", "-")
_SHIFTED = (*_ARITHMETIC, "<<", ">>")
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
# The operators that an operand of each operator may have with no parentheses around it.
_BARE_OPERANDS = {
    **dict.fromkeys(_ARITHMETIC, _ARITHMETIC),
    **dict.fromkeys(("<<", ">>"), ()),
    **dict.fromkeys(_COMPARISONS, _SHIFTED),
    **{operator: (operator,) for operator in "&|^"},
    **{operator: (operator, *_SHIFTED, *_COMPARISONS) for operator in ("&&", "||")},
}
_LANES = {
    **{f"subgroup{name}": 128 for name in ("Broadcast", "Shuffle", "ShuffleUp", "ShuffleDown", "ShuffleXor")},
    "quadBroadcast": 4,
}
_WITH_CONSTANT_RULES = frozenset({*_LANES, "smoothstep", "ldexp", "bitcast", "pack2x16float"})


def expression_lapses(semantics: Semantics, nodes: Iterable[tree.Node]) -> Iterator[Lapse]:
    for node in nodes:
        if type(node) is tree.Binary:
            yield from _missing_parentheses(node)
        elif type(node) is tree.Call:
            if node.callee.name in _WITH_CONSTANT_RULES and node.callee.declaration is None:
                yield from (Lapse(node.start, message) for message in _bad_constants(semantics, node))
        elif type(node) is tree.Loop and node.continuing is not None:
            yield from _skipped_declarations(node)


def _missing_parentheses(node: tree.Binary) -> Iterator[Lapse]:
    # An operand in parentheses stops short of the edge of the whole.
    for operand, bare in (
        (node.left, node.left.start == node.start),
        (node.right, node.right.end == node.end),
    ):
        if (
            bare
            and isinstance(operand, tree.Binary)
            and operand.operator not in _BARE_OPERANDS[node.operator]
        ):
            inner, outer = operand.operator, node.operator
            shape = f"(a {inner} b) {outer} c" if operand is node.left else f"a {outer} (b {inner} c)"
            message = (
                f"WGSL gives `{inner}` and `{outer}` no order. This runs as `{shape}`: add the parentheses."
            )
            yield Lapse(node.operator_start, message)


def _bad_constants(semantics: Semantics, call: tree.Call) -> Iterator[str]:
    name = call.callee.name
    values: list[Lanes | None] = [known(semantics.value(argument)) for argument in call.arguments]
    first, last = values[0], values[-1]
    result = semantics.value(call)
    scalar = scalar_of(result.type)
    assert scalar is not None
    if name == "smoothstep":
        if first is not None and values[1] is not None and (first == values[1]).any():
            yield "the two edges of `smoothstep` are equal. Use `step`."
    elif last is None:
        return
    elif name in _LANES and not 0 <= last[0] < _LANES[name]:
        yield f"the last argument of `{name}` must be from 0 to {_LANES[name] - 1}."
    elif name == "ldexp" and last.max() > (most := np.finfo(DTYPES[scalar]).maxexp):
        yield f"the exponent of `ldexp` can be at most {most} for {scalar}."
    elif name == "pack2x16float" and np.abs(last).max() > np.finfo(np.float16).max:
        yield "this constant is too large for `pack2x16float`."
    elif name == "bitcast" and (value := known(result)) is not None and not np.isfinite(value).all():
        yield "a constant may not be an infinity or a NaN. Put the bits in a `let`, and bitcast that."


def _skipped_declarations(loop: tree.Loop) -> Iterator[Lapse]:
    jump = min(_continues(loop.body), key=lambda each: each.start, default=None)
    parts = filter(None, (loop.continuing, loop.break_if) if jump else ())
    for name in (node for part in parts for node in tree.walk(part) if isinstance(node, tree.Name)):
        if jump and name.declaration in loop.body.statements and jump.start < name.declaration.start:
            message = f"this `continue` skips the declaration of `{name.name}`, which `continuing` uses."
            yield Lapse(jump.start, f"{message} Declare it earlier.")


def _continues(node: tree.Node) -> Iterator[tree.Continue]:
    for child in tree.children(node):
        if isinstance(child, tree.Continue):
            yield child
        elif isinstance(child, tree.Compound | tree.If | tree.Clause | tree.Switch | tree.Case):
            yield from _continues(child)
