"""Moving a large picture whose rows need padding. A GPU pads them many times faster than the host does."""

from __future__ import annotations

import functools
import math

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import as_bytes
from metalwgsl.kernel.shader_folder import shipped_program
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.launcher import Launcher, largest_window
from metalwgsl.runtime.listening import is_capturing
from metalwgsl.runtime.memory import Memory, uploaded
from metalwgsl.runtime.pipeline import pipeline_for
from metalwgsl.runtime.textures.levels import Levels

# Below this the host's copy costs about as much as one more launch.
MIN_BYTES_PADDED_ON_DEVICE = 1 << 20


def upload(levels: Levels, stored: HostArray) -> None:
    if _pads_on_device(levels):
        tight = uploaded(levels.memory.device, as_bytes(np.ascontiguousarray(stored)))
        levels.copy(_respaced(levels, tight, to_padded=True), to_texture=True)
    else:
        levels.write(stored)


def download(levels: Levels) -> HostArray:
    if not _pads_on_device(levels):
        return levels.read()
    padded = Memory(levels.memory.device, levels.shape.copy_bytes(levels.first))
    levels.copy(padded, to_texture=False)
    stored = np.empty(levels.stored_shape, levels.shape.format.dtype)
    _respaced(levels, padded, to_padded=False).read(0, as_bytes(stored))
    return stored


def _pays(device: Device, nbytes: int) -> bool:
    return nbytes >= MIN_BYTES_PADDED_ON_DEVICE and device.capabilities.device_type != "software"


def _pads_on_device(levels: Levels) -> bool:
    device, nbytes = levels.memory.device, levels.shape.copy_bytes(levels.first)
    possible = nbytes <= largest_window(device.capabilities.limits) and not is_capturing()
    return possible and levels.stored_shape != levels.padded_shape and _pays(device, nbytes)


@functools.lru_cache(8)
def _launcher(device: Device) -> Launcher:
    return Launcher(pipeline_for(device, shipped_program("respace_rows.wgsl"), trusted=True))


def _respaced(levels: Levels, source: Memory, to_padded: bool) -> Memory:
    rows, row_bytes = math.prod(levels.size[1:]), levels.size[0] * levels.shape.format.nbytes
    source_step, result_step = (row_bytes, levels.shape.row_bytes(levels.first))[:: 1 if to_padded else -1]
    words = -(-rows * result_step // WORD_BYTES)
    launcher, result = _launcher(source.device), Memory(source.device, words * WORD_BYTES)
    steps = {"source_step": source_step, "result_step": result_step}
    params = launcher.pipeline.packers["params"](
        {"words": words, "rows": rows, "row_bytes": row_bytes, **steps}
    )
    workgroups = -(-words // launcher.pipeline.info.workgroup_size[0])
    launcher([source, result], ((0, 0), (0, 0)), (workgroups, 1, 1), [params])
    return result
