"""Spelling expressions as the WGSL statements and defines that shaders/elementwise/operands.wgsl takes."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.tensor.dtypes import BOOL, FEATURES, FLOAT16, FLOAT32, FLOAT64, DType, part_of
from metalwgsl.tensor.fusion.nodes import Node, in_order
from metalwgsl.tensor.ops.elementwise.catalogue import spelling
from metalwgsl.tensor.ops.elementwise.storage import (
    BITS,
    COMPLEX_BITS,
    INTEGER_FROM_BITS,
    INTEGER_TO_BITS,
    name_of,
    storage_of,
)
from metalwgsl.tensor.scheduling.schedule import Schedule

Defines = dict[str, Hashable]

# These clamp their argument or take its bits before any arithmetic.
GUARDED = ("exp", "log")
# A driver merges a product with a product or a quotient before it, but with none of FACTORS.
PRODUCTS = ("multiply", "square", "cube")
FACTORS = ("add", "subtract", "abs", "sqrt", "exp", "log", "tanh", "sin", "cos")


class Dialect(NamedTuple):
    """What the text of a kernel depends on in an adapter."""

    features: frozenset[str]
    refines: bool  # whether quotients and roots need a Newton step, and there is a fused multiply-add for it
    fast_math: bool  # whether the compiler may assume that no divisor is infinite

    @classmethod
    def of(cls, schedule: Schedule) -> Dialect:
        capabilities, wgpu = schedule.capabilities, schedule.backend == "wgpu"
        refines = wgpu and capabilities.device_type != "software"
        return cls(capabilities.features, refines, fast_math=wgpu and capabilities.api == "Metal")

    def value_type(self, dtype: DType) -> str:
        lacks = dtype.itemsize > WORD_BYTES and dtype in FEATURES and FEATURES[dtype][0] not in self.features
        return (COMPLEX_BITS if dtype.kind == "c" else BITS) if lacks else storage_of(dtype).value


class Statements:
    """The text of one kernel, which writes `results` and loads whatever else `roots` need.

    The kernel's operands are the results, and then the rest in `slots`.
    """

    def __init__(
        self,
        dialect: Dialect,
        results: Sequence[tuple[int, Node]],
        numbers: Sequence[DType],
        roots: Iterable[Node] = (),
    ) -> None:
        self._dialect = dialect
        self._numbers = numbers
        self._result_count = len(results)
        self._libraries: set[str] = set()
        self._floats: set[str] = set()
        self._integers: set[str] = set()
        self._sealed: set[str] = set()
        nodes = in_order([*(result for _, result in results), *roots])
        self._loaded = {each.slot: each.dtype for each in nodes if each.name == "tensor"}
        self._dtypes = {slot: result.dtype for slot, result in results} | self._loaded
        self.slots = tuple(self._dtypes)
        self._reused = {argument for each in nodes for argument in each.arguments}
        self._exposed = {a for each in nodes for a in each.arguments if self._invites_algebra(a, each)}
        self.names = {
            each: f"x{self.slots.index(each.slot)}" if each.name == "tensor" else f"v{index}"
            for index, each in enumerate(nodes)
        }

    def lines(self, results: Iterable[Node], given: Mapping[Node, str] = {}) -> list[str]:
        """Statements that give each result its name. `given` has the text of nodes that are at hand."""
        return [
            f"let {self.names[each]} = {given[each] if each in given else self._value(each)};"
            for each in in_order(results, given)
            if each.name != "tensor" or each in given
        ]

    def seal(self, text: str, dtype: DType) -> str:
        """Keep a driver from doing algebra across this value."""
        value_type = self._dialect.value_type(part_of(dtype))
        if value_type not in ("f32", "f64"):
            return text
        self._sealed.add(value_type)
        return f"sealed_{'complex_' * (dtype.kind == 'c')}{value_type}({text})"

    def include(self, library: str, dtype: DType) -> None:
        self._libraries.add(library)
        (self._integers if dtype.kind in "iu" else self._floats).add(self._dialect.value_type(part_of(dtype)))

    def defines(self) -> Defines:
        """Call it last, when the statements have asked for their libraries."""
        value_type = self._dialect.value_type
        fields = ("u32" if dtype.itemsize < WORD_BYTES else value_type(dtype) for dtype in self._numbers)
        defines: Defines = {
            "SEALS_F64": "f64" in self._sealed,
            "HAS_U64": "i64" in self._dialect.features,
            "REFINES": self._dialect.refines,
            "FAST_MATH": self._dialect.fast_math,
            "RESULTS": self._result_count,
            "OPERANDS": len(self.slots),
            **listed("LIBRARIES", "LIBRARY", sorted(self._libraries)),
            **listed("FLOATS", "FLOAT", sorted(self._floats)),
            **listed("INTEGERS", "INTEGER", sorted(self._integers)),
            **listed("NUMBERS", "NUMBER", fields),
        }
        for index, (slot, dtype) in enumerate(self._dtypes.items()):
            defines[f"BYTES{index}"] = dtype.itemsize
            defines[f"VALUE{index}"] = value_type(dtype)
            defines[f"READ{index}"] = slot in self._loaded
            if dtype.itemsize < WORD_BYTES:
                defines[f"DECODE{index}"] = storage_of(dtype).decode.format("bits")
                defines[f"ENCODE{index}"] = storage_of(dtype).encode.format("value")
        return defines

    def _value(self, node: Node) -> str:
        storage = storage_of(node.dtype)
        if node.name == "number":
            return storage.decode.format(f"params.number{node.slot}")
        names = [self.names[argument] for argument in node.arguments]
        if node.name == "lookup":
            index = self.slots.index(node.arguments[0].slot)
            return f"load_one{index}(params.offset{index} + {names[1]})"
        if node.name == "unrolled":
            return "{0} - {2} + select(0u, {1}, {0} % {1} < {2})".format(*names)
        text = self._astype(node) if node.name == "astype" else self._operation(node)
        # A result that nothing else uses is rounded when it is stored.
        text = storage.narrow.format(text) if node in self._reused else text
        return self.seal(text, node.dtype) if node in self._exposed else text

    def _invites_algebra(self, value: Node, user: Node) -> bool:
        """Whether a driver might merge two operations. A seal costs as much as an addition."""
        if value.dtype != FLOAT32:
            return True
        is_refined = value.name == "divide" and self._dialect.refines
        return not (user.name in GUARDED or (user.name in PRODUCTS and (value.name in FACTORS or is_refined)))

    def _operation(self, node: Node) -> str:
        dtype = node.arguments[-1].dtype
        template, library = spelling(node.name, dtype)
        if library is not None:
            self.include(library, dtype)
        names = [self.names[argument] for argument in node.arguments]
        if len(names) == 2 and names[0] == names[1] and node.name != "multiply":
            names[1] = self.seal(names[1], dtype)
        return template.format(*names, T=self._dialect.value_type(part_of(dtype)))

    def _astype(self, node: Node) -> str:
        (argument,) = node.arguments
        source, target, name = argument.dtype, node.dtype, self.names[argument]
        if "c" not in (source.kind, target.kind):
            return self._conversion(name, source, target)
        members = ("xy", "zw") if self._dialect.value_type(source) == COMPLEX_BITS else ("x", "y")
        parts = [f"{name}.{member}" for member in members] if source.kind == "c" else [name]
        parts = [self._conversion(part, part_of(source), part_of(target)) for part in parts]
        if target == BOOL:
            return f"({parts[0]}) | ({parts[1]})"
        real, imaginary, *_ = *parts, f"{self._dialect.value_type(part_of(target))}()"
        return f"{self._dialect.value_type(target)}({real}, {imaginary})"

    def _conversion(self, name: str, source: DType, target: DType) -> str:
        if source == target:
            return name
        source_type, target_type = self._dialect.value_type(source), self._dialect.value_type(target)
        if BITS in (source_type, target_type):
            return self._conversion_by_bits(name, source, target)
        if source.kind == "f" and target == BOOL:
            self.include("floats", source)
            return f"!is_zero_{source_type}({name})"
        if (source, target) == (FLOAT64, FLOAT16):
            self.include("floats", source)
            return f"f32_from_half(half_from_f64({name}, {self.seal(f'f32({name})', FLOAT32)}))"
        if target == BOOL:
            return f"{name} != 0"
        if source.kind == "f" and target.kind == "u" and target.itemsize < WORD_BYTES:
            return f"u32(i32({name}))"
        return f"{target_type}({name})"

    def _conversion_by_bits(self, name: str, source: DType, target: DType) -> str:
        source_type, target_type = self._dialect.value_type(source), self._dialect.value_type(target)
        self._libraries.add("wide")
        if "f64" in (source_type, target_type):
            self._floats.add("f64")
            return (
                f"integer_bits_from_f64({name})"
                if source_type == "f64"
                else f"f64_from_{name_of(source)}({name})"
            )
        if source.itemsize > WORD_BYTES:
            bits = name if source_type == BITS else INTEGER_TO_BITS.format(name)
            exact = f"exact_from_{name_of(source)}({bits})"
        else:
            exact = f"exact_from_{source_type}({name})"
        text = storage_of(target).from_exact.format(exact)
        return (
            INTEGER_FROM_BITS.format(text, T=target_type)
            if target.itemsize > WORD_BYTES and target_type != BITS
            else text
        )


def listed(count_name: str, item_name: str, items: Iterable[Hashable]) -> Defines:
    named = {f"{item_name}{index}": item for index, item in enumerate(items)}
    return {count_name: len(named), **named}
