"""The lowered module while it is being written: its constants, helper functions and operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import count

from metalwgsl.wgsl import types
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.lower.code import LITERAL, Code, spelled_operation
from metalwgsl.wgsl.lower.literals import Literals, is_zero
from metalwgsl.wgsl.lower.structs import Types
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics import values
from metalwgsl.wgsl.semantics.folding import is_finite
from metalwgsl.wgsl.semantics.typed import CONSTRUCT, NOTHING
from metalwgsl.wgsl.syntax import tree

# A larger constant is declared once, and not spelled out at each use.
MAX_INLINE_BYTES = 64

# Gives what to write in place of an operation, or None to leave it.
Rewrite = Callable[["Unit", Code], Code | None]


class Unit(Types):
    """`rewrites` has the passes that apply, by the operation that they look at."""

    def __init__(self, program: Program, target: Target, rewrites: Mapping[str, Sequence[Rewrite]]) -> None:
        super().__init__(program, target)
        self.prologue: list[str] = []  # statements that the entry point runs first
        self.lengths: dict[str, str] = {}  # what `arrayLength` gives, for the bindings that the launch tells
        self.zeros: dict[str, str] = {}
        self.numbers = count(1)  # for a pass that needs each of its constants to differ
        self._rewrites = rewrites
        self._literals = Literals(self, self._from_bits)

    def helper(self, stem: str, result: types.Type, body: str, **arguments: Code) -> Code:
        """A call of a function with this body, whose parameters are named by the keywords."""
        parameters = ", ".join(f"{name}: {self.spell(code.type)}" for name, code in arguments.items())
        returns = "" if result is NOTHING else f" -> {self.spell(result)}"
        definition = f"({parameters}){returns} {{ {body} }}"
        function = self.once(definition, stem, lambda name: f"fn {name}{definition}")
        return Code(result, spelled_operation(function, tuple(arguments.values())))

    def at_run_time(self, code: Code) -> Code:
        """The same value, which naga does not take for a constant. Drivers see through it."""
        return self.helper("value", code.type, "return value;", value=code)

    def run_time_zero(self, stem: str) -> Code:
        """The private u32 for this purpose, which starts as a 0 that no compiler can know."""
        self.zeros[stem] = self.once(("zero", stem), stem, "var<private> {}: u32;".format)
        return Code(types.U32, self.zeros[stem])

    def literal(self, type_: types.Type, value: values.Value) -> Code:
        if isinstance(type_, (types.Array, types.Struct)) and size_of(type_) > MAX_INLINE_BYTES:
            return self.constant(type_, value, "constant")
        return Code(type_, self._literals.spelled(type_, value), LITERAL, known=value)

    def constant(self, type_: types.Type, value: values.Value, stem: str) -> Code:
        """As `literal`, but declared at module scope where that can be done."""
        if is_zero(value) or not is_finite(value):
            return Code(type_, self._literals.spelled(type_, value), LITERAL, known=value)
        key = self.spell(type_), *(leaf.tobytes() for leaf in values.leaves(value))
        declared = self.once(
            key, stem, lambda name: f"const {name} = {self._literals.spelled(type_, value)};"
        )
        return Code(type_, declared, LITERAL, known=value)

    def zero(self, type_: types.Type) -> Code:
        return self.literal(type_, values.zero(type_))

    def operation(self, name: str, type_: types.Type, *operands: Code) -> Code:
        """The operation as it is, with no pass."""
        if name == CONSTRUCT:
            text = self.construct(type_, [operand.text for operand in operands])
        else:
            text = spelled_operation(f"bitcast<{type_}>" if name == "bitcast" else name, operands)
        return Code(type_, text, name, operands)

    def apply(self, name: str, type_: types.Type, *operands: Code) -> Code:
        """The operation after its passes. Each sees the last one's result, while that is this operation."""
        if name in self._kept and name in self.program.module.hidden_built_ins:
            name = tree.BUILT_IN_MARK + name
        code = self.operation(name, type_, *operands)
        for rewrite in self._rewrites.get(name, ()):
            code = rewrite(self, code) or code
            if code.operation != name:
                break
        return code

    def _from_bits(self, float_: types.Scalar, bits: Code) -> Code:
        return self.apply("bitcast", float_, self.at_run_time(bits))
