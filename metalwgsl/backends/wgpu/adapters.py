"""Finding wgpu's adapters, and reading their capabilities."""

from __future__ import annotations

import functools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal, NamedTuple

import wgpu

from metalwgsl.runtime import forking
from metalwgsl.runtime.capabilities import Capabilities, Limits

# Ours to wgpu's. Only these are requested: asking for all that an adapter lists can fail.
FEATURES = {
    "f16": ("shader-f16",),
    "f64": ("shader-f64",),
    "i64": ("shader-int64",),
    "subgroups": ("subgroup",),
    "immediates": ("immediates",),
    "f32-atomics": ("shader-float32-atomic",),
    "i64-atomics": ("shader-int64-atomic-all-ops", "shader-int64-atomic-min-max"),
    "timestamps": ("timestamp-query",),
}
EXTRA_FEATURES = (
    "mappable-primary-buffers",
    "subgroup-barrier",
    "texture-adapter-specific-format-features",
    "texture-format16bit-norm",
    "float32-filterable",
    "bgra8unorm-storage",
)
DEVICE_TYPES: dict[str, Literal["discrete", "integrated", "virtual", "software"]] = {
    "DiscreteGPU": "discrete",
    "IntegratedGPU": "integrated",
    "VirtualGPU": "virtual",
    "CPU": "software",
}
TYPES_BEST_FIRST = ("discrete", "integrated", "virtual", None, "software")
APIS_BEST_FIRST = ("Metal", "Vulkan", "D3D12")
# Buffers of every kind share these, and wgpu takes one for the lengths of arrays. It reports 31 of each kind,
# and loses the device if a kernel needs more than 31 in all.
METAL_BUFFER_SLOTS = 31
# Desktop OpenGL has compute shaders from 4.3. A version under 3.3 is one of OpenGL ES.
OPENGL_WITHOUT_COMPUTE = (3, 3), (4, 3)


class Adapter(NamedTuple):
    public: Any
    capabilities: Capabilities

    @classmethod
    def of(cls, public: Any, device: Any = None) -> Adapter:
        """With `device`, it has only the features and limits that the device was given."""
        return cls(public, _capabilities(public.info, device or public))

    @property
    def name(self) -> str:
        return f"{self.capabilities.adapter}, {self.capabilities.api}"

    def request_device(self) -> Any:
        wanted = [name for feature in self.capabilities.features for name in FEATURES[feature]]
        wanted += [name for name in EXTRA_FEATURES if name in self.public.features]
        return self.public.request_device_sync(required_features=wanted)


@functools.cache
def list_adapters() -> tuple[Adapter, ...]:
    """Best first."""
    forking.claim_drivers()
    with _settings_for_mesa():
        found = [Adapter.of(public) for public in wgpu.gpu.enumerate_adapters_sync()]
    usable = [adapter for adapter in found if _can_compute(adapter.capabilities)]
    return tuple(sorted(usable, key=lambda adapter: rank(adapter.capabilities)))


def _can_compute(capabilities: Capabilities) -> bool:
    """wgpu lists NVIDIA's OpenGL 3.3 with compute limits, and then fails to open it."""
    version = re.match(r"(\d+)\.(\d+)", capabilities.driver or "")
    if capabilities.api.startswith("OpenGL") and version:
        first, fixed = OPENGL_WITHOUT_COMPUTE
        if first <= (int(version[1]), int(version[2])) < fixed:
            return False
    return capabilities.limits.max_workgroup_invocations > 0


def rank(capabilities: Capabilities) -> tuple[bool, bool, int, int]:
    """Hardware comes before software, and then any other API before OpenGL, which has few features."""
    api = APIS_BEST_FIRST.index(capabilities.api) if capabilities.api in APIS_BEST_FIRST else None
    device_type = capabilities.device_type
    return device_type == "software", api is None, TYPES_BEST_FIRST.index(device_type), api or 0


@contextmanager
def _settings_for_mesa() -> Iterator[None]:
    with ExitStack() as stack:
        # Mesa looks for a display, and prints "error:" lines if it has no folder to look in.
        if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
            with suppress(OSError):
                os.environ["XDG_RUNTIME_DIR"] = stack.enter_context(tempfile.TemporaryDirectory())
                stack.callback(os.environ.pop, "XDG_RUNTIME_DIR")
        # With AVX-512, LLVM miscompiles some selects between bit operations for Mesa's software adapters
        # (llvm-project#157929). This setting turns off AVX-512 alone, and Mesa reads it once.
        if "GALLIUM_OVERRIDE_CPU_CAPS" not in os.environ:
            os.environ["GALLIUM_OVERRIDE_CPU_CAPS"] = "avx"
            stack.callback(os.environ.pop, "GALLIUM_OVERRIDE_CPU_CAPS")
        yield


def _capabilities(info: Any, public: Any) -> Capabilities:
    limits = public.limits
    features = frozenset(ours for ours, theirs in FEATURES.items() if set(theirs) <= public.features)
    x, y, z = (limits[f"max-compute-workgroup-size-{axis}"] for axis in "xyz")
    return Capabilities(
        adapter=info["device"],
        api=info["backend_type"],
        device_type=DEVICE_TYPES.get(info["adapter_type"]),
        driver=info["description"] or None,
        features=features,
        limits=Limits(
            max_workgroup_size=(x, y, z),
            max_workgroup_invocations=limits["max-compute-invocations-per-workgroup"],
            max_workgroup_memory=limits["max-compute-workgroup-storage-size"],
            max_workgroups_per_dimension=limits["max-compute-workgroups-per-dimension"],
            max_buffer_size=limits["max-buffer-size"],
            max_storage_binding_size=limits["max-storage-buffer-binding-size"],
            max_uniform_binding_size=limits["max-uniform-buffer-binding-size"],
            max_storage_buffers=limits["max-storage-buffers-per-shader-stage"],
            max_uniform_buffers=limits["max-uniform-buffers-per-shader-stage"],
            max_bind_groups=limits["max-bind-groups"],
            max_immediate_size=limits["max-immediate-size"] if "immediates" in features else 0,
            storage_offset_alignment=limits["min-storage-buffer-offset-alignment"],
            uniform_offset_alignment=limits["min-uniform-buffer-offset-alignment"],
            max_texture_size_1d=limits["max-texture-dimension-1d"],
            max_texture_size_2d=limits["max-texture-dimension-2d"],
            max_texture_size_3d=limits["max-texture-dimension-3d"],
            max_texture_layers=limits["max-texture-array-layers"],
            max_sampled_textures=limits["max-sampled-textures-per-shader-stage"],
            max_storage_textures=limits["max-storage-textures-per-shader-stage"],
            max_samplers=limits["max-samplers-per-shader-stage"],
            max_buffers=METAL_BUFFER_SLOTS - 1 if info["backend_type"] == "Metal" else None,
        ),
    )
