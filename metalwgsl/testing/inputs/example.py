"""One set of inputs, and the choices that it was built from."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field, LeafArrays
from metalwgsl.host.packing import Shape
from metalwgsl.runtime.binding_checks import binding_error
from metalwgsl.testing.inputs import textures
from metalwgsl.testing.inputs.distributions import Bounds
from metalwgsl.testing.inputs.fields import Arrays, Parts, assemble


@dataclass(frozen=True)
class Edit:
    """Simpler numbers for a field, in place of those that the seed gives."""

    array: HostArray
    from_end: bool = False  # which end a shorter field takes

    def cropped(self, shape: Shape) -> HostArray | None:
        spare = [have - want for have, want in zip(self.array.shape, shape, strict=False)]
        if self.array.ndim != len(shape) or min(spare, default=0) < 0:
            return None
        window = (
            slice(extra, None) if self.from_end else slice(n) for extra, n in zip(spare, shape, strict=True)
        )
        return np.asarray(self.array[tuple(window)])


@dataclass(frozen=True)
class Choices:
    sizes: Mapping[str, int]
    seed: int
    turn: int = 0  # chooses the subgroup size and the order that the interpreter tries
    long: str | None = None  # the size that may pass its usual range
    strategy_values: tuple[Any, ...] = ()  # one from each of the user's strategies
    edits: Mapping[Field, Edit] = field(default_factory=dict)


@dataclass(frozen=True)
class Example:
    parts: Parts
    choices: Choices
    sizes: Mapping[str, int]  # They differ from the choices where a given array has set the length.
    arrays: Arrays
    drawn: Mapping[Field, Bounds]  # the fields whose numbers came from the seed
    unruled: frozenset[Field]  # the fields that no rule of the user's speaks of
    rebuildable: bool  # False if it took a draw that is not among its choices

    @property
    def sizes_text(self) -> str:
        return ", ".join(f"{name} = {size}" for name, size in self.sizes.items())

    @property
    def is_long(self) -> bool:
        return self.choices.long is not None

    def outputs_in(self, values: Mapping[str, Any]) -> LeafArrays:
        """The writable fields of a kernel's arguments, in the shapes that they have here."""
        return {
            leaf: leaf.within(values[leaf.binding.name]).reshape(array.shape)
            for leaf, array in self.arrays.items()
            if leaf.binding.writable
        }

    def values(self) -> dict[str, Any]:
        """New arguments for the kernel."""
        values = {name: assemble(part, self.arrays) for name, part in self.parts.items()}
        for name, part in self.parts.items() if self.parts.filters else ():
            if part.binding.sample_type == "f32" and not part.binding.format:
                values[name] = textures.filterable(values[name])
        return values | self.parts.samplers

    def look_up(self, name: str) -> Any:
        return assemble(self.parts[name], self.arrays) if name in self.parts else self.sizes[name]

    def length_of(self, name: str) -> int:
        return length_of(self.parts[name], self.arrays)

    def changed(self, arrays: Arrays) -> Example:
        return replace(self, arrays={**self.arrays, **arrays})


def length_of(part: Field, arrays: Arrays) -> int:
    """The number of elements in a binding's array."""
    last = part.leaves[-1]
    if last.runtime_sized:
        return math.prod(last.lead(arrays[last]))
    if not part.counts:
        raise binding_error(part.binding, f"is {part.type}, which has no length.")
    return part.counts[0]
