"""naga has no `buffer_view` extension, so a `buffer` is declared as words, and a view is an offset."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from metalwgsl.wgsl.layout import least_size, runtime_array, size_of, stride_of
from metalwgsl.wgsl.lower.code import Code, Path, Variable, spelled_steps
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.passes.floats import packed_halves
from metalwgsl.wgsl.lower.passes.raw_words import AT, Words, offset_of
from metalwgsl.wgsl.lower.passes.reshaped import POSITION, for_each
from metalwgsl.wgsl.lower.passes.unaliased import Skewed
from metalwgsl.wgsl.lower.structs import WORD_BYTES
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.rules import fixed_elements, parts, scalar_of
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import F16, U32, Array, Atomic, Pointer, RawBuffer, Scalar, Struct, Type

_VALUE, _SIZE = f"{PREFIX}given", f"{PREFIX}size"


class BufferWords(Words):
    """A `buffer` in storage or in a workgroup.

    Two invocations may write the two f16 of one word at once, so the words are atomics if any view has f16.
    """

    @staticmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool:
        return isinstance(type_, RawBuffer) and space != "uniform"

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(unit, name, type_, space)
        assert isinstance(type_, RawBuffer)
        read_only = (unit.name(b.name) for b in unit.program.info.bindings.values() if not b.writable)
        atomic = name not in read_only and _views_halves(unit.program)
        self._word_type: Type = Atomic(U32) if atomic else U32
        words = Array(self._word_type, type_.count)
        skewed = Skewed.is_needed(unit, words, space)
        self._words = Skewed(unit, name, words, space) if skewed else Variable(name, words, space)
        self.stored_type = self._words.stored_type

    def write(self, offset: str, value: Code) -> Code:
        """A call that puts `value` at `offset`, and leaves its padding as it was."""
        body = " ".join(self._writes(value.type))
        arguments = {AT: Code(U32, offset), _VALUE: value}
        return self.unit.helper(f"write_{self.name}", typed.NOTHING, body, **arguments)

    def _writes(self, type_: Type) -> Iterator[str]:
        def part(offset: str, part_type: Type, step: str) -> str:
            return f"{self.write(f'{AT} + {offset}', Code(part_type, _VALUE + step))};"

        if isinstance(type_, Scalar):
            yield from self._scalar_writes(type_)
        elif isinstance(type_, Struct):
            yield from (part(f"{each.offset}u", each.type, f".{each.name}") for each in type_.members)
        elif isinstance(type_, Array):
            offset = f"{POSITION} * {stride_of(type_.element)}u"
            yield for_each(type_, part(offset, type_.element, f"[{POSITION}]"))
        else:
            inner, length = fixed_elements(type_)
            yield from (part(f"{n * stride_of(inner)}u", inner, f"[{n}]") for n in range(length))

    def _scalar_writes(self, scalar: Scalar) -> Iterator[str]:
        if scalar == U32:
            yield self._words.store(self._path(), Code(U32, _VALUE))
        elif scalar == F16:
            bits, shift = packed_halves(self.unit, f"vec2h({_VALUE})"), f"({AT} % 4u * 8u)"
            change = f"(((({self._word()} >> {shift}) ^ {bits}) & 65535u) << {shift})"
            yield f"_ = atomicXor(&{self._words.reference(self._path())}, {change});"
        else:
            bits = Code(U32, f"bitcast<u{8 * size_of(scalar)}>({_VALUE})")
            for at in range(0, size_of(scalar), WORD_BYTES):
                yield f"{self.write(f'{AT} + {at}u', Code(U32, f'u32({bits} >> {8 * at}u)'))};"

    def _word(self) -> str:
        return self._words.load(self._path()).text

    def _path(self) -> Path:
        return self._words.whole.to(Code(U32, f"{AT} / 4u"), self._word_type)


@dataclass(unsafe_hash=True)
class ViewedBuffer(Variable):
    """A `buffer` as another type, or as a smaller buffer. A path in it opens with the offset and any size.

    WGSL lets an access outside a view land anywhere in the variable, so naga's check of the word is enough.
    """

    unit: Unit
    buffer: Variable
    type: Type
    limit: int | None  # the least size that the buffer had on its way here
    alignment: int
    opening: int  # how many steps come before those into `type`

    def __post_init__(self) -> None:
        super().__init__(self.buffer.name, self.type, self.buffer.space)

    def reference(self, path: Path) -> str:
        """Only our own front end is given one. It would hold constants to stricter rules."""
        extent = [self.unit.at_run_time(each).text for each in self._extent(path).values()]
        call = f"buffer{'Array' * (self.opening - 1)}View<{self.unit.spell(self.type)}>"
        return f"(*{call}(&{self.name}, {', '.join(extent)})){spelled_steps(path.steps[self.opening :])}"

    def load(self, path: Path) -> Code:
        if not isinstance(self.buffer, Words):
            return super().load(path)
        return self.buffer.read(path.type, self._offset(path))

    def uniform_load(self, path: Path) -> Code:
        if not isinstance(self.buffer, Words):
            return super().uniform_load(path)
        barrier, value = self.unit.apply("workgroupBarrier", typed.NOTHING), self.buffer.read(path.type, AT)
        body = f"{barrier}; let {_VALUE} = {value}; {barrier}; return {_VALUE};"
        return self.unit.helper("uniform_load", path.type, body, **{AT: Code(U32, self._offset(path))})

    def store(self, path: Path, value: Code) -> str:
        if not isinstance(self.buffer, BufferWords):
            return super().store(path, value)
        return f"{self.buffer.write(self._offset(path), value)};"

    def length(self, path: Path) -> Code:
        """What `arrayLength` gives, which is 0 if the view does not fit in the buffer."""
        start, element = runtime_array(self.type) or (0, U32)
        whole, stride = _bytes_in(self.unit, self.buffer, self.limit), stride_of(element)
        room = f"({whole} - min({AT} & {2**32 - self.alignment}u, {whole}))"
        size = _SIZE if self.opening > 1 else room
        length = f"({size} - {start}u) / {stride}u"
        fits = f"{size} >= {least_size(self.type)}u && {length} * {stride}u + {start}u <= {room}"
        arguments = self._extent(path)
        return self.unit.helper("length", U32, f"return select(0u, {length}, {fits});", **arguments)

    def _extent(self, path: Path) -> dict[str, Code]:
        """The offset and any size, as a helper function's arguments."""
        steps = (step for step in path.steps[: self.opening] if isinstance(step, Code))
        return dict(zip((AT, _SIZE), steps, strict=False))

    def _offset(self, path: Path) -> str:
        arguments = self._extent(path)
        start = self.unit.helper("start", U32, f"return {AT} & {2**32 - self.alignment}u;", **arguments)
        return f"{start} + {offset_of(self.type, path.steps[self.opening :])}"


def viewed(unit: Unit, view: typed.BufferView, buffer: Path, extent: tuple[Code, ...]) -> Path:
    assert isinstance(view.type, Pointer)
    (whole, limit), type_ = _narrowed(buffer), view.type.target
    if isinstance(type_, RawBuffer):
        limit = type_.nbytes
    return Path(ViewedBuffer(unit, whole, type_, limit, view.alignment, len(extent)), extent, type_)


def buffer_length(unit: Unit, buffer: Path) -> Code:
    return Code(U32, _bytes_in(unit, *_narrowed(buffer)))


def _views_halves(program: Program) -> bool:
    calls = (node for node in program.nodes if isinstance(node, tree.Call) and tree.is_view(node))
    types = (program.semantics.written_type(each) for call in calls for each in call.callee.template)
    return any(scalar_of(part) == F16 for each in types for part in parts(each))


def _narrowed(buffer: Path) -> tuple[Variable, int | None]:
    root = buffer.root
    assert isinstance(root.type, RawBuffer)
    return root.buffer if isinstance(root, ViewedBuffer) else root, root.type.nbytes


def _bytes_in(unit: Unit, buffer: Variable, limit: int | None) -> str:
    if limit is not None:
        return unit.at_run_time(Code(U32, f"{limit}u")).text
    if not isinstance(buffer, Words):
        return f"bufferLength(&{buffer.name})"
    return f"({unit.lengths.get(buffer.name, f'arrayLength(&{buffer.name})')} * {WORD_BYTES}u)"
