"""WGSL's types as values. `str` spells a type as WGSL does."""

from __future__ import annotations

from dataclasses import dataclass

from metalwgsl.pickling import pickled


@pickled
@dataclass(frozen=True)
class Scalar:
    name: str

    def __str__(self) -> str:
        return self.name


BOOL = Scalar("bool")
I32, U32, I64, U64 = Scalar("i32"), Scalar("u32"), Scalar("i64"), Scalar("u64")
F16, F32, F64 = Scalar("f16"), Scalar("f32"), Scalar("f64")
ABSTRACT_INT, ABSTRACT_FLOAT = Scalar("abstract-int"), Scalar("abstract-float")
LITERAL_SUFFIXES = {"i": I32, "u": U32, "li": I64, "lu": U64, "h": F16, "f": F32, "lf": F64}


@pickled
@dataclass(frozen=True)
class Vector:
    size: int
    scalar: Scalar

    def __str__(self) -> str:
        suffix = {F16: "h", F32: "f", I32: "i", U32: "u"}.get(self.scalar, f"<{self.scalar}>")
        return f"vec{self.size}{suffix}"


@pickled
@dataclass(frozen=True)
class Matrix:
    columns: int
    rows: int
    scalar: Scalar

    def __str__(self) -> str:
        suffix = {F16: "h", F32: "f"}.get(self.scalar, f"<{self.scalar}>")
        return f"mat{self.columns}x{self.rows}{suffix}"


@pickled
@dataclass(frozen=True)
class Atomic:
    scalar: Scalar

    def __str__(self) -> str:
        return f"atomic<{self.scalar}>"


@pickled
@dataclass(frozen=True)
class Array:
    element: Type
    count: int | None  # None: runtime-sized

    def __str__(self) -> str:
        return f"array<{self.element}>" if self.count is None else f"array<{self.element}, {self.count}>"


@pickled
@dataclass(frozen=True)
class RawBuffer(Array):
    """WGSL's `buffer`: bytes that a shader reaches only through views. It is laid out as an array of u32."""

    nbytes: int | None  # None: runtime-sized

    def __str__(self) -> str:
        return "buffer" if self.nbytes is None else f"buffer<{self.nbytes}>"


@pickled
@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    offset: int


@pickled
@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Member, ...]
    align: int
    size: int  # A runtime-sized array at the end counts as one element.

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pointer:
    space: str
    target: Type
    access: str

    def __str__(self) -> str:
        return f"ptr<{self.space}, {self.target}>"


@pickled
@dataclass(frozen=True)
class Handle:
    """An opaque resource. A plain Handle is an extension that cannot run, such as a binding array."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


@pickled
@dataclass(frozen=True)
class TextureType(Handle):
    kind: str  # "sampled", "depth", "storage", "multisampled", "depth-multisampled" or "external"
    dimension: str  # "1d", "2d", "2d-array", "3d", "cube" or "cube-array"
    scalar: Scalar  # what a texel's channels are read and written as
    format: str | None = None  # of a storage texture
    access: str = "read"

    @property
    def arrayed(self) -> bool:
        return self.dimension.endswith("array")

    @property
    def axes(self) -> int:
        """How many numbers `textureDimensions` gives."""
        return {"1d": 1, "3d": 3}.get(self.dimension, 2)


@pickled
@dataclass(frozen=True)
class SamplerType(Handle):
    comparison: bool


Type = Scalar | Vector | Matrix | Atomic | Array | Struct | Pointer | Handle
