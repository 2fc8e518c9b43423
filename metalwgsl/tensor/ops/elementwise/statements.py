"""Spelling an expression as the statements and defines that shaders/elementwise/operands.wgsl takes."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Iterable, Mapping, Sequence

from metalwgsl.errors import DTypeError
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    UINT32,
    WGSL_TYPES,
    DType,
)
from metalwgsl.tensor.ops.elementwise.catalogue import OPERATIONS
from metalwgsl.tensor.ops.elementwise.expression import POSITION, Node, in_order

Number = bool | int | float

# A number fills one or two words of the uniform.
STRUCT_CODES = {
    BOOL: "?3x",
    UINT8: "B3x",
    INT32: "i",
    UINT32: "I",
    INT64: "q",
    FLOAT16: "e2x",
    FLOAT32: "f",
    FLOAT64: "d",
}
# With wide.wgsl, from an `Exact`.
FROM_EXACT = {
    BOOL: "any({}.digits != vec2u())",
    UINT8: "integer_bits({}).x",
    INT32: "bitcast<i32>(integer_bits({}).x)",
    UINT32: "integer_bits({}).x",
    INT64: "integer_bits({})",
    FLOAT16: "f32_from_half(float_bits({}, 10, 5).x)",
    FLOAT32: "bitcast<f32>(float_bits({}, 23, 8).x)",
    FLOAT64: "float_bits({}, 52, 11)",
}


class Statements:
    """`operands` gives the kernel's operand for each tensor slot.

    With `wide_as_bits`, 64-bit values are pairs of words, which can only be moved and converted.
    """

    def __init__(self, results: Sequence[Node], operands: Mapping[int, int], wide_as_bits: bool) -> None:
        self._operands = operands
        self._wide_as_bits = wide_as_bits
        self._libraries: set[str] = set()
        self._floats: set[str] = set()
        self._integers: set[str] = set()
        self._sealed: set[str] = set()
        nodes = in_order(results)
        # The widest come first, so that none needs padding.
        self.numbers = sorted((n for n in nodes if n.name == "number"), key=lambda n: -n.dtype.itemsize)
        self._format = struct.Struct("<" + "".join(STRUCT_CODES[node.dtype] for node in self.numbers))
        self._slots = [node.slot for node in self.numbers]

        self._names = {node: self._name(node, index) for index, node in enumerate(nodes)}
        reused = {argument for node in nodes for argument in node.arguments}
        computed = [node for node in nodes if node.name != "tensor"]
        lines = [f"let {self._names[node]} = {self._value(node, node in reused)};" for node in computed]
        lines.append(f"return Results({', '.join(self._names[node] for node in results)});")
        self.needs_uniform = bool(self.numbers or self._sealed) or POSITION in nodes
        self.defines: dict[str, Hashable] = {
            "SEALS_F64": "f64" in self._sealed,
            "BODY": "\n    ".join(lines),
            **_listed("LIBRARIES", "LIBRARY", sorted(self._libraries)),
            **_listed("FLOATS", "FLOAT", sorted(self._floats)),
            **_listed("INTEGERS", "INTEGER", sorted(self._integers)),
            **_listed("NUMBERS", "NUMBER", (self._field_type(node.dtype) for node in self.numbers)),
        }

    def value_type(self, dtype: DType) -> str:
        """float16 is computed in f32 and rounded after each operation, as NumPy does it."""
        if self._wide_as_bits and dtype.itemsize == 8:
            return "vec2u"
        return "f32" if dtype == FLOAT16 else WGSL_TYPES[dtype]

    def pack(self, numbers: Sequence[Number], operation: str) -> bytes:
        try:
            return self._format.pack(*[numbers[slot] for slot in self._slots])
        except (struct.error, OverflowError):
            node = next(node for node in self.numbers if not _fits(numbers[node.slot], node.dtype))
            raise DTypeError(
                f"{operation}: the number {numbers[node.slot]!r:.40} is out of range for {node.dtype}. "
                "Use a number that fits, or convert the tensor to a wider type with .astype."
            ) from None

    def _field_type(self, dtype: DType) -> str:
        return "u32" if dtype.itemsize < 4 else self.value_type(dtype)

    def _name(self, node: Node, index: int) -> str:
        return f"x{self._operands[node.slot]}" if node.name == "tensor" else f"v{index}"

    def _seal(self, text: str, dtype: DType) -> str:
        """Keep a driver from doing algebra across this value."""
        value_type = self.value_type(dtype)
        if value_type not in ("f32", "f64"):
            return text
        self._sealed.add(value_type)
        return f"sealed_{value_type}({text})"

    def _value(self, node: Node, reused: bool) -> str:
        if node.name == "position":
            return "position"
        if node.name == "number":
            field = f"params.number{self.numbers.index(node)}"
            return {BOOL: f"{field} != 0u", FLOAT16: f"f32_from_half({field})"}.get(node.dtype, field)
        text = self._conversion(node) if node.name == "astype" else self._operation(node)
        if node.dtype == UINT8:
            return f"({text}) & 0xffu"
        if not reused:  # A result is rounded when it is stored.
            return text
        rounded = f"f32_from_half(half_from_f32({text}))" if node.dtype == FLOAT16 else text
        return self._seal(rounded, node.dtype)

    def _operation(self, node: Node) -> str:
        operation, dtype = OPERATIONS[node.name], node.arguments[-1].dtype
        if dtype.kind == "f":
            template, library = operation.floats, operation.float_library
        elif dtype == BOOL:
            template, library = operation.bools, None
        else:
            template, library = operation.integers, operation.integer_library
        if library is not None:
            self._include(library, dtype)
        names = [self._names[argument] for argument in node.arguments]
        if len(names) == 2 and names[0] == names[1]:
            names[1] = self._seal(names[1], dtype)
        return template.format(*names, T=self.value_type(dtype))

    def _conversion(self, node: Node) -> str:
        (argument,) = node.arguments
        source, target, name = argument.dtype, node.dtype, self._names[argument]
        if self._wide_as_bits and 8 in (source.itemsize, target.itemsize):
            self._libraries.add("wide")
            unpack = source.name if source.itemsize == 8 else self.value_type(source)
            return FROM_EXACT[target].format(f"exact_from_{unpack}({name})")
        if source.kind == "f" and target == BOOL:
            self._include("floats", source)
            return f"!is_zero_{self.value_type(source)}({name})"
        if (source, target) == (FLOAT64, FLOAT16):
            self._include("floats", source)
            near = self._seal(f"f32({name})", FLOAT32)
            return f"f32_from_half(half_from_f64({name}, {near}))"
        if target == BOOL:
            return f"{name} != 0"
        if source.kind == "f" and target == UINT8:
            return f"u32(i32({name}))"
        return f"{self.value_type(target)}({name})"

    def _include(self, library: str, dtype: DType) -> None:
        self._libraries.add(library)
        (self._floats if dtype.kind == "f" else self._integers).add(self.value_type(dtype))


def _listed(count_name: str, item_name: str, items: Iterable[str]) -> dict[str, Hashable]:
    named = {f"{item_name}{index}": item for index, item in enumerate(items)}
    return {count_name: len(named), **named}


def _fits(number: Number, dtype: DType) -> bool:
    try:
        struct.pack("<" + STRUCT_CODES[dtype], number)
    except (struct.error, OverflowError):
        return False
    return True
