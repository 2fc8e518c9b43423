"""Each elementwise operation: the types that it computes in, and its WGSL."""

from __future__ import annotations

from typing import Literal, NamedTuple

from metalwgsl.tensor.dtypes import DType
from metalwgsl.tensor.fusion.nodes import Node

# What an operation costs, in additions, if it calls into a library that has series or loops.
LIBRARY_COST = 10

# Operands are brought to the type that they promote to, except as follows.
#   "number": bool becomes int32      "floating": bool and integers become floats
#   "signed": bool is refused         "bits": floats are refused
#   "truth": all become bool          "shift": as "number" and "bits" together
Domain = Literal["any", "number", "signed", "floating", "bits", "shift", "truth"]


class Operation(NamedTuple):
    """Templates take the operands as {0}, {1} and {2}, and their WGSL type as {T}."""

    domain: Domain
    floats: str = ""
    integers: str = ""
    bools: str = ""
    float_library: str | None = "floats"  # the file in shaders/elementwise that `floats` calls into
    integer_library: str | None = None
    gives_bool: bool = False


def _plain(domain: Domain, template: str, bools: str = "") -> Operation:
    return Operation(domain, template, template, bools, float_library=None)


def _call(name: str, arity: int) -> str:
    return name + "_{T}(" + ", ".join(f"{{{index}}}" for index in range(arity)) + ")"


def _floating(library: str, arity: int, *names: str) -> dict[str, Operation]:
    return {name: Operation("floating", _call(name, arity), float_library=library) for name in names}


def _complex(library: str, arity: int, names: str) -> dict[str, tuple[str, str | None]]:
    return {name: (_call(f"complex_{name}", arity), library) for name in names.split()}


def _both(name: str, library: str) -> Operation:
    return Operation("number", _call(name, 2), _call(name, 2), "", library, "integers")


def _comparison(symbol: str) -> Operation:
    test = f"({{0}} {symbol} {{1}})"
    floats = (
        f"!ordered_{{T}}({{0}}, {{1}}) | {test}"
        if symbol == "!="
        else f"ordered_{{T}}({{0}}, {{1}}) & {test}"
    )
    return Operation("any", floats, test, f"(u32({{0}}) {symbol} u32({{1}}))", gives_bool=True)


def _rounding(name: str) -> Operation:
    return Operation("any", _call(name, 1), "{0}", "{0}")


def _test(name: str, otherwise: str) -> Operation:
    return Operation("any", _call(name, 1), otherwise, otherwise, gives_bool=True)


def _bitwise(symbol: str, bools: str) -> Operation:
    return Operation("bits", "", f"{{0}} {symbol} {{1}}", f"{{0}} {bools} {{1}}")


OPERATIONS: dict[str, Operation] = {
    "add": _plain("any", "{0} + {1}", "{0} | {1}"),
    "subtract": _plain("signed", "{0} - {1}"),
    "multiply": _plain("any", "{0} * {1}", "{0} & {1}"),
    "square": _plain("number", "{0} * {0}"),
    "positive": _plain("signed", "{0}"),
    "conj": _plain("any", "{0}", "{0}"),
    "negative": Operation("signed", "signed_{T}({0}, !is_negative_{T}({0}))", "{T}(0) - {0}"),
    "abs": Operation("any", "abs_{T}({0})", "select({0}, {T}(0) - {0}, {0} < 0)", "{0}"),
    "sign": Operation("signed", "sign_{T}({0})", "{T}({0} > 0) - {T}({0} < 0)"),
    "reciprocal": Operation("floating", "divide_{T}(1, {0})"),
    "floor_divide": _both("floor_divide", "remainders"),
    "remainder": _both("remainder", "remainders"),
    "pow": _both("pow", "logarithms"),
    "maximum": Operation("any", _call("maximum", 2), "max({0}, {1})", "{0} | {1}"),
    "minimum": Operation("any", _call("minimum", 2), "min({0}, {1})", "{0} & {1}"),
    "clip": Operation(
        "any", "minimum_{T}(maximum_{T}({0}, {1}), {2})", "min(max({0}, {1}), {2})", "({0} | {1}) & {2}"
    ),
    "cube": _plain("number", "{0} * ({0} * {0})"),
    "where": _plain("any", "select({2}, {1}, {0})", "select({2}, {1}, {0})"),
    "equal": _comparison("=="),
    "not_equal": _comparison("!="),
    "less": _comparison("<"),
    "less_equal": _comparison("<="),
    "greater": _comparison(">"),
    "greater_equal": _comparison(">="),
    "isnan": _test("is_nan", "false"),
    "isinf": _test("is_infinite", "false"),
    "isfinite": _test("is_finite", "true"),
    "signbit": Operation("any", "is_negative_{T}({0})", "({0} < 0)", "false", gives_bool=True),
    "logical_and": Operation("truth", bools="{0} & {1}"),
    "logical_or": Operation("truth", bools="{0} | {1}"),
    "logical_xor": Operation("truth", bools="{0} != {1}"),
    "logical_not": Operation("truth", bools="!{0}"),
    "bitwise_and": _bitwise("&", "&"),
    "bitwise_or": _bitwise("|", "|"),
    "bitwise_xor": _bitwise("^", "!="),
    "bitwise_invert": Operation("bits", "", "~{0}", "!{0}"),
    "bitwise_left_shift": Operation("shift", "", _call("shift_left", 2), integer_library="integers"),
    "bitwise_right_shift": Operation("shift", "", _call("shift_right", 2), integer_library="integers"),
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "round")},
    **_floating("floats", 1, "sqrt"),
    **_floating("floats", 2, "divide", "copysign", "hypot"),
    **_floating("exponentials", 1, "exp", "expm1", "sinh", "cosh", "tanh"),
    **_floating("error_function", 1, "erf"),
    **_floating("logarithms", 1, "log", "log1p", "log2", "log10", "asinh", "acosh", "atanh"),
    **_floating("softmax", 3, "share"),
    **_floating("logarithms", 2, "logaddexp"),
    **_floating("trigonometry", 1, "sin", "cos", "tan", "asin", "acos", "atan"),
    **_floating("trigonometry", 2, "atan2"),
}

# The operations that take complex numbers: their WGSL, with {T} the type of a part, and the file that has it.
ON_COMPLEX: dict[str, tuple[str, str | None]] = {
    **{name: (OPERATIONS[name].floats, None) for name in ("add", "subtract", "positive", "where")},
    **_complex("complex", 1, "abs conj isfinite isinf isnan negative reciprocal round sign sqrt square cube"),
    **_complex("complex", 2, "divide equal multiply not_equal"),
    **_complex("complex_functions", 1, "exp expm1 log log1p log2 log10"),
    **_complex("complex_functions", 1, "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    **_complex("complex_functions", 2, "pow"),
}


def spelling(name: str, dtype: DType) -> tuple[str, str | None]:
    """An operation's template for operands of this dtype, and the library that it calls into."""
    operation = OPERATIONS[name]
    if dtype.kind == "c":
        return ON_COMPLEX[name]
    if dtype.kind == "b":
        return operation.bools, None
    if dtype.kind in "iu":
        return operation.integers, operation.integer_library
    return operation.floats, operation.float_library


def cost_of(node: Node) -> int:
    if node.name not in OPERATIONS:
        return int(bool(node.arguments))
    _, library = spelling(node.name, node.arguments[-1].dtype)
    return 1 if library in (None, "floats") else LIBRARY_COST
