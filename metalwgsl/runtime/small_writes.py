"""Small writes that travel as the values of a launch.

A driver's own write lands before the launches that wait for submission, so those must be submitted first.
That costs a loop which uploads a few numbers at each step ten times as much as one more launch does.
"""

from __future__ import annotations

from metalwgsl.runtime.backlog import Entry
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import WORD_BYTES, Launch, Write
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.driver import Range
from metalwgsl.runtime.pipeline import MAX_VALUE_BYTES, DevicePipeline, pipeline_for
from metalwgsl.wgsl.layout import round_up
from metalwgsl.wgsl.preprocess.preprocessor import preprocess
from metalwgsl.wgsl.reflect.program import analyze

SOURCE = f"""
@group(0) @binding(0) var<uniform> given: array<vec4u, {MAX_VALUE_BYTES // 16}>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(256)
fn write(@builtin(local_invocation_index) first: u32) {{
    for (var i = first; i < arrayLength(&words); i += 256u) {{ words[i] = given[i / 4u][i % 4u]; }}
}}
"""
# The kernel is compiled only for a program that has made this many small writes.
WRITES_BEFORE_COMPILING = 32
MAX_CACHED_LAUNCHES = 1024


class SmallWrites:
    """For a driver that takes a value shorter than its slot."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._alignment = device.capabilities.limits.storage_offset_alignment
        self._count = 0
        self._pipeline: DevicePipeline | None = None
        self._launches: BoundedCache[Launch] = BoundedCache(MAX_CACHED_LAUNCHES)

    def __call__(self, write: Write) -> Entry | None:
        """The launch that makes this write, if one can."""
        block, offset, data = write
        if not 0 < data.size <= MAX_VALUE_BYTES or offset % self._alignment or block.owner is not None:
            return None
        self._count += 1
        if self._count <= WRITES_BEFORE_COMPILING:
            return None
        nbytes = round_up(data.size, WORD_BYTES)
        key = block.serial, offset, nbytes
        if (launch := self._launches.get(key)) is None:
            self._pipeline = self._pipeline or pipeline_for(self._device, analyze(preprocess(SOURCE)), True)
            parts = {"words": (block, Range(block.handle, offset, nbytes))}
            launch = self._launches.put(key, self._pipeline.bind("write", parts, (1, 1, 1)))
        return launch, [data.tobytes().ljust(nbytes, b"\0")]
