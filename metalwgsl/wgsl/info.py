"""What reflection reports about one compute entry point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from metalwgsl.pickling import pickled
from metalwgsl.wgsl.layout import dtype_of, element_dtype, runtime_array, size_of, stride_of
from metalwgsl.wgsl.types import Array, Handle, TextureType, Type

OverrideValue = bool | int | float


@pickled
@dataclass(frozen=True)
class Binding:
    """A module-scope variable that the host supplies."""

    name: str
    group: int | None  # None for an immediate, as is `binding`
    binding: int | None
    space: Literal["storage", "uniform", "immediate", "handle"]
    access: Literal["read", "write", "read_write"]
    type: Type  # `str(type)` is its WGSL spelling; the rest of the object is private.
    used: bool  # by this entry point, or by a function that it calls
    file: str
    line: int
    # Whether the entry point's code may load from it, and may store to it.
    _loaded: bool = field(default=True, repr=False)
    _stored: bool = field(default=True, repr=False)

    @property
    def writable(self) -> bool:
        return self.access != "read"

    @property
    def dimension(self) -> str | None:
        """A texture's "1d", "2d", "2d-array", "3d", "cube" or "cube-array". None for anything else."""
        return self.type.dimension if isinstance(self.type, TextureType) else None

    @property
    def sample_type(self) -> str | None:
        """What a texture's texels are read as: "f32", "i32", "u32" or "depth". None for anything else."""
        if not isinstance(self.type, TextureType):
            return None
        return "depth" if self.type.kind.startswith("depth") else self.type.scalar.name

    @property
    def format(self) -> str | None:
        """A storage texture's texel format, such as "rgba8unorm". None for anything else."""
        return self.type.format if isinstance(self.type, TextureType) else None

    @property
    def runtime_sized(self) -> bool:
        """Whether it is a runtime-sized array, or a struct that ends in one."""
        return runtime_array(self.type) is not None

    @property
    def stride(self) -> int | None:
        """Bytes for each element of the runtime-sized array, if there is one."""
        tail = runtime_array(self.type)
        return None if tail is None else stride_of(tail[1])

    @property
    def size(self) -> int | None:
        """Bytes that it takes, with one element in a runtime-sized array. None for a texture or sampler."""
        return None if isinstance(self.type, Handle) else size_of(self.type)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Its exact bytes, or one element's for a runtime-sized array. None for a texture or sampler."""
        if isinstance(self.type, Handle):
            return None
        if isinstance(self.type, Array) and self.type.count is None:
            return element_dtype(self.type.element)
        return dtype_of(self.type)


@pickled
@dataclass(frozen=True)
class Override:
    """A pipeline-overridable constant."""

    name: str
    id: int | None
    type: str
    default: OverrideValue | None
    value: OverrideValue | None  # the caller's value, or else the default
    used: bool


@pickled
@dataclass(frozen=True)
class KernelInfo:
    """All that the host needs to know to launch an entry point."""

    entry_point: str
    workgroup_size: tuple[int, int, int]
    workgroup_memory: int  # bytes, counted as WebGPU counts them against its limit
    bindings: Mapping[str, Binding]  # in (group, binding) order, an immediate last
    overrides: Mapping[str, Override]
    features: frozenset[str]  # named as in `Capabilities.features`


def is_loaded(binding: Binding) -> bool:
    """Whether the entry point's code may load from it."""
    return binding._loaded


def is_stored(binding: Binding) -> bool:
    """Whether the entry point's code may store to it."""
    return binding.writable and binding._stored


def used_together(infos: Sequence[KernelInfo]) -> dict[str, Binding]:
    """The bindings of one source, as several of its entry points use them between them."""
    merged = {}
    for name, binding in infos[0].bindings.items():
        uses = [info.bindings[name] for info in infos if info.bindings[name].used]
        loaded, stored = any(map(is_loaded, uses)), any(map(is_stored, uses))
        merged[name] = replace(binding, used=bool(uses), _loaded=loaded, _stored=stored)
    return merged
