"""What the lowered text is for, which decides the passes that it goes through."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Language = Literal["spirv", "glsl", "msl", "hlsl", "wgsl"]

_LANGUAGES: dict[str, Language] = {"OpenGL": "glsl", "OpenGLES": "glsl", "Metal": "msl", "D3D12": "hlsl"}


@dataclass(frozen=True)
class Target:
    language: Language  # what naga makes of the text. With "wgsl", our own front end reads it again.
    mesa: bool = False  # One of Mesa's drivers compiles it.
    fast_math: bool = False  # The compiler may assume that no float is an infinity or a NaN.

    @classmethod
    def of_wgpu(cls, api: str, driver: str) -> Target:
        """The target of the wgpu adapter with this API and this description of itself and its driver."""
        language = _LANGUAGES.get(api, "spirv")
        return cls(language, mesa="Mesa" in driver or "llvmpipe" in driver, fast_math=language == "msl")
