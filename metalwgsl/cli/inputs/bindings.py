"""From `--in` flags to a host value for every binding."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from metalwgsl.cli.console import counted
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.fitting import fit, listed
from metalwgsl.cli.formats.contents import ReadContext, Reading
from metalwgsl.cli.formats.json_text import parse_json
from metalwgsl.cli.formats.names import FileName, looks_like_file
from metalwgsl.cli.formats.reading import open_contents
from metalwgsl.cli.inputs import literals
from metalwgsl.cli.inputs.textures import TextureInput, read_texture
from metalwgsl.cli.lookup import find_field, spelled_like
from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import Shape, layout_of
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.suggestions import did_you_mean


@dataclass(frozen=True)
class Assignment:
    part: Field
    text: str
    folder: Path  # where a relative file name starts

    @property
    def origin(self) -> str:
        return f"--in {self.part.name}={self.text:.60}"

    @property
    def generator(self) -> str | None:
        kind = self.text.partition(":")[0]
        return kind if kind in literals.GENERATORS else None

    @property
    def is_file(self) -> bool:
        if self.text.lstrip().startswith(("[", "{")) or self.text == "step":
            return os.path.exists(self.folder / self.text)
        return not (self.generator or literals.is_list(self.text))

    @cached_property
    def follows_step(self) -> bool:
        return literals.mentions_step(self.text) and not self.is_file


@dataclass
class _Given:
    """What the flags have said of one binding."""

    values: dict[Field, HostArray] = field(default_factory=dict)
    generators: dict[Field, str] = field(default_factory=dict)  # They wait for the length.
    lengths: dict[Field, tuple[int, str]] = field(default_factory=dict)  # each with its origin
    origins: dict[Field, int] = field(default_factory=dict)  # the position of the flag that counts


class Inputs:
    """Reads the flags in two rounds, because the second may use sizes that the first has found."""

    def __init__(self, info: KernelInfo, context: ReadContext) -> None:
        self.shapes: dict[str, Shape] = {}  # of arrays whose elements came in rows and columns
        self.textures: dict[str, TextureInput] = {}
        self._pictures: list[str] = []  # the bindings that came from images
        self._info = info
        self._context = context
        self.assignments: list[Assignment] = []
        self._sizes: literals.Sizes = {}
        self._done: set[int] = set()
        self._given: dict[str, _Given] = {}

    def add(self, flag: str, folder: Path = Path()) -> None:
        """Take one flag. It outweighs what earlier ones say of the same fields."""
        name, equals, text = flag.partition("=")
        if equals and all(piece.strip().isidentifier() for piece in name.split(".")):
            if not text.strip():
                raise InputError(f"--in {flag}: the value is missing. For an empty array, write {name}=[].")
            added = [Assignment(self.part(name), text, folder)]
        else:
            added = self._named_in_file(flag, folder)
        for assignment in added:
            path = assignment.part.path
            self.assignments = [each for each in self.assignments if each.part.path[: len(path)] != path]
            self.assignments.append(assignment)

    def part(self, name: str) -> Field:
        return find_field(self._info, name)

    @property
    def planes(self) -> list[Shape]:
        """The (height, width) of each picture. With no picture, that of the 2-D arrays, if they agree."""
        arrays = {
            shape
            for name, shape in self.shapes.items()
            if len(shape) == 2 and self._info.bindings[name].runtime_sized
        }
        return [self.shapes[name][-2:] for name in self._pictures] or (
            list(arrays) if len(arrays) == 1 else []
        )

    def read(self, sizes: literals.Sizes | None = None) -> None:
        """With no `sizes`, read only the flags that need none."""
        self._sizes = sizes or {}
        for position, assignment in enumerate(self.assignments):
            ready = (
                sizes is not None
                or assignment.is_file
                or assignment.part.binding.dimension is not None
                or not literals.mentions_sizes(assignment.text)
            )
            if ready and position not in self._done:
                self._done.add(position)
                self._take(position, assignment)

    def lengths(self) -> dict[str, int]:
        """The length of each runtime-sized array that a flag has settled."""
        found = {}
        for name, given in self._given.items():
            origins = dict(given.lengths.values())
            if len(origins) > 1:
                told = " and ".join(f"{origin} has {length:,}" for length, origin in origins.items())
                raise InputError(f"The fields of `{name}` need the same number of elements, but {told}.")
            if origins:
                found[name] = next(iter(origins))
        return found

    def sizes(self) -> dict[str, int]:
        found = {f"{name}.length": length for name, length in self.lengths().items()}
        for name, shape in self.shapes.items():
            shape = shape[-2:] if name in self.textures else shape
            found[f"{name}.width"], found[f"{name}.height"] = shape[1], shape[0]
        return found

    def values(self, default_length: int) -> dict[str, HostArray]:
        """The value of each binding that the kernel uses or that a flag fills."""
        lengths, values, missing = self.lengths(), {}, []
        wanted = [
            name
            for name, binding in self._info.bindings.items()
            if binding.space != "handle" and (binding.used or name in self._given)
        ]
        for name in wanted:
            part = self.part(name)
            self._context.check_length(
                part, lengths.get(name, default_length), "The grid and the other inputs"
            )
            missing += self._fill_gaps(part, default_length)
        if missing:
            raise self._missing_error(missing)
        for name in wanted:
            values[name] = self._assemble(self.part(name), lengths.get(name, default_length))
        return values

    def at_step(self, step: int) -> dict[str, HostArray]:
        """The values of the bindings whose flags mention `step`."""
        names = set()
        for position, assignment in enumerate(self.assignments):
            if assignment.follows_step:
                self._take(position, assignment, step)
                names.add(assignment.part.binding.name)
        return {name: self._assemble(self.part(name), 0) for name in names}

    def _named_in_file(self, text: str, folder: Path) -> list[Assignment]:
        """`--in data.npz` fills every binding that the file names."""
        if not looks_like_file(text, folder):
            raise InputError(f"--in {text:.60}: write --in NAME=VALUE. The bindings are: {self._names}.")
        names = open_contents(FileName.parse(text, folder), self._context).names()
        found = [binding for binding in self._info.bindings if spelled_like(binding, names)]
        if not found:
            raise InputError(
                f"--in {text}: the file names none of the bindings ({self._names}). Write --in NAME={text}."
            )
        return [Assignment(self.part(binding), text, folder) for binding in found]

    @property
    def _names(self) -> str:
        return listed(self._info.bindings)

    def _take(self, position: int, assignment: Assignment, step: int = 0) -> None:
        part, sizes = assignment.part, self._sizes
        if part.binding.dimension is not None:
            self._take_texture(assignment)
            return
        if assignment.follows_step:
            if part.binding.space == "storage":
                raise InputError(f"{assignment.origin}: only a uniform or an immediate can follow `step`.")
            sizes = {**sizes, "step": step}
        given = self._given.setdefault(part.binding.name, _Given())
        length, reading, repeated = None, Reading({}), False
        if assignment.generator:
            length = _generated_length(assignment, sizes)
        elif assignment.is_file:
            reading = self._read_file(assignment)
        else:
            reading, repeated = _read_literal(assignment, sizes, self._context.flags.missing_as_nan)
        for leaf in part.leaves if assignment.generator else reading.filled:
            if given.origins.get(leaf, -1) > position:
                continue
            given.origins[leaf] = position
            for earlier in (given.values, given.generators, given.lengths):
                earlier.pop(leaf, None)
            if assignment.generator:
                given.generators[leaf] = assignment.generator
            else:
                given.values[leaf] = reading.filled[leaf]
                length = len(reading.filled[leaf]) if leaf.runtime_sized and not repeated else None
            if leaf.runtime_sized and length is not None:
                self._context.check_length(part, length, assignment.origin)
                given.lengths[leaf] = length, assignment.origin
        if reading.shape is not None and len(reading.shape) > 1:
            self.shapes[part.binding.name] = reading.shape
        if reading.is_picture:
            self._pictures.append(part.binding.name)

    def _take_texture(self, assignment: Assignment) -> None:
        binding = assignment.part.binding
        if assignment.text in self._info.bindings:
            texture = TextureInput(binding, "zeros", None, same_as=assignment.text)
        else:
            texture = read_texture(binding, assignment.text, assignment.folder, self._context)
        self.textures[binding.name] = texture
        if texture.shape is not None and len(texture.shape) > 1:
            self.shapes[binding.name] = texture.shape
            self._pictures.append(binding.name)

    def _read_file(self, assignment: Assignment) -> Reading:
        text = assignment.text
        name = FileName.parse(text, assignment.folder)
        if name.kind is None and name.path and not os.path.exists(name.path) and literals.is_arithmetic(text):
            raise InputError(f"{assignment.origin}: a value can only be multiplied, as in step*0.1.")
        if not looks_like_file(text, assignment.folder):
            if "," in text:
                literals.parse_list(text, self.sizes(), assignment.origin)  # It names the bad item.
            raise InputError(
                f"{assignment.origin}: this is not a file, a list such as 1,2,3, or one of "
                f"{', '.join(f'{kind}:N' for kind in literals.GENERATORS)}."
                + did_you_mean(text.partition(":")[0], literals.GENERATORS)
            )
        with _collector_paused():
            return open_contents(name, self._context).read(assignment.part, name.key)

    def _fill_gaps(self, part: Field, length: int) -> list[Field]:
        """Settle what no flag gave, and return what only the user can."""
        binding, notes = part.binding, self._context.notes
        untouched = binding.name not in self._given
        given = self._given.setdefault(binding.name, _Given())
        gaps = [leaf for leaf in part.leaves if leaf not in given.origins and not leaf.is_padding]
        if untouched and binding.space == "storage" and (binding.writable or all(g.counts for g in gaps)):
            kind = "zeros" if binding.writable else "arange"
            given.generators = dict.fromkeys(gaps, kind)
            count = f":{length}" if binding.runtime_sized else ""
            notes.append(f"Filled `{binding.name}` with {kind}{count}, as no --in gives it.")
            return []
        for leaf in list(gaps):
            if size := self._picture_size_for(leaf):
                given.values[leaf] = np.array(size, leaf.dtype).reshape(leaf.inner)
                notes.append(f"Set `{leaf.name}` to {','.join(map(str, size))}, from the input's size.")
                gaps.remove(leaf)
        return gaps

    def _picture_size_for(self, leaf: Field) -> Shape:
        shapes = set(self.planes)
        return (
            tuple(shape[axis] for shape in shapes for axis in _picture_axes(leaf)) if len(shapes) == 1 else ()
        )

    def _missing_error(self, missing: list[Field]) -> InputError:
        binding = self._info.bindings[missing[0].path[0]]
        flags = "".join(f"\n  --in {leaf.name}={_placeholder(leaf)}" for leaf in missing)
        if not self.planes and any(map(_picture_axes, missing)):
            flags += "\nA picture or a 2-D array, as in --in NAME=photo.png, gives its own width and height."
        names = listed(f"`{leaf.name}`" for leaf in missing)
        files = [each.text for each in self.assignments if each.part.binding is binding and each.is_file]
        where = f" in {listed(files)}" if files else ""
        if files:
            flags += "\nTo choose columns or an array of a file by name, write FILE:NAME,NAME."
        return InputError(f"{binding.file}:{binding.line}: there is no value for {names}{where}. Add:{flags}")

    def _assemble(self, part: Field, length: int) -> HostArray:
        given = self._given[part.binding.name]
        values = given.values | {
            leaf: literals.generate(kind, leaf, length) for leaf, kind in given.generators.items()
        }
        if not part.members:
            return values[part.leaves[0]]
        whole = np.zeros(*layout_of(part.type).host_form(length))
        for leaf, value in values.items():
            leaf.within(whole)[...] = value
        return whole


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk a long table's rows again and again, which doubles the time to read them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _generated_length(assignment: Assignment, sizes: literals.Sizes) -> int | None:
    part, (_, colon, count) = assignment.part, assignment.text.partition(":")
    if not colon:
        return None
    counts = literals.parse_counts(count, sizes, assignment.origin)
    if len(counts) != 1:
        raise InputError(f"{assignment.origin}: give one count of elements, such as 1000 or 640*480.")
    fixed = (part.rows or 1, size_of(part.type) // part.leaves[0].dtype.itemsize)
    if not part.runtime_sized and counts[0] not in fixed:
        raise InputError(
            f"{assignment.origin}: `{part.name}` is {part.type}, which has {counted(fixed[0], 'element')}. "
            f"Write {assignment.generator} with no count."
        )
    return counts[0]


def _read_literal(assignment: Assignment, sizes: literals.Sizes, null_as_nan: bool) -> tuple[Reading, bool]:
    """Also whether it is one value for a field of every element, as in `bodies.mass=1`."""
    part, text, origin = assignment.part, assignment.text, assignment.origin
    data = (
        literals.parse_list(text, sizes, origin)
        if literals.is_list(text)
        else parse_json(text, origin, null_as_nan)
    )
    leaf = part.leaves[0]
    if not part.members and leaf.struct_depth and isinstance(data, list) and len(data) == part.width(leaf):
        rows = max(leaf.counts[0], 1)
        return Reading(fit(data * rows, part, origin)), True
    return Reading(fit(data, part, origin)), False


def _picture_axes(leaf: Field) -> tuple[int, ...]:
    """Which of a picture's (height, width) a field's name asks for."""
    name = leaf.path[-1].lower()
    if leaf.shape() == (2,) and name in ("size", "dims", "dimensions", "resolution"):
        return 1, 0
    return () if leaf.shape() else {"width": (1,), "height": (0,)}.get(name, ())


def _placeholder(leaf: Field) -> str:
    if leaf.counts or len(leaf.inner) > 1:
        return "FILE_OR_LIST"
    return ",".join("XYZW"[: leaf.inner[0]]) if leaf.inner else "VALUE"
