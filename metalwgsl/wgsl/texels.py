"""The texel formats: what one texel holds, and as which type a shader sees it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.wgsl.types import F32, I32, U32, Scalar


@dataclass(frozen=True)
class TexelFormat:
    name: str
    order: str  # the channels as they lie in memory, such as "bgra"
    bits: tuple[int, ...]  # of each of those
    encoding: str  # "unorm", "snorm", "uint", "sint", "float", "ufloat" or "srgb"
    depth: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def channels(self) -> int:
        return len(self.order)

    @property
    def nbytes(self) -> int:
        return sum(self.bits) // 8

    @property
    def packed(self) -> bool:
        """Whether the channels share one 32-bit word."""
        return len(set(self.bits)) > 1

    @property
    def scalar(self) -> Scalar:
        """What a shader reads and writes."""
        return {"uint": U32, "sint": I32}.get(self.encoding, F32)

    @property
    def storable(self) -> bool:
        """Whether WGSL has storage textures of it."""
        return not self.depth and self.encoding != "srgb"

    @property
    def rounding(self) -> tuple[float, float]:
        """How far a stored value may be from the nearest one: relatively, and absolutely."""
        if self.scalar != F32 or self.bits[0] == 32:
            return 0.0, 0.0
        if self.encoding.endswith("float"):
            return 2.0 ** (-5 if self.packed else -10), 0.0
        return 0.0, 1.001 / (2 ** (self.bits[0] - (self.encoding == "snorm")) - 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        """One channel in memory, or the whole word of a packed format."""
        if self.packed:
            return np.dtype(np.uint32)
        kind = {"snorm": "i", "sint": "i", "float": "f"}.get(self.encoding, "u")
        return np.dtype(f"{kind}{self.bits[0] // 8}")


_ENCODINGS = {
    8: ("unorm", "snorm", "uint", "sint"),
    16: ("unorm", "snorm", "uint", "sint", "float"),
    32: ("uint", "sint", "float"),
}
FORMATS = {
    each.name: each
    for each in (
        *(
            TexelFormat(f"{order}{bits}{encoding}", order, (bits,) * len(order), encoding)
            for order in ("r", "rg", "rgba")
            for bits, encodings in _ENCODINGS.items()
            for encoding in encodings
        ),
        TexelFormat("bgra8unorm", "bgra", (8,) * 4, "unorm"),
        TexelFormat("rgb10a2unorm", "rgba", (10, 10, 10, 2), "unorm"),
        TexelFormat("rgb10a2uint", "rgba", (10, 10, 10, 2), "uint"),
        TexelFormat("rg11b10ufloat", "rgb", (11, 11, 10), "ufloat"),
        TexelFormat("rgba8unorm-srgb", "rgba", (8,) * 4, "srgb"),
        TexelFormat("bgra8unorm-srgb", "bgra", (8,) * 4, "srgb"),
        TexelFormat("depth16unorm", "r", (16,), "unorm", depth=True),
        TexelFormat("depth32float", "r", (32,), "float", depth=True),
    )
}
