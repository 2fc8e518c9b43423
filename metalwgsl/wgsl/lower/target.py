"""What the lowered text is for, which decides the passes that it goes through."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

Language = Literal["spirv", "glsl", "msl", "hlsl", "wgsl"]

_LANGUAGES: dict[str, Language] = {"OpenGL": "glsl", "OpenGLES": "glsl", "Metal": "msl", "D3D12": "hlsl"}
_FIRST_TESTED_SOUND_MESA = 26


@dataclass(frozen=True)
class Target:
    language: Language  # what naga makes of the text. With "wgsl", our own front end reads it again.
    mesa: bool = False  # One of Mesa's drivers compiles it.
    fast_math: bool = False  # The compiler may assume that no float is an infinity or a NaN.
    old_llvmpipe: bool = False  # Mesa runs it on the CPU, in a release that may have the faults of 22.

    @classmethod
    def of_wgpu(cls, api: str, driver: str) -> Target:
        """The target of the wgpu adapter with this API and this description of itself and its driver."""
        language, on_cpu = _LANGUAGES.get(api, "spirv"), "llvmpipe" in driver
        release = re.search(r"Mesa (\d+)", driver)
        old = release is None or int(release[1]) < _FIRST_TESTED_SOUND_MESA
        return cls(language, "Mesa" in driver or on_cpu, language == "msl", old_llvmpipe=on_cpu and old)
