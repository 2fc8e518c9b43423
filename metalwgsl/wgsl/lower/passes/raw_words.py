"""A variable that naga cannot lay out is declared as words, and read by offset."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

from metalwgsl.wgsl.layout import round_up, size_of, stride_of, struct_of
from metalwgsl.wgsl.lower.code import Code, Path
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.passes.floats import unpacked_halves
from metalwgsl.wgsl.lower.passes.reshaped import POSITION, Reshaped, returning_array
from metalwgsl.wgsl.lower.structs import WORD_BYTES, gaps
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import element_of, fixed_elements, parts, scalar_of
from metalwgsl.wgsl.semantics.spaces import UNIFORM_ALIGNMENT, has_uniform_layout
from metalwgsl.wgsl.types import F16, U32, Array, Matrix, Scalar, Struct, Type, Vector

AT = f"{PREFIX}at"
# Unlike a vec4u, this is aligned as a word is, so the variable is no longer than the user's.
_ROW = struct_of("__row", [(name, U32) for name in "xyzw"])


class Words(Reshaped):
    """A variable that is kept as words. Helper functions put its values together."""

    def read(self, type_: Type, offset: str) -> Code:
        """The value that starts `offset` bytes in."""
        if isinstance(type_, Scalar):
            body = f"return {self._scalar(type_)};"
        elif isinstance(type_, Struct):
            members = [self.read(member.type, f"{AT} + {member.offset}u").text for member in type_.members]
            body = f"return {self.unit.construct(type_, members)};"
        elif isinstance(type_, Array):
            element = self.read(type_.element, f"{AT} + {POSITION} * {stride_of(type_.element)}u")
            body = returning_array(self.unit, type_, element)
        else:
            part, count = fixed_elements(type_)
            pieces = [self.read(part, f"{AT} + {n * stride_of(part)}u").text for n in range(count)]
            body = f"return {self.unit.construct(type_, pieces)};"
        return self.unit.helper(f"read_{self.name}", type_, body, **{AT: Code(U32, offset)})

    def _scalar(self, scalar: Scalar) -> str:
        if scalar == U32:
            return self._word()
        word = self.read(U32, AT)
        if scalar == F16:
            return f"f16({unpacked_halves(self.unit, word.text)}[{AT} / 2u % 2u])"
        if size_of(scalar) > WORD_BYTES:
            return f"bitcast<{scalar}>(u64({word}) | (u64({self.read(U32, f'{AT} + 4u')}) << 32u))"
        return f"bitcast<{scalar}>({word})"

    @abstractmethod
    def _word(self) -> str:
        """The word that holds the byte at the offset AT."""


class RawWords(Words):
    """The cases, each of which is refused, misread or ends the process:

    - a uniform that is laid out as storage is, under `requires uniform_buffer_standard_layout`;
    - a matrix in a uniform whose columns are less than 16 bytes apart;
    - an `@align` or a `@size` in a uniform, in GLSL;
    - a `buffer<N>` in a uniform;
    - an f16 in an immediate.
    """

    @staticmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool:
        language = unit.target.language
        if space == "immediate":
            return any(scalar_of(part) == F16 for part in parts(type_))
        if space != "uniform":
            return False
        for part in parts(type_):
            if isinstance(part, Matrix) and stride_of(Vector(part.rows, part.scalar)) < UNIFORM_ALIGNMENT:
                return True
            if isinstance(part, Struct) and language == "glsl" and any(gaps(part)):
                return True
        return not has_uniform_layout(type_)

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(unit, name, type_, space)
        self._rows, self._rest = divmod(round_up(size_of(type_), WORD_BYTES) // WORD_BYTES, 4)
        members: list[tuple[str, Type]] = [("rows", Array(_ROW, self._rows))] if self._rows else []
        self.stored_type = struct_of(f"__words_of_{name}", members + [(n, U32) for n in "xyz"[: self._rest]])

    def load(self, path: Path) -> Code:
        return self.read(path.type, offset_of(self.type, path.steps))

    def _word(self) -> str:
        row, rest = f"{self.name}.rows[{AT} / 16u]", [f"{self.name}.{n}" for n in "xyz"[: self._rest]]
        in_rows = f"vec4u({', '.join(f'{row}.{name}' for name in 'xyzw')})"
        in_rest = f"vec4u({', '.join(rest + ['0u'] * (4 - self._rest))})"
        if self._rows and self._rest:
            in_rows = in_rows.replace(f"[{AT} / 16u]", f"[min({AT} / 16u, {self._rows - 1}u)]")
            in_rows = f"select({in_rows}, {in_rest}, {AT} >= {16 * self._rows}u)"
        return f"{in_rows if self._rows else in_rest}[{AT} / 4u % 4u]"


def offset_of(type_: Type, steps: Sequence[str | Code]) -> str:
    """How many bytes into `type_` these steps lead. It evaluates each index once, and in order."""
    fixed, terms = 0, []
    for step in steps:
        if isinstance(step, str):
            assert isinstance(type_, Struct)
            member = next(each for each in type_.members if each.name == step)
            type_, fixed = member.type, fixed + member.offset
            continue
        type_, count = element_of(type_) or (type_, 1)
        if step.known is None:
            index = f"u32({step})" if count is None else f"min(u32({step}), {count - 1}u)"
            terms.append(f"{index} * {stride_of(type_)}u + ")
        else:
            fixed += int(step.known[0]) * stride_of(type_)
    return f"{''.join(terms)}{fixed % 2**32}u"
