"""The kernels of shaders/traps: valid WGSL that naga or some driver gets wrong unless it is lowered.

Each is launched as one workgroup, with `out` as four zeros and zeros in any other binding. Its second line
states what `out` then holds.
"""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np

from metalwgsl.kernel.kernel import load
from metalwgsl.kernel.shader_folder import shader_folder
from metalwgsl.runtime.backend import Backend


def trap_files() -> list[Path]:
    return sorted((shader_folder() / "traps").glob("*.wgsl"))


def stated_result(trap: Path) -> list[int]:
    stated: list[int] = json.loads(trap.read_text("utf-8").splitlines()[1].removeprefix("// Gives: "))
    return stated


def run_trap(trap: Path, backend: Backend) -> list[int]:
    kernel, out = load(trap, backend=backend), np.zeros(4, np.int32)
    others = (each for each in kernel.info.bindings.values() if each.name != "out")
    zeros = {each.name: backend.create_buffer(bytes(each.size or 0)) for each in others}
    kernel(kernel.info.workgroup_size, out=out, **zeros)
    result: list[int] = out.tolist()
    return result
