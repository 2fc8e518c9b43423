"""What an adapter reports about itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from metalwgsl.pickling import pickled


@pickled
@dataclass(frozen=True)
class Limits:
    """An adapter's limits. Sizes are in bytes, and the defaults are the ones that WebGPU guarantees."""

    max_workgroup_size: tuple[int, int, int] = (256, 256, 64)
    max_workgroup_invocations: int = 256
    max_workgroup_memory: int = 16384
    max_workgroups_per_dimension: int = 65535
    max_buffer_size: int = 256 << 20
    max_storage_binding_size: int = 128 << 20
    max_uniform_binding_size: int = 65536
    max_storage_buffers: int = 8
    max_uniform_buffers: int = 12
    max_bind_groups: int = 4
    max_immediate_size: int = 0
    storage_offset_alignment: int = 256
    uniform_offset_alignment: int = 256
    max_texture_size_1d: int = 8192  # in texels along a side, as are the next two
    max_texture_size_2d: int = 8192
    max_texture_size_3d: int = 2048
    max_texture_layers: int = 256
    max_sampled_textures: int = 16
    max_storage_textures: int = 4
    max_samplers: int = 16
    max_buffers: int | None = None  # storage, uniform and immediate together, where they share their slots


@pickled
@dataclass(frozen=True)
class Capabilities:
    """An adapter's identity, limits and features. Whatever it does not report is None.

    `features` may hold "f16", "f64", "i64", "subgroups", "immediates", "f32-atomics", "i64-atomics"
    and "timestamps".
    """

    adapter: str
    api: str
    limits: Limits
    features: frozenset[str]
    device_type: Literal["discrete", "integrated", "virtual", "software"] | None = None
    driver: str | None = None
    subgroup_size: int | None = None  # also None where it can vary from kernel to kernel
    gpu_family: str | None = None
    metal3: bool | None = None
    simdgroup_matrix: bool | None = None
