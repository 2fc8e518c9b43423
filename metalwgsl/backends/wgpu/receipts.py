"""The small kernel that ends each compute pass, to prove that the pass ran.

wgpu reports a submission as done even if the system killed it, as macOS does with one that runs too long.
So this kernel advances a tag on the device, and the host works out what the tag should be. The kernel also
copies a small result to the mailbox, with a seal for each word: its exclusive-or with the tag. A word that
agrees with its seal is the right one, whatever order the device's writes arrive in. So the host can take a
result as soon as it appears, and never takes an old one for it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import wgpu

from metalwgsl.backends.wgpu import native
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.commands import WORD_BYTES

# Large and odd, so that tags repeat only after 2^32 passes and look like no ordinary data.
TAG_STEP = 0x9E3779B9
MAX_PARCEL_BYTES = 8 << 10
MAILBOX_BYTES = 2 * MAX_PARCEL_BYTES
SEALS = MAX_PARCEL_BYTES // WORD_BYTES  # the index in the mailbox of the first seal
MAX_CACHED_PARCELS = 256
SOURCE = f"""
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> mailbox: array<u32>;
@group(0) @binding(2) var<storage, read_write> last_tag: u32;

@compute @workgroup_size(256)
fn receipt(@builtin(local_invocation_index) first: u32) {{
    let tag = last_tag + {TAG_STEP}u;
    storageBarrier();
    if first == 0u {{ last_tag = tag; }}
    for (var i = first; i < arrayLength(&source); i += 256u) {{
        let word = source[i];
        mailbox[i] = word;
        mailbox[{SEALS}u + i] = word ^ tag;
    }}
}}
"""


class Parcel(NamedTuple):
    """The words that a receipt copies."""

    group: native.Handle
    words: int


class Receipts:
    def __init__(self, device: native.NativeDevice) -> None:
        self._device = device
        usage, public = wgpu.BufferUsage, device.public
        readable = usage.MAP_READ if device.keeps_mappings else usage.COPY_SRC
        self.mailbox = device.new_buffer(MAILBOX_BYTES, usage.STORAGE | readable)
        self._last_tag = device.new_buffer(WORD_BYTES, usage.STORAGE)
        entries = [
            {"binding": number, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for number, kind in enumerate(["read-only-storage", "storage", "storage"])
        ]
        group_layout = public.create_bind_group_layout(entries=entries)
        pipeline = public.create_compute_pipeline(
            layout=public.create_pipeline_layout(bind_group_layouts=[group_layout]),
            compute={"module": device.trusted_module(SOURCE), "entry_point": "receipt"},
        )
        self._pipeline, self._layout = device.adopt(pipeline), device.adopt(group_layout)
        self._parcels: BoundedCache[Parcel] = BoundedCache(MAX_CACHED_PARCELS)
        self.nothing = self.parcel(device.new_buffer(WORD_BYTES, usage.STORAGE), 0, 1)

    def parcel(self, buffer: native.Handle, offset: int, words: int) -> Parcel:
        """`offset` suits a storage binding."""
        key = buffer, offset, words
        if (known := self._parcels.get(key)) is not None:
            return known
        entries = [
            (native.NULL, 0, buffer.raw, offset, words * WORD_BYTES),
            (native.NULL, 1, self.mailbox.raw, 0, MAILBOX_BYTES),
            (native.NULL, 2, self._last_tag.raw, 0, WORD_BYTES),
        ]
        return self._parcels.put(key, Parcel(self._device.bind_group(self._layout, entries), words))

    def record(self, compute_pass: Any, parcel: Parcel) -> None:
        native.set_pipeline(compute_pass, self._pipeline.raw)
        native.set_bind_group(compute_pass, 0, parcel.group.raw, 0, native.NULL)
        native.dispatch(compute_pass, 1, 1, 1)
