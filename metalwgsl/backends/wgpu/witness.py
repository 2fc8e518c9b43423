"""Finding out whether Metal runs a kernel with large workgroups at all.

A kernel that needs many registers gets fewer threads in a workgroup than the device's limit. wgpu 29 does not
check that, and Metal skips such a dispatch with no error. So the kernel is given a witness: two words that
make it, on one trial run, say that it ran and return at once.
"""

from __future__ import annotations

import itertools
import math
import re

from metalwgsl.errors import CompileError
from metalwgsl.runtime.driver import Shader, Slot
from metalwgsl.wgsl.source import Edit, Source

# An Apple GPU always fits 384. This leaves a margin for the other GPUs that Macs have had.
SURE_INVOCATIONS = 256
WITNESS_BYTES = 8
NAME = "mw_witness"


def witness_slot(shader: Shader) -> Slot | None:
    """None if the workgroups are sure to fit."""
    if math.prod(shader.program.info.workgroup_size) <= SURE_INVOCATIONS:
        return None
    taken = {slot.binding for slot in shader.slots if slot.group == 0}
    binding = next(number for number in itertools.count() if number not in taken)
    return Slot(NAME, 0, binding, "storage", True, WITNESS_BYTES, False)


def with_witness(lowered: Source, slot: Slot) -> Source:
    """Word 0 is zero during the trial, and word 1 is the answer."""
    entry = re.search(r"^@compute[^{]*\{", lowered.text, re.MULTILINE)
    assert entry is not None
    declaration = f"@group(0) @binding({slot.binding}) var<storage, read_write> {NAME}: array<u32, 2>;\n"
    trial = f" if {NAME}[0] == 0u {{ {NAME}[1] = 1u; return; }}"
    return lowered.edited(
        [Edit(entry.start(), entry.start(), declaration), Edit(entry.end(), entry.end(), trial)]
    )


def skipped_error(shader: Shader, adapter: str) -> CompileError:
    program = shader.program
    return program.source.error(
        program.entry.start,
        f"`{program.info.entry_point}` has {math.prod(program.info.workgroup_size)} invocations in a "
        f"workgroup, but needs so many registers that {adapter} will not run it. Use a "
        f"@workgroup_size of at most {SURE_INVOCATIONS} in all.",
    )
